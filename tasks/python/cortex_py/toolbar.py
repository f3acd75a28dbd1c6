"""The `toolbar` built-in, through which user code changes the status line."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Toolbar:
    """The status line. `widgets` lists its widget names in display order."""

    def __init__(self, send: Callable[..., None]) -> None:
        self._send_message = send
        self._functions: dict[str, Callable[[], Any]] = {}
        self._widget_names: list[str] = []

    @property
    def widgets(self) -> list[str]:
        return list(self._widget_names)

    def add(self, name: str, fn: Callable[[], Any]) -> None:
        """Add a widget called name that displays the result of fn: a string, or a list of (style, text) pairs."""
        if not isinstance(name, str) or not callable(fn):
            raise TypeError("use toolbar.add('name', function)")
        self._functions[name] = fn
        if name not in self._widget_names:
            self._widget_names.append(name)
        self._send_message(kind="add", name=name)

    def remove(self, name: str) -> None:
        """Remove the widget called name from the status line."""
        if name not in self._widget_names:
            raise KeyError(f"no widget {name!r}; toolbar.widgets lists them")
        self._widget_names.remove(name)
        self._functions.pop(name, None)
        self._send_message(kind="remove", name=name)

    def _render_widget(self, name: str) -> list[list[str]]:
        """Call the function of the widget called name, and return its [style, text] pairs."""
        value = self._functions[name]()
        if isinstance(value, (list, tuple)):
            return [[str(style), str(text)] for style, text in value]
        return [["", "" if value is None else str(value)]]
