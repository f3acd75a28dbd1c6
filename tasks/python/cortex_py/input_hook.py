"""Runs the event loop of a GUI toolkit, such as Tk or Qt, while the main runner is idle."""

from __future__ import annotations

import ctypes
import os
import selectors

INPUT_HOOK = ctypes.c_void_p.in_dll(ctypes.pythonapi, "PyOS_InputHook")


def run_hook_until_readable(descriptor: int) -> None:
    """Call PyOS_InputHook until descriptor is readable. The hook returns when descriptor 0 is readable."""
    with selectors.DefaultSelector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        while INPUT_HOOK.value and not selector.select(0.01):
            saved_stdin = os.dup(0)
            try:
                os.dup2(selector.fileno(), 0)  # readable when descriptor is, but the hook cannot consume the request
                ctypes.CFUNCTYPE(ctypes.c_int)(INPUT_HOOK.value)()
            finally:
                os.dup2(saved_stdin, 0)
                os.close(saved_stdin)
