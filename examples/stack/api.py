"""Responds to each GET request with the request count, which redis stores.

A request for /debug stops in the debugger before the response is sent.
"""

import os
import socket
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

REDIS_ADDRESS = ("127.0.0.1", int(os.environ["REDIS_PORT"]))
API_ADDRESS = ("127.0.0.1", int(os.environ["PORT"]))
CONNECT_TIMEOUT_SECS = 10


def connect_to_redis() -> socket.socket:
    """Retries for CONNECT_TIMEOUT_SECS, since redis may start after the API."""
    deadline = time.monotonic() + CONNECT_TIMEOUT_SECS
    while True:
        try:
            return socket.create_connection(REDIS_ADDRESS)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


class CountHandler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            with connect_to_redis() as redis:
                redis.sendall(b"INCR visits\r\n")
                count = int(redis.makefile("rb").readline().lstrip(b":"))
        except (OSError, ValueError) as error:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, f"no count from redis: {error}")
            return
        if self.path == "/debug":
            breakpoint()  # noqa: T100
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(f"{count}\n".encode())


server = HTTPServer(API_ADDRESS, CountHandler)
print(f"listening on port {API_ADDRESS[1]}")
server.serve_forever()
