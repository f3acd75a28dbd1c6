"""Keeps a trace function installed on runner threads before Python 3.12, where f_trace has no effect without one.

Tracing slows a thread down. Python 3.11 can suspend it until it is needed; earlier versions cannot.
"""

from __future__ import annotations

import ctypes
import sys

from .threads import RLock, get_ident

# Accepts any arguments and returns None. It is C code, so no thread switch occurs while the interpreter holds a copy
# of the frame's variables, which it writes back after a trace function (bpo-30744).
IGNORE_EVENT = ().__init__  # type: ignore[misc]
CAN_SUSPEND = sys.version_info >= (3, 11)

thread_states: dict[int, ctypes.c_void_p] = {}  # by thread ID, for threads without a debugger or a profiler
suspended_thread_ids: set[int] = set()
lock = RLock()


def install_trace_function() -> None:
    """Install IGNORE_EVENT on the calling thread, unless it has another trace function, and suspend tracing.

    Suspension comes first, because in Python 3.11 a traced call spins while any thread has a pending exception.
    """
    if sys.gettrace() is not None:
        return
    if CAN_SUSPEND and sys.getprofile() is None:
        get_thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
        thread_states[get_ident()] = ctypes.c_void_p(get_thread_state())
        suspend_tracing(get_ident())
    sys.settrace(IGNORE_EVENT)


def uninstall_trace_function() -> None:
    if sys.gettrace() is IGNORE_EVENT:
        sys.settrace(None)
    release_thread()


def suspend_tracing(thread_id: int) -> None:
    with lock:
        if thread_id in thread_states and thread_id not in suspended_thread_ids:
            suspended_thread_ids.add(thread_id)
            ctypes.pythonapi.PyThreadState_EnterTracing(thread_states[thread_id])


def resume_tracing(thread_id: int) -> None:
    with lock:
        if thread_id in suspended_thread_ids:
            suspended_thread_ids.remove(thread_id)
            ctypes.pythonapi.PyThreadState_LeaveTracing(thread_states[thread_id])


def release_thread() -> None:
    """Resume tracing on the calling thread, and prevent suspend_tracing from suspending it again."""
    with lock:
        resume_tracing(get_ident())
        thread_states.pop(get_ident(), None)


def handle_audit_event(event: str, _arguments: object) -> None:
    """Resume tracing when other code than this module sets a trace function or a profiler."""
    if event not in ("sys.settrace", "sys.setprofile") or get_ident() not in thread_states:
        return
    if sys._getframe(1).f_globals is not globals():
        release_thread()


if CAN_SUSPEND:
    sys.addaudithook(handle_audit_event)
