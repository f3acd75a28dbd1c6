"""Builds the components, installs the signal handlers, and handles the runners' requests."""

from __future__ import annotations

import builtins
import contextlib
import contextvars
import functools
import os
import signal
import sys
import threading
from types import FrameType, ModuleType
from typing import Any

from .blocking import enable_polling, patch_functions
from .channel import Channel, Message, move_descriptor
from .control import ControlServer
from .imports import ImportWatcher
from .loop_provider import LoopProvider
from .namespace import ContextValues, Namespace, diff_context, set_context_values
from .prompt import configure_interpreter, patch_input, run_interactive_hook
from .runner import Runner, RunnerRegistry
from .threads import start_native_thread
from .toolbar import Toolbar
from .tracebacks import hide_unraisable_interrupts, is_debugger_handling_sigint, patch_debugger

GUI_MODULES = ("_tkinter", "PyQt5", "PyQt6", "PySide6", "gi", "matplotlib")


class Worker:
    """Implements runner.RequestHandler."""

    def __init__(self) -> None:
        self.registry = RunnerRegistry(Runner(Channel(move_descriptor(3))))
        self.control_channel = Channel(move_descriptor(4))
        self.descriptor_socket = move_descriptor(5)
        self.loop_provider = LoopProvider(self.registry)
        self.namespace = Namespace(self.loop_provider.run_on_loop, self.loop_provider.set_default_loop)
        self.toolbar = Toolbar(self.send_message)
        self.import_watcher = ImportWatcher()
        self.context_values: ContextValues = {}  # set by previous lines, on any thread
        self.has_terminal = os.isatty(0)
        self.startup_lock = threading.Lock()
        self.has_run_startup = False
        self.is_exiting = False

    def serve_requests(self) -> None:
        """Configure the interpreter, then run the main runner until cortex closes its channel."""
        signal.signal(signal.SIGINT, self.handle_sigint)
        signal.signal(signal.SIGURG, self.handle_sigurg)
        vars(builtins).update(toolbar=self.toolbar)
        patch_functions()
        if self.has_terminal:
            patch_input(self.registry)
        self.import_watcher.call_on_import("bdb", patch_debugger)
        self.import_watcher.call_on_import("asyncio", self.loop_provider.patch_asyncio)
        self.import_watcher.call_on_import("socket", self.patch_listen)
        configure_interpreter()
        control = ControlServer(self.control_channel, self.registry, self.namespace, self.toolbar, self.start_runner)
        start_native_thread(control.serve_messages)
        self.registry.main.serve_requests(self)
        hide_unraisable_interrupts()
        self.is_exiting = True

    def start_runner(self) -> None:
        """Start a secondary runner with the four descriptors that cortex has sent on descriptor_socket."""
        import socket

        # Importing preemption here makes the query fail if ctypes is missing.
        from . import blocking_methods, preemption, routing  # noqa: F401

        with socket.socket(fileno=os.dup(self.descriptor_socket)) as connection:
            connection.setblocking(True)  # overrides socket.setdefaulttimeout
            descriptors = socket.recv_fds(connection, 1, 4)[1]
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        runner = Runner(Channel(descriptors[3]), routing.open_streams(descriptors[:3]))
        if len(self.registry.runners) == 1:
            routing.install_routing(self.registry.get_current_runner, self.import_watcher)
            blocking_methods.patch_methods(self.import_watcher)
        self.registry.runners.append(runner)

        def serve_with_polling() -> None:
            enable_polling()
            runner.serve_requests(self)

        start_native_thread(serve_with_polling, daemon=False)  # user threads inherit the daemon flag

    def send_message(self, **message: object) -> None:
        """Send message on the channel of the current runner."""
        self.registry.get_current_runner().channel.send(**message)

    def patch_listen(self, socket: ModuleType) -> None:
        """Report each listening port with its runner, since all lines share one process."""
        listen = socket.socket.listen

        @functools.wraps(listen)
        def listen_and_report(listener: Any, *arguments: Any) -> None:
            listen(listener, *arguments)
            if listener.family in (socket.AF_INET, socket.AF_INET6) and os.getpid() == self.registry.pid:
                self.send_message(kind="listening", port=listener.getsockname()[1])

        socket.socket.listen = listen_and_report

    def handle_sigint(self, _signal_number: int, _frame: FrameType | None) -> None:
        shared_loop = self.loop_provider.shared_loop
        is_in_task = shared_loop is not None and shared_loop.is_in_task()
        if self.is_exiting or (is_in_task and self.registry.main.line is None):
            raise KeyboardInterrupt
        self.registry.main.interrupt_line()

    def handle_sigurg(self, _signal_number: int, _frame: FrameType | None) -> None:
        """Handle the signal that wakes the main thread after an interrupt or a pause request."""
        self.registry.main.interrupt_blocked_task()
        if runner := self.registry.find_thread_runner():
            runner.wait_while_paused()

    def apply_request(self, runner: Runner, request: Message) -> None:
        for name, value in request.get("env", {}).items():
            if value is None:
                os.environb.pop(bytes.fromhex(name), None)
            else:
                os.environb[bytes.fromhex(name)] = bytes.fromhex(value)
        self.toolbar._widget_names = request.get("widgets", [])
        self.namespace.inject_variables(request.get("names", {}))
        if "umask" in request:
            os.umask(request["umask"])
        if "dir" in request:
            os.chdir(os.fsdecode(bytes.fromhex(request["dir"])))
        if runner.is_main:
            os.environ["CORTEX_TASK"] = request["marker"]
            if is_debugger_handling_sigint():
                signal.signal(signal.SIGINT, self.handle_sigint)

    def execute_source(self, source: str) -> None:
        set_context_values(self.context_values.copy())
        initial_context = contextvars.copy_context()
        try:
            self.run_startup_once()
            self.namespace.execute_source(source)
        except KeyboardInterrupt:
            self.loop_provider.cancel_line_tasks()
            raise
        finally:
            self.context_values.update(diff_context(initial_context))

    def has_user_variables(self) -> bool:
        return self.namespace.has_user_variables()

    def run_startup_once(self) -> None:
        """Run the user's start-up code as part of the first line, so that it has output and can be interrupted."""
        with self.startup_lock:  # blocks a concurrent line until start-up completes
            if not self.has_run_startup:
                self.has_run_startup = True
                self.namespace.run_startup_file()
                run_interactive_hook()

    def process_idle_events(self, runner: Runner) -> None:
        shared_loop = self.loop_provider.shared_loop
        may_have_windows = runner.is_main and self.has_terminal and any(name in sys.modules for name in GUI_MODULES)
        if may_have_windows and not (shared_loop and shared_loop.has_tasks()):
            with contextlib.suppress(ImportError):  # ctypes is optional
                from .input_hook import run_hook_until_readable

                run_hook_until_readable(runner.channel.descriptor)
        if shared_loop is not None and not shared_loop.loop.is_closed():
            shared_loop.run_until_readable(runner.channel.descriptor)
