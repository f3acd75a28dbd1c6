"""Compiles and executes source in the user's global namespace."""

from __future__ import annotations
import __future__

import ast
import contextvars
import itertools
import linecache
import os
import sys
from collections.abc import Callable, Coroutine
from types import CodeType
from typing import Any

from .tracebacks import report_exception

CO_COROUTINE = 0x80  # inspect.CO_COROUTINE, without the slow import
FUTURE_FLAGS = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag

CoroutineFunction = Callable[[], Coroutine[Any, Any, None]]
ContextValues = dict[contextvars.ContextVar[Any], Any]


class Namespace:
    """Executes source in __main__, as the interactive prompt does."""

    def __init__(self, run_on_loop: Callable[[CoroutineFunction], None], set_default_loop: Callable[[], None]) -> None:
        self.run_on_loop = run_on_loop
        self.set_default_loop = set_default_loop
        self.module = sys.modules["__main__"]  # without this reference, open files are not closed at exit
        self.variables = vars(self.module)
        self.injected_variables: dict[str, object] = {}  # defined by cortex or by $PYTHONSTARTUP
        self.line_numbers = itertools.count(1)
        self.compiler_flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    def inject_variables(self, variables: dict[str, object]) -> None:
        """Define variables that has_user_variables does not count."""
        self.variables.update(variables)
        self.injected_variables.update(variables)

    def has_user_variables(self) -> bool:
        for name, value in self.variables.copy().items():
            is_injected = name in self.injected_variables and self.injected_variables[name] is value
            if not is_injected and not name.startswith("__"):
                return True
        return False

    def list_variables(self) -> list[str]:
        """Return "name: type" for each public variable."""
        items = self.variables.copy().items()
        return [f"{name}: {type(value).__name__}" for name, value in items if not name.startswith("_")]

    def run_startup_file(self) -> None:
        """Run $PYTHONSTARTUP. As at the interactive prompt, an exception is reported and is not fatal."""
        path = os.environ.get("PYTHONSTARTUP")
        if not path or sys.flags.ignore_environment:
            return
        self.variables["__file__"] = path
        try:
            with open(path, "rb") as file:
                code = compile(file.read(), path, "exec", dont_inherit=True)
            self.compiler_flags |= code.co_flags & FUTURE_FLAGS
            self.evaluate_code(code)
        except Exception as error:  # noqa: BLE001 (user code can raise any exception)
            report_exception(error)
        finally:
            self.variables.pop("__file__", None)
            self.injected_variables.update(self.variables)

    def execute_source(self, source: str) -> None:
        filename = f"<line {next(self.line_numbers)}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        for code in self.compile_statements(source, filename):
            if "asyncio" in code.co_names and "asyncio" not in self.variables:
                self.inject_variables({"asyncio": __import__("asyncio")})  # as in python3 -m asyncio
            self.set_default_loop()
            if code.co_flags & CO_COROUTINE or "get_running_loop" in code.co_names:
                self.await_statement(code)
            else:
                self.evaluate_code(code)

    def compile_statements(self, source: str, filename: str) -> list[CodeType]:
        """Compile each statement of source in "single" mode, which prints expression values."""
        statements: list[Any] = [source + "\n"]
        if not source.strip() or any(mark in source for mark in "\n;#"):  # not exactly one statement
            tree = compile(source, filename, "exec", self.compiler_flags | ast.PyCF_ONLY_AST, dont_inherit=True)
            statements = [ast.Interactive([statement]) for statement in tree.body]
        codes = []
        for statement in statements:
            codes.append(compile(statement, filename, "single", self.compiler_flags, dont_inherit=True))
            self.compiler_flags |= codes[-1].co_flags & FUTURE_FLAGS
        return codes

    def evaluate_code(self, code: CodeType) -> Any:
        return eval(code, self.variables)

    def await_statement(self, code: CodeType) -> None:
        async def evaluate_code() -> None:
            coroutine = self.evaluate_code(code)
            if code.co_flags & CO_COROUTINE:
                await coroutine

        self.run_on_loop(evaluate_code)


def set_context_values(values: ContextValues) -> None:
    """Set context variables, such as decimal's precision, that were set on another thread or in a task."""
    for variable, value in values.items():
        variable.set(value)


def diff_context(previous: contextvars.Context) -> ContextValues:
    """Return the context variables whose current values differ from those in previous."""
    items = contextvars.copy_context().items()
    return {variable: value for variable, value in items if variable not in previous or previous[variable] is not value}
