"""Interrupts or pauses another thread, which cannot run a signal handler unless it is the main thread."""

from __future__ import annotations

import contextlib
import ctypes
import signal
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType

from .threads import MAIN_THREAD_ID, get_ident, sleep, start_native_thread, wake_gevent_hub
from .tracebacks import is_internal_frame

RETRY_INTERVAL = 0.02  # seconds
WAKE_TIMEOUT = 1  # seconds
MONITORING_TOOL_ID = 4  # sys.monitoring reserves 0, 1, 2 and 5

Callback = Callable[[], None]

pending_callbacks: dict[int, Callback] = {}  # by thread ID


def interrupt_thread(thread_id: int, is_finished: Callable[[], bool]) -> None:
    """Raise KeyboardInterrupt in the thread at its next bytecode, and wake it until is_finished() is true."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), ctypes.py_object(KeyboardInterrupt))
    deadline = time.monotonic() + WAKE_TIMEOUT

    def wake_repeatedly() -> None:
        while not is_finished() and time.monotonic() < deadline:
            wake_gevent_hub(thread_id)
            if thread_id == MAIN_THREAD_ID:
                signal.pthread_kill(thread_id, signal.SIGURG)  # the handler's bytecode receives the exception
            sleep(RETRY_INTERVAL)

    start_native_thread(wake_repeatedly)


def call_on_thread(thread_id: int, callback: Callback, is_finished: Callable[[], bool]) -> None:
    """Make the thread call callback before each bytecode instruction until is_finished() is true. Does not block."""

    def instrument_repeatedly() -> None:
        instrumented_frames: set[FrameType] = set()
        while not is_finished():  # the thread can enter a new frame before the instrumentation applies
            pending_callbacks[thread_id] = callback
            wake_gevent_hub(thread_id, callback)
            frames = list_user_frames(thread_id)
            instrument_frames(thread_id, frames)
            instrumented_frames.update(frames)
            sleep(RETRY_INTERVAL)
        pending_callbacks.pop(thread_id, None)
        remove_instrumentation(thread_id, instrumented_frames)

    start_native_thread(instrument_repeatedly)


def list_user_frames(thread_id: int) -> list[FrameType]:
    """Return the frames on the thread's stack that do not belong to this package."""
    frames = []
    frame = sys._current_frames().get(thread_id)
    while frame:
        if not is_internal_frame(frame):
            frames.append(frame)
        frame = frame.f_back
    return frames


def run_pending_callback(*_event: object) -> None:
    if callback := pending_callbacks.get(get_ident()):
        callback()


if sys.version_info >= (3, 12):

    def allow_instrumentation() -> contextlib.AbstractContextManager[None]:
        """Return a context in which call_on_thread works for the calling thread. sys.monitoring needs no setup."""
        return contextlib.nullcontext()

    def instrument_frames(_thread_id: int, frames: list[FrameType]) -> None:
        monitoring = sys.monitoring
        if monitoring.get_tool(MONITORING_TOOL_ID) is None:
            monitoring.use_tool_id(MONITORING_TOOL_ID, "cortex")
            monitoring.register_callback(MONITORING_TOOL_ID, monitoring.events.INSTRUCTION, run_pending_callback)
        for frame in frames:
            monitoring.set_local_events(MONITORING_TOOL_ID, frame.f_code, monitoring.events.INSTRUCTION)

    def remove_instrumentation(_thread_id: int, frames: set[FrameType]) -> None:
        for frame in frames:
            sys.monitoring.set_local_events(MONITORING_TOOL_ID, frame.f_code, 0)

else:
    from . import tracing

    @contextlib.contextmanager
    def allow_instrumentation() -> Iterator[None]:
        """Return a context in which call_on_thread works for the calling thread."""
        try:
            tracing.install_trace_function()
            yield
        finally:
            tracing.uninstall_trace_function()

    def trace_instruction(frame: FrameType, _event: str, _argument: object) -> None:
        run_pending_callback()
        if sys.version_info < (3, 11):
            _ = frame.f_locals  # refreshes the copy that Python writes back, which may have stale closure variables

    def instrument_frames(thread_id: int, frames: list[FrameType]) -> None:
        for frame in frames:
            if frame.f_trace is None:  # otherwise a debugger uses it
                frame.f_trace = trace_instruction
                frame.f_trace_opcodes = True
        tracing.resume_tracing(thread_id)

    def remove_instrumentation(thread_id: int, frames: set[FrameType]) -> None:
        tracing.suspend_tracing(thread_id)
        for frame in frames:
            if frame.f_trace is trace_instruction:
                frame.f_trace_opcodes = False
                frame.f_trace = None
