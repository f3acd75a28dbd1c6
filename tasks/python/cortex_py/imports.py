"""Prevents files in the working directory from shadowing the standard library, and runs callbacks on import."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from opcode import opmap
from types import FrameType, ModuleType

from .tracebacks import is_internal_frame

STDLIB_DIRECTORY = os.path.dirname(os.__file__)
IMPORTLIB_MODULES = ("importlib", "_frozen_importlib")


class ImportWatcher:
    """A meta path finder that precedes PathFinder."""

    def __init__(self) -> None:
        self.stdlib_path = [directory for directory in sys.path if is_stdlib_path(directory)]
        self.callbacks: dict[str, Callable[[ModuleType], None]] = {}
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def call_on_import(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        """Pass the standard library module called name to callback, immediately if it is already imported."""
        if name not in sys.modules:
            self.callbacks[name] = callback
        elif is_stdlib_path(sys.modules[name].__file__ or ""):
            callback(sys.modules[name])

    def find_spec(self, name: str, path: object, _target: object = None, /) -> ModuleSpec | None:
        if path is not None:
            return None
        local_spec = PathFinder.find_spec(name, [""]) if "" in sys.path else None
        is_shadowed = local_spec is not None and local_spec.origin is not None
        if not is_shadowed and name not in self.callbacks:
            return None
        importer = find_importing_frame()
        if is_shadowed and is_import_statement(importer) and is_user_frame(importer):
            return None
        spec = PathFinder.find_spec(name, self.stdlib_path)
        if spec is None and is_import_statement(importer) and is_stdlib_path(importer.f_code.co_filename):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)  # for example, winreg on Linux
        if spec is not None and name in self.callbacks:
            call_after_loading(spec, self.callbacks[name])
        return spec


def call_after_loading(spec: ModuleSpec, callback: Callable[[ModuleType], None]) -> None:
    assert spec.loader
    load = spec.loader.exec_module

    def exec_module(module: ModuleType) -> None:
        load(module)
        callback(module)

    spec.loader.exec_module = exec_module  # type: ignore[method-assign]


def find_importing_frame() -> FrameType:
    """Return the innermost frame outside importlib that led to the find_spec call."""
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(IMPORTLIB_MODULES):
        frame = frame.f_back
    return frame


def is_import_statement(frame: FrameType) -> bool:
    """Return whether frame is executing an import statement, as opposed to calling C code that imports."""
    return frame.f_code.co_code[frame.f_lasti] == opmap["IMPORT_NAME"]


def is_user_frame(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return not is_internal_frame(frame) and not is_stdlib_path(file) and not is_site_package_path(file)


def is_stdlib_path(path: str) -> bool:
    prefixes = (STDLIB_DIRECTORY, os.path.join(sys.base_exec_prefix, sys.platlibdir, "python"), "<frozen ")
    return path.startswith(prefixes) and not is_site_package_path(path)


def is_site_package_path(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path
