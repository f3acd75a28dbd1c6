"""Makes the blocking methods of threading, selectors, socket and ssl interruptible. blocking.py gives the reason.

A patched class also affects its existing instances, so this module is loaded with the first secondary runner.
"""

from __future__ import annotations

import functools
import io
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .blocking import is_polling_thread, poll_until, wait_for_descriptor
from .imports import ImportWatcher

NOTIFY_TIME_ATTRIBUTE = "_cortex_notify_time"
# The index of the flags parameter of each receiving socket method.
FLAGS_INDEXES = {"recv": 1, "recvfrom": 1, "recv_into": 2, "recvfrom_into": 2, "recvmsg": 2}

Method = Callable[..., Any]


class InterruptibleFile(io.FileIO):
    """A raw file whose reads wait for data interruptibly."""

    # RawIOBase implements both with readinto, which FileIO's versions bypass.
    read = io.RawIOBase.read  # type: ignore[assignment]
    readall = io.RawIOBase.readall

    def readinto(self, buffer: Any) -> Any:
        if os.get_blocking(self.fileno()):
            wait_for_descriptor(self.fileno())
        return super().readinto(buffer)


def patch_methods(import_watcher: ImportWatcher) -> None:
    """Install the variants. Classes that gevent has replaced are skipped, since they block in its hub."""
    record_notify_times()
    patch_method(threading.Condition, "wait", wait_for_condition)
    patch_method(threading.Thread, "join", join_thread)
    for name in "SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector":
        if hasattr(selectors, name):
            patch_method(getattr(selectors, name), "select", select_events)
    if socket.socket.__module__ == "socket":
        patch_method(socket.socket, "accept", accept_connection)
        patch_method(socket.socket, "connect", connect_socket)
        patch_method(socket.socket, "sendall", send_all)
        for name in FLAGS_INDEXES:
            patch_method(socket.socket, name, receive_data)
    import_watcher.call_on_import("ssl", patch_ssl)


def patch_ssl(ssl: ModuleType) -> None:
    def retry_until_ready(original: Method, connection: socket.socket, *arguments: Any, **keywords: Any) -> Any:
        """Retry original in non-blocking mode, since a readable descriptor does not imply application data."""
        while connection.gettimeout() != 0:
            try:
                return call_nonblocking(original, connection, *arguments, **keywords)
            except (ssl.SSLWantReadError, ssl.SSLWantWriteError) as error:
                for_writing = isinstance(error, ssl.SSLWantWriteError)
            wait_for_socket(connection, for_writing)
        return original(connection, *arguments, **keywords)

    if ssl.SSLSocket.__module__ == "ssl":
        patch_method(ssl.SSLSocket, "read", retry_until_ready)
        patch_method(ssl.SSLSocket, "do_handshake", retry_until_ready)


def patch_method(cls: type, name: str, variant: Method) -> None:
    """Make the method call variant(original, self, ...) on a polling thread."""
    original = getattr(cls, name)

    @functools.wraps(original)
    def dispatch_call(*arguments: Any, **keywords: Any) -> Any:
        if is_polling_thread():
            return variant(original, *arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(cls, name, dispatch_call)


def record_notify_times() -> None:
    """Store the time of each Condition.notify call on the condition, for wait_for_condition."""
    notify = threading.Condition.notify

    @functools.wraps(notify)
    def notify_and_record(condition: threading.Condition, n: int = 1) -> None:
        notify(condition, n)
        setattr(condition, NOTIFY_TIME_ATTRIBUTE, time.monotonic())

    threading.Condition.notify = notify_and_record  # type: ignore[assignment]


def wait_for_condition(wait: Method, condition: threading.Condition, timeout: float | None = None) -> Any:
    def wait_once(seconds: float) -> Any:
        # wait returns False for a notification that arrives between its timeout and its reacquiring the lock.
        deadline = time.monotonic() + seconds
        return wait(condition, seconds) or getattr(condition, NOTIFY_TIME_ATTRIBUTE, 0) >= deadline

    return poll_until(wait_once, timeout)


def join_thread(join: Method, thread: threading.Thread, timeout: float | None = None) -> None:
    def join_once(seconds: float) -> bool:
        join(thread, seconds)
        return not thread.is_alive()

    poll_until(join_once, timeout)


def select_events(select: Method, selector: selectors.BaseSelector, timeout: float | None = None) -> Any:
    return poll_until(functools.partial(select, selector), timeout)


def wait_for_socket(connection: socket.socket, for_writing: bool = False) -> None:
    """Wait until connection is ready, or raise socket.timeout. A non-blocking or closed socket returns at once."""
    timeout = connection.gettimeout()
    descriptor = connection.fileno()
    if timeout != 0 and descriptor >= 0 and not wait_for_descriptor(descriptor, timeout, for_writing):
        raise socket.timeout("timed out")


def call_nonblocking(method: Method, connection: socket.socket, *arguments: Any, **keywords: Any) -> Any:
    timeout = connection.gettimeout()
    try:
        connection.settimeout(0)
        return method(connection, *arguments, **keywords)
    finally:
        connection.settimeout(timeout)


def accept_connection(accept: Method, listener: socket.socket) -> Any:
    wait_for_socket(listener)
    return accept(listener)


def connect_socket(connect: Method, connection: socket.socket, address: Any) -> None:
    if connection.gettimeout() == 0 or connection.family not in (socket.AF_INET, socket.AF_INET6):
        connect(connection, address)
        return
    try:
        call_nonblocking(connect, connection, address)
        return
    except BlockingIOError:
        pass  # the connection is in progress
    wait_for_socket(connection, for_writing=True)
    if error_number := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        raise OSError(error_number, os.strerror(error_number))


def receive_data(receive: Method, connection: socket.socket, *arguments: Any, **keywords: Any) -> Any:
    flags_index = FLAGS_INDEXES[receive.__name__]
    flags = arguments[flags_index] if flags_index < len(arguments) else keywords.get("flags", 0)
    is_empty_read = bool(arguments) and isinstance(arguments[0], int) and arguments[0] <= 0
    if not is_empty_read and not flags & ~(socket.MSG_PEEK | socket.MSG_WAITALL):
        wait_for_socket(connection)
    return receive(connection, *arguments, **keywords)


def send_all(sendall: Method, connection: socket.socket, data: Any, flags: int = 0) -> None:
    if connection.gettimeout() == 0 or connection.type != socket.SOCK_STREAM or flags:
        sendall(connection, data, flags)
        return
    remaining = memoryview(data).cast("B")
    while remaining:
        wait_for_socket(connection, for_writing=True)
        try:
            remaining = remaining[socket.socket.send(connection, remaining, socket.MSG_DONTWAIT) :]
        except BlockingIOError:
            pass  # another thread has filled the buffer
