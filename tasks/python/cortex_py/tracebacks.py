"""Reports exceptions, and hides this package's frames from tracebacks and the debugger."""

from __future__ import annotations

import gc
import os
import signal
import sys
from types import FrameType, ModuleType, TracebackType
from typing import Any


def is_internal_frame(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<cortex_py")


def report_exception(error: BaseException) -> None:
    """Store error in sys.last_value and pass it to sys.excepthook, as the interactive prompt does."""
    remove_internal_frames(error)
    exception_info = type(error), error, error.__traceback__
    vars(sys).update(last_type=type(error), last_value=error, last_traceback=error.__traceback__)
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    if isinstance(error, KeyboardInterrupt) and os.isatty(2):
        print(file=sys.stderr)  # ends the line that has the echoed ^C
    hook = getattr(sys, "excepthook", sys.__excepthook__)
    try:
        (print_exception if hook is sys.__excepthook__ else hook)(*exception_info)
    except BaseException as hook_error:  # noqa: BLE001 (the hook can raise any exception)
        hook_error.__context__ = None
        remove_internal_frames(hook_error)
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(type(hook_error), hook_error, hook_error.__traceback__)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(*exception_info)


def hide_unraisable_interrupts() -> None:
    """Print no traceback for the KeyboardInterrupt with which cortex ends the wait for threads at exit."""
    hook = sys.unraisablehook
    sys.unraisablehook = lambda error: None if error.exc_type is KeyboardInterrupt else hook(error)


def drop_traceback() -> None:
    """Free the objects that only the last exception references."""
    for name in "last_type", "last_value", "last_traceback", "last_exc":
        vars(sys).pop(name, None)
    gc.collect()


def print_exception(error_type: type[BaseException], error: BaseException, entries: TracebackType | None) -> None:
    """Print error. Before 3.13, only traceback prints linecache sources, and only the built-in hook suggests names."""
    if sys.version_info >= (3, 13) or isinstance(error, (NameError, AttributeError)):
        sys.__excepthook__(error_type, error, entries)
    else:
        import traceback

        traceback.print_exception(error_type, error, entries)


def remove_internal_frames(error: BaseException | None) -> None:
    """Remove this package's frames from the tracebacks of error and of its chained exceptions."""
    visited_ids = set()
    while error is not None and id(error) not in visited_ids:
        visited_ids.add(id(error))
        user_entries = []
        entry = error.__traceback__
        while entry:
            if not is_internal_frame(entry.tb_frame):
                user_entries.append(entry)
            entry = entry.tb_next
        error.__traceback__ = None
        for entry in reversed(user_entries):
            entry.tb_next = error.__traceback__
            error.__traceback__ = entry
        error = error.__cause__ or error.__context__


def patch_debugger(bdb: ModuleType) -> None:
    """Make pdb skip this package's frames, and continue when a step passes the end of a statement."""
    stop_here = bdb.Bdb.stop_here
    get_stack = bdb.Bdb.get_stack

    def should_stop(debugger: Any, frame: FrameType) -> bool:
        stop = bool(stop_here(debugger, frame))
        if stop and is_statement_caller(frame):
            debugger.set_continue()
        return stop and not is_internal_frame(frame)

    def get_user_stack(debugger: Any, *arguments: Any) -> tuple[list[tuple[FrameType, int]], int]:
        stack, current_index = get_stack(debugger, *arguments)
        starts = [i + 1 for i, (frame, _) in enumerate(stack[:current_index]) if is_statement_caller(frame)]
        start = max(starts, default=0)
        return stack[start:], current_index - start

    bdb.Bdb.stop_here = should_stop
    bdb.Bdb.get_stack = get_user_stack


def is_statement_caller(frame: FrameType) -> bool:
    """Return whether frame is the direct caller of a statement's code, in namespace.py."""
    return is_internal_frame(frame) and frame.f_code.co_name == "evaluate_code"


def is_debugger_handling_sigint() -> bool:
    """Return whether pdb's SIGINT handler, which `continue` installs, is still active."""
    pdb = getattr(sys.modules.get("pdb"), "Pdb", None)
    return pdb is not None and isinstance(getattr(signal.getsignal(signal.SIGINT), "__self__", None), pdb)
