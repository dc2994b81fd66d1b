"""Writing a file so that a crash leaves either the old content or the new."""

import contextlib
import os
import pathlib
import secrets
import shutil
from collections.abc import Iterator

from jaxsched._model.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replaces the file at `path`, or raises `InputError` and leaves it as it was."""
    with _draft_of(path) as (draft, target):
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def ensure_writable(path: str | os.PathLike[str]) -> None:
    """Raises `InputError` now if `write_atomically` could not write there later. Changes nothing."""
    with _draft_of(path) as (draft, _):
        draft.touch(exist_ok=False)


@contextlib.contextmanager
def _draft_of(path: str | os.PathLike[str]) -> Iterator[tuple[pathlib.Path, pathlib.Path]]:
    """A free name beside the target, and the target with its links followed. Cleans up after use."""
    target = pathlib.Path(os.path.realpath(path))
    draft = target.parent / f".jaxsched-{secrets.token_hex(8)}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        yield draft, target
    except OSError as error:
        reason = error.strerror if os.path.isdir(target.parent) else f"there is no folder {target.parent}"
        raise InputError(f"cannot write {path}: {reason}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
