"""Routes standard streams, threads and subprocesses to the runner of the calling line.

The standard stream objects are patched in place, because loggers and progress bars keep references to them.
"""

from __future__ import annotations

import functools
import inspect
import io
import os
import posix
import subprocess
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .blocking_methods import InterruptibleFile
from .imports import ImportWatcher
from .runner import RUNNER_ATTRIBUTE, Runner

READ_METHODS = ("read", "read1", "readinto", "readline", "readlines")
STREAM_METHODS = (*READ_METHODS, "write", "writelines", "flush", "fileno", "isatty")
STREAM_ARGUMENTS = ("stdin", "stdout", "stderr")

RunnerGetter = Callable[[], Runner]


def open_streams(descriptors: list[int]) -> list[Any]:
    """Open the three descriptors as stdin, stdout and stderr, with the encodings of the standard streams."""
    buffers: list[Any] = [
        io.BufferedReader(InterruptibleFile(descriptors[0])),
        os.fdopen(descriptors[1], "wb"),
        os.fdopen(descriptors[2], "wb"),
    ]
    return [
        io.TextIOWrapper(buffer, standard.encoding, standard.errors, line_buffering=True)
        for buffer, standard in zip(buffers, get_standard_streams())
    ]


def get_standard_streams() -> list[Any]:
    return [sys.__stdin__, sys.__stdout__, sys.__stderr__]


def install_routing(get_runner: RunnerGetter, import_watcher: ImportWatcher) -> None:
    route_streams(get_runner)
    route_threads(get_runner)
    route_subprocesses(get_runner, subprocess.Popen)
    route_os_system(get_runner)
    import_watcher.call_on_import("getpass", functools.partial(route_getpass, get_runner))


def route_streams(get_runner: RunnerGetter) -> None:
    def route_method(stream: io.IOBase, method: str, index: int, is_buffer: bool) -> None:
        original = getattr(stream, method)

        def forward_call(*arguments: Any) -> Any:
            streams = get_runner().streams
            if streams is None:
                return original(*arguments)
            return getattr(streams[index].buffer if is_buffer else streams[index], method)(*arguments)

        setattr(stream, method, forward_call)

    for index, stream in enumerate(get_standard_streams()):
        for layer in stream, stream.buffer:
            for method in STREAM_METHODS:
                if hasattr(layer, method):
                    route_method(layer, method, index, layer is not stream)


def route_threads(get_runner: RunnerGetter) -> None:
    start = threading.Thread.start

    @functools.wraps(start)
    def start_thread(thread: threading.Thread) -> None:
        setattr(thread, RUNNER_ATTRIBUTE, get_runner())
        start(thread)

    threading.Thread.start = start_thread  # type: ignore[assignment]


def route_subprocesses(get_runner: RunnerGetter, popen: type[subprocess.Popen[bytes]]) -> None:
    """Give each subprocess of a secondary runner that runner's streams, and a new session that identifies it."""
    start = popen.__init__
    signature = inspect.signature(start)

    @functools.wraps(start)
    def start_process(process: Any, *arguments: Any, **keywords: Any) -> None:
        runner = get_runner()
        if runner.streams is None:
            start(process, *arguments, **keywords)
            return
        options = signature.bind(process, *arguments, **keywords).arguments
        for name, stream in zip(STREAM_ARGUMENTS, runner.streams):
            if options.get(name) is None:
                options[name] = stream.fileno()
        if options.get("preexec_fn") is None and options.get("process_group") is None:  # both conflict with setsid
            options["start_new_session"] = True
        if runner.line and options.get("env") is None:
            options["env"] = {**os.environ, "CORTEX_TASK": runner.line.marker}
        with runner.line_lock:  # defers interrupts until the pid is reported
            start(**options)
            runner.channel.send(kind="child", pid=process.pid)

    popen.__init__ = start_process  # type: ignore[assignment]


def route_os_system(get_runner: RunnerGetter) -> None:
    """Run os.system through a private copy of subprocess, because gevent's version fails outside the main thread."""
    system = os.system
    private: Any = ModuleType("subprocess")
    subprocess.__spec__.loader.exec_module(private)  # type: ignore[union-attr]
    private.os = copy_module(os, close=posix.close, waitpid=posix.waitpid)  # the versions that gevent has not patched
    route_subprocesses(get_runner, private.Popen)

    @functools.wraps(system)
    def run_command(command: Any) -> int:
        if get_runner().streams is None:
            return system(command)
        code: int = private.call(os.fspath(command), shell=True)
        return code << 8 if code >= 0 else -code

    os.system = run_command


def route_getpass(get_runner: RunnerGetter, getpass: ModuleType) -> None:
    """Make getpass open the current runner's terminal, since /dev/tty is the main runner's."""

    def open_terminal(path: str, flags: int) -> int:
        streams = get_runner().streams
        if streams is not None and streams[0].isatty():
            path = os.ttyname(streams[0].fileno())
        return os.open(path, flags)

    vars(getpass)["os"] = copy_module(os, open=open_terminal)

    def open_file(descriptor: int, mode: str) -> io.FileIO:
        return InterruptibleFile(descriptor, mode) if get_runner().streams else io.FileIO(descriptor, mode)

    vars(getpass)["io"] = copy_module(io, FileIO=open_file)


def copy_module(module: ModuleType, **overrides: object) -> ModuleType:
    """Return a shallow copy of module with the attributes in overrides replaced."""
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module), **overrides)
    return copy
