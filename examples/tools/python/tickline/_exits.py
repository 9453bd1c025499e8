"""Writes the trace on the two ways out of Python that run no exit handler of C's."""

import atexit
import functools
import operator
import os
import sys
from typing import NoReturn

from . import _native


def _finish_if_interrupted() -> None:
    """After an unhandled KeyboardInterrupt, Python finalizes and then kills itself with SIGINT."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _native.finish_after_python()


def install() -> None:
    atexit.register(_finish_if_interrupted)
    leave = os._exit

    # The forked workers of multiprocessing leave this way.
    @functools.wraps(leave)
    def _exit(status: int) -> NoReturn:
        status = operator.index(status)
        _native.finish()
        leave(status)

    _exit.__module__ = "os"  # Pickle looks for it there.
    os._exit = _exit
