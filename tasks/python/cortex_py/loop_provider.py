"""Creates the shared event loop on demand, so that start-up does not import asyncio."""

from __future__ import annotations

import functools
import os
import threading
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .namespace import CoroutineFunction
from .runner import RunnerRegistry

if TYPE_CHECKING:
    from .eventloop import SharedLoop


class LoopProvider:
    def __init__(self, registry: RunnerRegistry) -> None:
        self.registry = registry
        self.shared_loop: SharedLoop | None = None
        self.asyncio: ModuleType | None = None  # set once it is imported
        self.lock = threading.RLock()

    def ensure_loop(self) -> SharedLoop:
        """Return the shared loop. Create it if there is none, or if user code has closed it."""
        from .eventloop import SharedLoop

        with self.lock:
            if self.shared_loop is None or self.shared_loop.loop.is_closed():
                self.shared_loop = SharedLoop(self.registry)
            return self.shared_loop

    def run_on_loop(self, function: CoroutineFunction) -> None:
        """Run function as a task of the current line, and wait for it."""
        import asyncio  # noqa: F401 (first, because its import calls patch_asyncio, which imports eventloop)

        from .eventloop import StatementTask

        line = self.registry.get_current_runner().line
        assert line
        StatementTask(self.ensure_loop(), line, function).run()

    def cancel_line_tasks(self) -> None:
        """Cancel the asyncio tasks that the current line has created."""
        shared_loop = self.shared_loop
        line = self.registry.get_current_runner().line
        if shared_loop and line and shared_loop.list_tasks(line):
            self.run_on_loop(lambda: shared_loop.cancel_tasks(line))

    def set_default_loop(self) -> None:
        """Set the shared loop as the calling runner's event loop, unless user code has set another."""
        runner = self.registry.find_thread_runner()
        if self.asyncio and runner and not runner.has_user_loop:
            self.asyncio.set_event_loop(None)  # patch_asyncio substitutes the shared loop for None

    def patch_asyncio(self, asyncio: ModuleType) -> None:
        """Make the shared loop the default of each runner's thread, so that a line can create tasks and futures.

        The loop does not run during a synchronous statement, so asyncio.run works too.
        """
        get_running_loop = asyncio.get_running_loop
        set_event_loop = asyncio.set_event_loop

        @functools.wraps(get_running_loop)
        def get_running_or_shared_loop() -> Any:
            try:
                return get_running_loop()
            except RuntimeError:
                if not self.registry.find_thread_runner():
                    raise
            return self.ensure_loop().loop

        @functools.wraps(set_event_loop)
        def set_given_or_shared_loop(loop: Any) -> None:
            if runner := self.registry.find_thread_runner():
                runner.has_user_loop = loop is not None
                loop = loop or self.ensure_loop().loop
            set_event_loop(loop)

        vars(asyncio.events).update(get_running_loop=get_running_or_shared_loop)
        for module in asyncio, asyncio.events:
            vars(module).update(set_event_loop=set_given_or_shared_loop)
        self.asyncio = asyncio
        self.set_default_loop()
        # A forked child must not use the shared loop, whose selector is the parent's.
        os.register_at_fork(after_in_child=lambda: set_event_loop(asyncio.new_event_loop()))
