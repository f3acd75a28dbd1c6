"""Makes the blocking functions of time, select and os interruptible on secondary runner threads.

Python runs signal handlers only on the main thread, and other threads retry a system call after a signal. They
receive an asynchronous exception only while they execute bytecode. The variants here therefore block for at most
POLL_INTERVAL at a time, and consume no data while they wait.
"""

from __future__ import annotations

import functools
import math
import os
import posix
import select
import time
from collections.abc import Callable, Iterable
from typing import Any

from . import threads

POLL_INTERVAL = 0.05  # seconds
FD_SETSIZE = 1024

polling_thread_ids: set[int] = set()


def enable_polling() -> None:
    """Make the calling thread use the interruptible variants."""
    polling_thread_ids.add(threads.get_ident())


def is_polling_thread() -> bool:
    return threads.get_ident() in polling_thread_ids


class PatchedFunction:
    """Calls variant on a polling thread and original on any other. Like a built-in, it never binds as a method."""

    def __init__(self, original: Callable[..., Any], variant: Callable[..., Any], module_name: str) -> None:
        functools.update_wrapper(self, original)
        self.__module__ = module_name
        self.original = original
        self.variant = variant

    def __call__(self, *arguments: Any) -> Any:
        # Finalizers can call this after interpreter shutdown has set the globals to None.
        if polling_thread_ids and is_polling_thread():
            return self.variant(*arguments)
        return self.original(*arguments)

    def __reduce__(self) -> str:
        return self.original.__name__

    def __repr__(self) -> str:
        return repr(self.original)


def patch_functions() -> None:
    """Install the variants. This must precede user code, since `from time import sleep` copies the reference."""
    variants: list[tuple[Any, str, Callable[..., Any]]] = [
        (time, "sleep", sleep_interruptibly),
        (select, "select", select_interruptibly),
        (os, "read", read_interruptibly),
        (os, "waitpid", waitpid_interruptibly),
    ]
    for module, name, variant in variants:
        setattr(module, name, PatchedFunction(getattr(module, name), variant, module.__name__))


def poll_until(attempt: Callable[[float], Any], timeout: float | None) -> Any:
    """Call attempt(seconds) until its result is true or timeout expires, and return the last result."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while True:
        remaining = max(deadline - time.monotonic(), 0)
        result = attempt(min(remaining, POLL_INTERVAL))
        if result or remaining <= POLL_INTERVAL:
            return result


def wait_for_descriptor(descriptor: int, timeout: float | None = None, for_writing: bool = False) -> bool:
    """Return whether descriptor became readable, or writable if for_writing is set, within timeout."""
    if descriptor < FD_SETSIZE:  # poll does not support terminals on macOS
        readers = [] if for_writing else [descriptor]
        writers = [descriptor] if for_writing else []
        return any(select_interruptibly(readers, writers, [], timeout))
    poller = select.poll()
    poller.register(descriptor, select.POLLOUT if for_writing else select.POLLIN)
    return bool(poll_until(lambda seconds: poller.poll(seconds * 1000), timeout))


def sleep_interruptibly(seconds: Any) -> None:
    if isinstance(seconds, (int, float)) and seconds > POLL_INTERVAL:
        poll_until(threads.sleep, seconds)
    else:
        threads.sleep(seconds)  # which also validates seconds


def select_interruptibly(
    readers: Iterable[Any], writers: Iterable[Any], errors: Iterable[Any], timeout: float | None = None
) -> Any:
    if timeout is not None and timeout <= POLL_INTERVAL:
        return threads.select(readers, writers, errors, timeout)
    descriptor_lists = list(readers), list(writers), list(errors)

    def select_once(seconds: float) -> object:
        ready = threads.select(*descriptor_lists, seconds)
        return ready if any(ready) else None

    return poll_until(select_once, timeout) or ([], [], [])


def read_interruptibly(descriptor: int, size: int) -> bytes:
    if size > 0 and os.get_blocking(descriptor):
        wait_for_descriptor(descriptor)
    return posix.read(descriptor, size)


def waitpid_interruptibly(pid: int, options: int) -> tuple[int, int]:
    delay = 0.0005
    while True:
        result = posix.waitpid(pid, options | os.WNOHANG)
        if result[0] != 0 or options & os.WNOHANG:
            return result
        threads.sleep(delay)
        delay = min(1.2 * delay, POLL_INTERVAL)
