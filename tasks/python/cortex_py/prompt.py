"""Configures the interpreter as its interactive prompt would."""

from __future__ import annotations

import builtins
import contextlib
import functools
import linecache
import os
import sys

from .runner import RunnerRegistry


def configure_interpreter() -> None:
    """Set the attributes of sys and builtins that interactive code expects."""
    vars(builtins).update(exit=sys.exit, quit=sys.exit)  # the site module's exit() closes stdin
    vars(sys).update(ps1=">>> ", ps2="... ", argv=[""])
    linecache.clearcache()  # Python 3.13 and later cache the -c argument as the source of every <string>
    getattr(linecache, "_interactive_cache", {}).clear()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if os.environ.get("PYTHONSAFEPATH") == "cortex":  # set by cortex, not by the user
        del os.environ["PYTHONSAFEPATH"]
        sys.path.insert(0, "")
    elif not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, "")


def patch_input(registry: RunnerRegistry) -> None:
    """Enable line editing in input() and report each call, since cortex cannot detect readline's polling."""
    original_input = builtins.input

    @functools.wraps(original_input)
    def read_input(prompt: object = "", /) -> str:
        runner = registry.get_current_runner()
        try:
            runner.channel.send(kind="reading", reading=True)
            return original_input(prompt) if runner.is_main else read_line(prompt)
        finally:
            runner.channel.send(kind="reading", reading=False)

    builtins.input = read_input
    with contextlib.suppress(ImportError):  # readline is optional
        import readline  # noqa: F401


def read_line(prompt: object) -> str:
    """Replace input(), which discards a KeyboardInterrupt that is raised while it flushes the prompt."""
    print(prompt, end="", flush=True)
    line: str = sys.stdin.readline()
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def run_interactive_hook() -> None:
    """Call sys.__interactivehook__, unless it is the site module's, which would rewrite ~/.python_history."""
    hook = getattr(sys, "__interactivehook__", None)
    if hook is not None and getattr(hook, "__module__", None) != "site":
        hook()
