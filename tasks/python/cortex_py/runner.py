"""The threads that execute lines."""

from __future__ import annotations

import contextlib
import contextvars
import errno
import os
import signal
import sys
import threading
from typing import Any, Protocol

from .channel import Channel, Message
from .threads import INTERNAL_THREAD_NAME, MAIN_THREAD_ID, RLock, get_ident, sleep
from .tracebacks import report_exception

STATUS_INTERRUPTED = 130
CANCEL_TIMEOUT = 0.1  # seconds that an interrupted asyncio task has to reach an await
PAUSE_POLL_INTERVAL = 0.02  # seconds

# An asyncio task inherits CURRENT_RUNNER. A thread inherits no context, so routing.py sets RUNNER_ATTRIBUTE on it.
CURRENT_RUNNER: contextvars.ContextVar[Runner] = contextvars.ContextVar("cortex_runner")
RUNNER_ATTRIBUTE = "_cortex_runner"


class RequestHandler(Protocol):
    """The state and operations that all runners share."""

    def process_idle_events(self, runner: Runner) -> None:
        """Run event loops until runner has a request, or return at once if there are none."""

    def apply_request(self, runner: Runner, request: Message) -> None:
        """Apply the directory, environment and variables of request."""

    def execute_source(self, source: str) -> None:
        """Execute source in the user's namespace."""

    def has_user_variables(self) -> bool:
        """Return whether the user has defined a variable."""


class AsyncStatement(Protocol):
    """A statement that runs as an asyncio task."""

    def interrupt(self) -> None:
        """Request the task's cancellation."""

    def get_blocked_thread_id(self) -> int | None:
        """Return the ID of the event loop's thread if a task of the same line blocks the cancellation."""


class Line:
    """The state of a line while user code can run."""

    def __init__(self, marker: str) -> None:
        self.marker = marker
        self.is_pause_requested = False
        self.is_paused = False
        self.async_statement: AsyncStatement | None = None


class Runner:
    """Executes the requests from channel, one at a time.

    The main runner uses the main thread and descriptors 0 to 2. A secondary runner has separate streams.
    """

    def __init__(self, channel: Channel, streams: list[Any] | None = None) -> None:
        self.channel = channel
        self.streams = streams  # stdin, stdout and stderr
        self.is_main = streams is None
        self.thread_id = 0  # set by serve_requests
        self.has_user_loop = False  # user code has passed a loop to asyncio.set_event_loop on this thread
        self.line: Line | None = None
        self.line_lock = RLock()  # prevents the line from ending while an exception is being sent to it

    def serve_requests(self, handler: RequestHandler) -> None:
        """Execute requests on the calling thread until the channel closes."""
        self.thread_id = get_ident()
        CURRENT_RUNNER.set(self)
        while request := self.receive_request(handler):
            if self.is_main:
                self.handle_request(handler, request)
                continue
            from .preemption import allow_instrumentation

            with allow_instrumentation():
                self.handle_request(handler, request)

    def receive_request(self, handler: RequestHandler) -> Message | None:
        """Wait for a request. Exceptions from signal handlers and asyncio tasks are reported and ignored."""
        has_failed = False
        while True:
            try:
                if not has_failed:  # a failure could repeat indefinitely
                    handler.process_idle_events(self)
                return self.channel.receive()
            except KeyboardInterrupt as error:
                report_exception(error)
            except Exception as error:
                if getattr(error, "errno", None) == errno.EBADF:
                    raise
                has_failed = True
                report_exception(error)

    def handle_request(self, handler: RequestHandler, request: Message) -> None:
        """Execute request, flush the output and send the result."""
        pid = os.getpid()
        kind = "done"
        status = 1
        with contextlib.suppress(Exception, KeyboardInterrupt):  # user code can break the streams
            kind, status = self.execute_request(handler, request)
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(Exception, KeyboardInterrupt):
                stream.flush()
        if os.getpid() != pid:  # user code has forked, and this is the child
            os._exit(status)
        has_variables = "true" if handler.has_user_variables() else "false"
        self.channel.send_encoded(f'{{"kind":"{kind}","status":{status:d},"names":{has_variables}}}')

    def execute_request(self, handler: RequestHandler, request: Message) -> tuple[str, int]:
        """Return the result's message kind, "done" or "exit", and the exit status."""
        previous_threads = threading.enumerate()
        try:
            try:
                handler.apply_request(self, request)
                self.line = Line(request["marker"])
                self.channel.send_encoded('{"kind":"started"}')
                handler.execute_source(request["text"])
            finally:
                self.end_line()
        except SystemExit as error:
            if error.code is None or isinstance(error.code, int):
                return "exit", (error.code or 0) & 0xFF
            print(error.code, file=sys.stderr)
            return "exit", 1
        except BaseException as error:  # noqa: BLE001 (user code can raise any exception)
            self.end_line()  # an interrupt may have aborted the first call
            self.line = Line(request["marker"])  # sys.excepthook can be interrupted too, for example in pdb
            try:
                report_exception(error)
            finally:
                self.end_line()
            if not isinstance(error, KeyboardInterrupt):
                return "done", 1
            self.report_new_threads(previous_threads)
            return "done", STATUS_INTERRUPTED
        return "done", 0

    def end_line(self) -> None:
        with self.line_lock:
            self.line = None

    def report_new_threads(self, previous_threads: list[threading.Thread]) -> None:
        """Send the names of the threads that the line started. They are not terminated, since they may hold locks."""
        default_runner = self if self.is_main else None
        names = [
            thread.name
            for thread in threading.enumerate()
            if thread not in previous_threads
            and getattr(thread, RUNNER_ATTRIBUTE, default_runner) is self
            # threading creates a dummy for each greenlet or native thread that calls current_thread.
            and not thread.name.startswith((INTERNAL_THREAD_NAME, "Dummy-"))
        ]
        if names:
            self.channel.send(kind="threads", name=", ".join(names))

    def interrupt_line(self) -> None:
        """Raise KeyboardInterrupt in the current line. Safe to call from any thread and from a signal handler."""
        with self.line_lock:
            line = self.line
            if line is None:
                return
            line.is_pause_requested = False
            if not self.is_main:
                self.channel.send(kind="interrupting")
            if line.async_statement:
                line.async_statement.interrupt()
            else:
                self.raise_interrupt(self.thread_id, line)

    def interrupt_blocked_task(self) -> None:
        """Raise KeyboardInterrupt in an interrupted asyncio task that has not yielded within CANCEL_TIMEOUT."""
        with self.line_lock:
            line = self.line
            if line and line.async_statement and (thread_id := line.async_statement.get_blocked_thread_id()):
                self.raise_interrupt(thread_id, line)

    def raise_interrupt(self, thread_id: int, line: Line) -> None:
        if thread_id == get_ident():
            raise KeyboardInterrupt
        from .preemption import interrupt_thread

        interrupt_thread(thread_id, lambda: self.line is not line)

    def pause_line(self, line: Line) -> None:
        """Make the runner's thread call wait_while_paused. Does not block."""
        line.is_pause_requested = True
        if self.is_main:
            signal.pthread_kill(MAIN_THREAD_ID, signal.SIGURG)
            return
        from .preemption import call_on_thread

        call_on_thread(
            self.thread_id,
            self.wait_while_paused,
            lambda: line.is_paused or not line.is_pause_requested or self.line is not line,
        )

    def wait_while_paused(self) -> None:
        """Block the runner's thread, which must be the caller, until the current line is resumed."""
        line = self.line
        if line is None or line.is_paused:
            return
        try:
            line.is_paused = True
            while line.is_pause_requested:
                sleep(PAUSE_POLL_INTERVAL)
        finally:
            line.is_paused = False


class RunnerRegistry:
    """Maps threads and asyncio tasks to runners."""

    def __init__(self, main: Runner) -> None:
        self.main = main
        self.runners = [main]
        self.pid = os.getpid()

    def get_current_runner(self) -> Runner:
        """Return the runner of the line that started the calling thread or asyncio task."""
        parent: Runner | None = getattr(threading.current_thread(), RUNNER_ATTRIBUTE, None)
        return CURRENT_RUNNER.get(parent) or self.find_thread_runner() or self.main

    def find_thread_runner(self) -> Runner | None:
        """Return the runner of the calling native thread, which its greenlets share. A forked child has none."""
        if os.getpid() != self.pid:
            return None
        return next((runner for runner in self.runners if runner.thread_id == get_ident()), None)
