"""The thread that handles cortex's notifications and queries, also while lines run."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable

from .channel import Channel, Message
from .namespace import Namespace
from .runner import CANCEL_TIMEOUT, Runner, RunnerRegistry
from .threads import sleep, start_native_thread
from .toolbar import Toolbar
from .tracebacks import drop_traceback


class ControlServer:
    def __init__(
        self,
        channel: Channel,
        registry: RunnerRegistry,
        namespace: Namespace,
        toolbar: Toolbar,
        start_runner: Callable[[], None],
    ) -> None:
        self.channel = channel
        self.registry = registry
        self.namespace = namespace
        self.toolbar = toolbar
        self.start_runner = start_runner

    def serve_messages(self) -> None:
        """Handle messages until the channel closes. Each query gets a thread, since it can run user code."""
        while message := self.channel.receive():
            if "id" in message:
                start_native_thread(functools.partial(self.reply_to_query, message))
            else:
                self.handle_notification(message["kind"], message["marker"])

    def handle_notification(self, kind: str, marker: str) -> None:
        """Pause, resume or interrupt the line that has marker, unless it has ended."""
        for runner in self.registry.runners:
            line = runner.line
            if line is None or line.marker != marker:
                continue
            if kind == "pause":
                runner.pause_line(line)
                continue
            line.is_pause_requested = False  # first, since a paused thread can hold line_lock
            if kind == "interrupt":
                runner.interrupt_line()
                start_native_thread(functools.partial(escalate_interrupt, runner))

    def reply_to_query(self, query: Message) -> None:
        try:
            value = self.evaluate_query(query["kind"], query.get("text", ""), query.get("dir", ""))
            self.channel.send(kind="answer", id=query["id"], value=value)
        except BaseException as error:  # noqa: BLE001 (user code can raise any exception)
            self.channel.send(kind="answer", id=query["id"], error=f"{type(error).__name__}: {error}")

    def evaluate_query(self, kind: str, text: str, encoded_directory: str) -> object:
        if kind == "widget":
            return self.toolbar._render_widget(text)
        if kind == "variables":
            return self.namespace.list_variables()
        if kind == "runner":
            self.start_runner()
            return None
        if kind == "drop_traceback":
            drop_traceback()
            return None
        from .completion import complete_member, complete_module, complete_name, complete_path

        if kind == "names":
            return complete_name(self.namespace.variables, text)
        directory = os.fsdecode(bytes.fromhex(encoded_directory)) or os.getcwd()
        completers = {"modules": complete_module, "members": complete_member, "paths": complete_path}
        return completers[kind](text, directory)


def escalate_interrupt(runner: Runner) -> None:
    """Interrupt the runner's asyncio task if it has not processed its cancellation after CANCEL_TIMEOUT."""
    sleep(2 * CANCEL_TIMEOUT)
    runner.interrupt_blocked_task()
