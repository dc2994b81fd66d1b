"""Where the `jaxsched` program starts. It imports next to nothing before it is ready for Ctrl-C."""

import sys
from collections.abc import Sequence

from jaxsched._solve.loop.signals import ctrl_c_kills

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs one command, and exits."""
    try:
        with ctrl_c_kills():
            from jaxsched._cli.program import run
        run(arguments)
    except BaseException as error:
        if _is_from_ctrl_c(error):
            sys.exit(_INTERRUPTED)
        raise


def _is_from_ctrl_c(error: BaseException | None) -> bool:
    """A library that is interrupted while a command imports it may raise an error of its own instead."""
    if error is None or isinstance(error, SystemExit):
        return False
    return isinstance(error, KeyboardInterrupt) or _is_from_ctrl_c(error.__context__ or error.__cause__)
