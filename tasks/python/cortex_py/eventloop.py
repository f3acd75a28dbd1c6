"""The asyncio event loop that all lines share."""

from __future__ import annotations

import asyncio
import contextvars
import math
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from .namespace import ContextValues, CoroutineFunction, diff_context, set_context_values
from .runner import CANCEL_TIMEOUT, Line, RunnerRegistry
from .threads import MAIN_THREAD_ID, NativeSelector, RLock, get_ident, select

RETRY_INTERVAL = 0.02  # seconds between attempts to acquire the loop
CLEANUP_TIMEOUT = 0.5  # seconds that an interrupted line waits for its cancelled tasks


class SharedLoop:
    """An event loop without a dedicated thread. An awaiting or idle runner runs it; the main runner has priority."""

    def __init__(self, registry: RunnerRegistry) -> None:
        self.registry = registry
        self.loop = asyncio.SelectorEventLoop(NativeSelector())
        self.loop.set_task_factory(self.create_task)
        self.task_lines: weakref.WeakKeyDictionary[asyncio.Task[Any], Line | None] = weakref.WeakKeyDictionary()
        self.run_lock = RLock()
        self.owner_thread_id: int | None = None  # the runner thread that holds run_lock
        self.is_main_available = False
        self.user_calls: list[object] = []  # the calls from user code that hold or wait for run_lock
        self.run_forever = self.loop.run_forever
        for method in "run_forever", "run_until_complete":
            setattr(self.loop, method, self.wrap_with_lock(getattr(self.loop, method)))

    def wrap_with_lock(self, run: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap run so that user code can call it on any thread, after the current runner has released the loop."""

        def run_with_lock(*arguments: Any) -> Any:
            self.user_calls.append(run)
            try:
                self.loop.call_soon_threadsafe(self.preempt_runner)
                with self.run_lock:
                    return run(*arguments)
            finally:
                self.user_calls.pop()

        return run_with_lock

    def preempt_runner(self) -> None:
        """Stop the loop if a runner runs it, so that the runner re-evaluates its exit condition."""
        if self.owner_thread_id is not None:
            self.loop.stop()

    def has_tasks(self) -> bool:
        return bool(asyncio.all_tasks(self.loop))

    def create_task(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        task = asyncio.Task(coroutine, loop=loop, **options)
        self.task_lines[task] = self.registry.get_current_runner().line
        return task

    def list_tasks(self, line: Line) -> list[asyncio.Task[Any]]:
        return [task for task in asyncio.all_tasks(self.loop) if self.task_lines.get(task) is line]

    async def cancel_tasks(self, line: Line) -> None:
        """Cancel the tasks of line. Those that exceed CLEANUP_TIMEOUT continue in the background."""
        tasks = [task for task in self.list_tasks(line) if task is not asyncio.current_task()]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=CLEANUP_TIMEOUT)

    def is_in_task(self) -> bool:
        """Return whether the calling thread is a runner that is executing a task of this loop."""
        return self.owner_thread_id == get_ident() and asyncio.current_task(self.loop) is not None

    def run_until_readable(self, descriptor: int) -> None:
        """Run the loop until descriptor is readable, or until the main runner takes over from a secondary one."""
        is_main = get_ident() == MAIN_THREAD_ID

        def should_return() -> bool:
            return bool(select([descriptor], [], [], 0)[0]) or (self.is_main_available and not is_main)

        def wait_for_request(seconds: float) -> None:
            select([descriptor], [], [], seconds)

        def run_once() -> None:
            self.loop.add_reader(descriptor, self.preempt_runner)
            try:
                self.run_forever()
            except SystemExit:
                pass  # the task that raised it stores it as its result
            finally:
                self.loop.remove_reader(descriptor)

        self.run_until(should_return, run_once, wait_for_request)

    def run_until(self, is_done: Callable[[], bool], run: Callable[[], None], wait: Callable[[float], Any]) -> None:
        """Until is_done() is true, call run while holding run_lock, or wait(seconds) if the lock is unavailable."""
        is_main = get_ident() == MAIN_THREAD_ID
        try:
            if is_main:
                self.is_main_available = True
            if self.loop.is_running():  # wake it, so that it runs the callbacks that the line has scheduled
                self.loop.call_soon_threadsafe(self.preempt_runner)
            while not is_done():
                may_run = not self.user_calls and (is_main or not self.is_main_available)
                if not may_run or not self.run_lock.acquire(blocking=False):
                    wait(RETRY_INTERVAL)
                    continue
                try:
                    self.owner_thread_id = get_ident()
                    run()
                finally:
                    self.owner_thread_id = None
                    self.run_lock.release()
        finally:
            if is_main:
                self.is_main_available = False


class StatementTask:
    """Runs function as an asyncio task of line. Implements runner.AsyncStatement."""

    def __init__(self, shared_loop: SharedLoop, line: Line, function: CoroutineFunction) -> None:
        self.shared_loop = shared_loop
        self.line = line
        self.function = function
        self.task: asyncio.Task[None] | None = None
        self.finished = threading.Event()
        self.error: BaseException | None = None
        self.is_interrupted = False
        self.cancel_deadline = math.inf
        self.context_changes: ContextValues = {}

    def run(self) -> None:
        loop = self.shared_loop.loop
        try:
            self.line.async_statement = self
            loop.call_soon_threadsafe(self.start_task)
            self.shared_loop.run_until(self.finished.is_set, self.run_loop, self.finished.wait)
        finally:
            self.line.async_statement = None
        set_context_values(self.context_changes)
        if self.is_interrupted and isinstance(self.error, asyncio.CancelledError):
            raise KeyboardInterrupt
        if self.error is not None:
            raise self.error

    def run_loop(self) -> None:
        try:
            self.shared_loop.run_forever()
        except (KeyboardInterrupt, SystemExit):
            pass  # the task that raised it stores it, and raises it again when awaited

    def start_task(self) -> None:
        self.task = self.shared_loop.loop.create_task(self.record_outcome())  # the loop keeps a weak reference
        self.task.add_done_callback(self.handle_completion)
        self.shared_loop.task_lines[self.task] = self.line  # user code can replace the task factory

    async def record_outcome(self) -> None:
        initial_context = contextvars.copy_context()
        try:
            await self.function()
        except BaseException as error:  # noqa: BLE001 (run raises it again)
            self.error = error
        self.context_changes = diff_context(initial_context)

    def handle_completion(self, task: asyncio.Task[None]) -> None:
        if task.cancelled():  # before record_outcome started
            self.error = asyncio.CancelledError()
        self.finished.set()
        self.shared_loop.preempt_runner()

    def interrupt(self) -> None:
        self.is_interrupted = True
        self.cancel_deadline = time.monotonic() + CANCEL_TIMEOUT
        self.shared_loop.loop.call_soon_threadsafe(self.cancel_task)

    def cancel_task(self) -> None:
        self.cancel_deadline = math.inf
        if self.task is not None:
            self.task.cancel()

    def get_blocked_thread_id(self) -> int | None:
        """Return the loop's thread ID, once per interrupt, if a task of this line blocks it after cancel_deadline."""
        running = asyncio.current_task(self.shared_loop.loop)
        is_blocking = running is not None and self.shared_loop.task_lines.get(running) is self.line
        if time.monotonic() < self.cancel_deadline or not is_blocking:
            return None
        self.cancel_deadline = math.inf
        return self.shared_loop.owner_thread_id
