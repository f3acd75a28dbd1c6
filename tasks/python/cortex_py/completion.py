"""Tab completion. It never imports a module in order to inspect it."""

from __future__ import annotations

import os
import pkgutil
import rlcompleter
import sys
from typing import Any


def complete_name(variables: dict[str, Any], prefix: str) -> list[str]:
    """Return the variables, keywords or dotted attribute names that start with prefix."""
    completer = rlcompleter.Completer(variables)
    matches = completer.attr_matches(prefix) if "." in prefix else completer.global_matches(prefix)
    return [match.rstrip(" :()") for match in matches]


def complete_module(dotted_prefix: str, directory: str) -> list[str]:
    """Return the module names that start with dotted_prefix. directory is the working directory."""
    package, dot, prefix = dotted_prefix.rpartition(".")
    return [package + dot + name for name in filter_names(list_modules(package, directory), prefix)]


def complete_member(dotted_prefix: str, directory: str) -> list[str]:
    """Complete `from package import prefix`, where dotted_prefix is "package.prefix"."""
    package, _, prefix = dotted_prefix.rpartition(".")
    attributes = dir(sys.modules[package]) if package in sys.modules else []
    return filter_names(list_modules(package, directory) + attributes, prefix)


def complete_path(path: str, directory: str) -> list[str]:
    """Return the file names that complete the last component of path. A directory name ends in a slash."""
    parent, prefix = os.path.split(path)
    with os.scandir(os.path.join(directory, os.path.expanduser(parent))) as entries:
        matches = [entry for entry in entries if entry.name.startswith(prefix) and entry.name.isprintable()]
    visible = [entry for entry in matches if prefix or not entry.name.startswith(".")]
    return [entry.name + "/" if entry.is_dir() else entry.name for entry in visible]


def list_modules(package: str, directory: str) -> list[str]:
    """Return the submodules of package, or the top-level modules if package is empty."""
    if package in sys.modules:
        search_path = list(getattr(sys.modules[package], "__path__", []))
    else:
        search_path = [os.path.join(directory, entry, *package.split(".")) for entry in sys.path]
    prefix = package + "." if package else ""
    loaded = [
        name.removeprefix(prefix) for name in [*sys.modules, *sys.builtin_module_names] if name.startswith(prefix)
    ]
    on_disk = [module.name for module in pkgutil.iter_modules(search_path)]
    return [name for name in loaded + on_disk if name.isidentifier() and name != __package__]


def filter_names(names: list[str], prefix: str) -> list[str]:
    """Return the names that start with prefix. Private names match only a prefix that starts with an underscore."""
    include_private = prefix.startswith("_")
    return [name for name in names if name.startswith(prefix) and (include_private or not name.startswith("_"))]
