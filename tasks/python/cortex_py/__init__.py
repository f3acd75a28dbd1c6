"""The Python side of cortex's py mode. protocol.go defines the messages.

cortex passes each module's source in an environment variable and executes this module, which makes the others
importable. Imports are one-way: worker imports control, which imports runner, and no module imports worker.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

PACKAGE_NAME = "cortex_py"
VARIABLE_PREFIX = "CORTEX_PY_"


class SourceImporter:
    """Imports this package's modules from the environment variables that start with VARIABLE_PREFIX."""

    def __init__(self) -> None:
        self.sources = {PACKAGE_NAME: ""}
        for variable in list(os.environ):
            if variable.startswith(VARIABLE_PREFIX):
                self.sources[f"{PACKAGE_NAME}.{variable.removeprefix(VARIABLE_PREFIX)}"] = os.environ.pop(variable)

    def find_spec(self, name: str, _path: object, _target: object = None, /) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        return ModuleSpec(name, self, is_package=name == PACKAGE_NAME)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        code = compile(self.sources[module.__name__], f"<{module.__name__}>", "exec")
        exec(code, vars(module))  # noqa: S102 (the source is embedded in cortex)


if __name__ == "cortex_start":
    sys.meta_path.insert(0, SourceImporter())
    from cortex_py.worker import Worker

    Worker().serve_requests()
