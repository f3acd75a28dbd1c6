"""Native threading primitives, bound at start-up, before gevent or this package can patch their modules."""

from __future__ import annotations

import _thread
import selectors
import sys
import threading
from _thread import RLock, get_ident, start_new_thread
from collections.abc import Callable
from select import select
from time import sleep

__all__ = ["RLock", "get_ident", "select", "sleep"]  # re-exported

MAIN_THREAD_ID = get_ident()
INTERNAL_THREAD_NAME = "<cortex>"


class NativeSelector(selectors.DefaultSelector):
    """The default selector with its unpatched select method. Unlike gevent's selector, it works on any thread."""

    select = selectors.DefaultSelector.select


def start_native_thread(target: Callable[[], None], daemon: bool = True) -> None:
    """Run target on a new native thread. A greenlet would not run while the calling thread blocks.

    A daemon gets no Thread object, because gevent's fork and exit hooks fail on one that predates patch_all.
    """
    if daemon or _thread.start_new_thread is not start_new_thread:
        start_new_thread(target, ())
    else:
        threading.Thread(target=target, name=INTERNAL_THREAD_NAME, daemon=False).start()


def wake_gevent_hub(thread_id: int, callback: Callable[[], None] = lambda: None) -> None:
    """Run callback on the thread if it is blocked in gevent's event loop, which executes no bytecode by itself."""
    frame = sys._current_frames().get(thread_id)
    if frame and frame.f_globals.get("__name__") == "gevent.hub" and frame.f_code.co_name == "run":
        frame.f_locals["self"].loop.run_callback_threadsafe(callback)
