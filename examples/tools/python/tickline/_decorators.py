"""Wraps a function in one of its own kind, so that the span covers a coroutine's or a generator's work."""

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

from ._native import Scope

_Function = TypeVar("_Function", bound=Callable[..., Any])


def decorate(span: Scope, function: _Function) -> _Function:
    if isinstance(function, staticmethod | classmethod):
        return cast(_Function, type(function)(decorate(span, function.__func__)))
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"a scope decorates a function, not {function!r}")

    def call(*arguments: Any, **keywords: Any) -> Any:
        with span:
            return function(*arguments, **keywords)

    async def wait(*arguments: Any, **keywords: Any) -> Any:
        with span:
            return await function(*arguments, **keywords)

    def generate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        with span:
            return (yield from function(*arguments, **keywords))

    async def generate_async(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        with span:  # Async generators have no `yield from`.
            inner = function(*arguments, **keywords)
            # This wrapper closes `inner`. If the event loop knew of it too, both would do that at once.
            hooks = sys.get_asyncgen_hooks()
            sys.set_asyncgen_hooks(None, lambda _: None)
            step = inner.asend(None)
            sys.set_asyncgen_hooks(*hooks)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    sent = yield item
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)
                else:
                    step = inner.asend(sent)

    wrapper: Callable[..., Any] = call
    if inspect.iscoroutinefunction(function):
        wrapper = wait
    elif inspect.isgeneratorfunction(function):
        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        wrapper = types.coroutine(generate) if flags & inspect.CO_ITERABLE_COROUTINE else generate
    elif inspect.isasyncgenfunction(function):
        wrapper = generate_async
    return cast(_Function, functools.wraps(function)(wrapper))
