"""Spans, marks and counters in one trace with those of the C and C++ libraries in this process.

    with tickline.scope("generate", tokens=3):
        model.run()

The trace is written at exit, to trace-PID.json or to the path in TICKLINE_OUTPUT.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import _exits, _native, _suspension
from ._native import Scope, clear, counter, dump, instant, scope, set_enabled

__all__ = ["Scope", "clear", "counter", "dump", "function", "get_include", "instant", "scope", "set_enabled"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def function(decorated: _Function, /) -> _Function:
    """A decorator that records each call as a span with the function's qualified name."""
    return scope(getattr(decorated, "__qualname__", type(decorated).__qualname__))(decorated)


def get_include() -> str:
    """The folder to give a C or C++ compiler with -I, for <tickline/tickline.hpp> and the other headers."""
    return os.path.join(os.path.dirname(__file__), "include")


def _decorate(span: Scope, decorated: _Function) -> _Function:
    from . import _decorators  # It imports inspect, which takes longer than all the rest.

    return _decorators.decorate(span, decorated)


def _name_thread() -> None:
    """Before 3.14, Python doesn't tell the system a thread's name. Threads that it didn't start keep their own."""
    if threading := sys.modules.get("threading"):
        # current_thread() would add an entry for such a thread, on which the program's join() then fails.
        for thread in threading.enumerate():
            is_own = thread.ident == threading.get_ident() and thread is not threading.main_thread()
            if is_own and not thread.name.startswith("Dummy-"):
                _native.set_thread_name(thread.name)


_native.set_helpers(
    _suspension.suspending_offsets, _suspension.ENTER_CONTEXT_CODE, _suspension.may_suspend, _name_thread, _decorate
)
_exits.install()
