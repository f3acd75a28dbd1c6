"""The socket connections to cortex."""

from __future__ import annotations

import json
import os
from typing import Any

Message = dict[str, Any]


def move_descriptor(descriptor: int) -> int:
    """Close descriptor and return a duplicate that child processes do not inherit."""
    duplicate = os.dup(descriptor)
    os.close(descriptor)
    return duplicate


class Channel:
    """Transfers one JSON object per line. Sending is thread-safe."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.reader = os.fdopen(descriptor, "rb", closefd=False)
        self.writer = os.fdopen(descriptor, "wb", closefd=False)
        self.decoder = json.JSONDecoder()

    def receive(self) -> Message | None:
        """Return the next message, or None after cortex has closed the socket."""
        try:
            encoded = self.reader.readline()
        except ConnectionError:
            return None
        return self.decoder.raw_decode(encoded.decode())[0] if encoded else None

    def send(self, **message: object) -> None:
        """Send the keyword arguments as one message."""
        self.send_encoded(json.dumps(message))

    def send_encoded(self, message: str) -> None:
        """Send message, which is already JSON. Calling json.dumps for each line slows a piped script by 10%."""
        try:
            self.writer.write(message.encode() + b"\n")  # atomic under the buffer's lock
            self.writer.flush()
        except ConnectionError:
            pass  # threads can outlive the connection while cortex exits
