"""Tells whether a `with` block holds an `await` or a `yield`.

Its thread does other work while such a block is suspended, so it is recorded as an async span: on the thread's track
it would become the parent of that work.
"""

import contextlib
import weakref
from types import CodeType, FrameType

_RESUMABLE = 0x20 | 0x80 | 0x100 | 0x200  # The inspect module's CO_ flags for generators and coroutines.
_CONTEXTLIB = vars(contextlib)
ENTER_CONTEXT_CODE = contextlib.ExitStack.enter_context.__code__

# By id, because hashing a code object takes microseconds.
suspending_offsets: dict[int, frozenset[int]] = {}


def _find_suspending_offsets(code: CodeType) -> frozenset[int]:
    """The instructions whose next one has an exception handler that also covers a yield, or has none.

    A `with` block is what its handler covers, directly or through the handlers inside it. An await is a yield too.
    """
    import dis

    bytecode = dis.Bytecode(code)
    entries = bytecode.exception_entries  # type: ignore[attr-defined]
    handler_at: dict[int | None, int] = {
        offset: entry.target for entry in entries for offset in range(entry.start, entry.end, 2)
    }
    instructions = list(bytecode)
    around_yields: set[int | None] = {None}
    for instruction in instructions:
        handler = handler_at.get(instruction.offset) if instruction.opname == "YIELD_VALUE" else None
        while handler not in around_yields:
            around_yields.add(handler)
            handler = handler_at.get(handler)
    return frozenset(
        offset
        for current, following in zip(instructions, instructions[1:])
        if handler_at.get(following.offset) in around_yields
        for offset in range(current.offset, following.offset, 2)
    )


def may_suspend(frame: FrameType | None) -> bool:
    """Whether the block that the frame is entering can be suspended."""
    if frame is not None and frame.f_code is ENTER_CONTEXT_CODE:
        frame = frame.f_back
    while frame is not None and frame.f_code.co_flags & _RESUMABLE:
        code = frame.f_code
        offsets = suspending_offsets.get(id(code))
        if offsets is None:
            offsets = suspending_offsets[id(code)] = _find_suspending_offsets(code)
            weakref.finalize(code, suspending_offsets.pop, id(code), None)
        if frame.f_lasti not in offsets:
            return False
        # The yield of a @contextmanager runs its user's block, so that block decides.
        caller = frame.f_back
        if caller is None or caller.f_globals is not _CONTEXTLIB or caller.f_code.co_name != "__enter__":
            return True
        while caller is not None and caller.f_globals is _CONTEXTLIB:
            caller = caller.f_back
        frame = caller
    return False
