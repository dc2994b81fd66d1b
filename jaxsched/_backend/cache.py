"""JAX's own cache of compiled programs."""

import os
import pathlib
import tempfile

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

from jaxsched._model.errors import InputError

_OURS = "jaxsched-programs"
_FOLDER_OPTION = "jax_compilation_cache_dir"


def enable_cache(folder: str | os.PathLike[str] | None = None) -> pathlib.Path:
    """Turns on JAX's cache of compiled programs, so that a later run starts sooner. Returns the folder.

    It serves `evolve` and all else that this process compiles. Without this call the library keeps nothing.
    The folder holds code that will be run, so let no one else write to it.

    Args:
        folder: where to make a folder of our own. By default JAX keeps the folder that it was told of, and
            otherwise gets the command line's.

    Raises:
        InputError: if the folder cannot be made or written to.
    """
    given = getattr(jax.config, _FOLDER_OPTION)
    if folder:
        own = pathlib.Path(folder).expanduser().absolute() / _OURS
    else:
        own = pathlib.Path(given or platformdirs.user_cache_path("jaxsched") / "programs")
    # JAX's own setting may be an address in a cloud, which is no folder of ours to make.
    if folder or "://" not in (given or ""):
        try:
            own.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=own).close()
        except OSError as error:
            raise InputError(f"the cache cannot be kept in {own}: {error.strerror}") from None
        jax.config.update(_FOLDER_OPTION, str(own))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
    # JAX looks for its cache only once, at the first program.
    compilation_cache.reset_cache()
    return own
