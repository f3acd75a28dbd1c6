"""Fixtures for blocking_test.go. The check functions run on a secondary runner."""

import os
import pickle
import queue
import select
import socket
import threading
import time

started = threading.Event()
never_set = threading.Event()
pipe_reader, pipe_writer = os.pipe()
client, server = socket.socketpair()
listener = socket.create_server(("127.0.0.1", 0))
iteration_count = 0


def wait_until_blocked():
    """Wait for the line that sets started, then let it enter its blocking call."""
    assert started.wait(30)
    started.clear()
    time.sleep(0.1)


def start_thread(target):
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread


def count_forever():
    global iteration_count
    started.set()
    while True:
        iteration_count += 1


def wait_until_counting(expected):
    """Wait until count_forever makes progress, or until it makes none if expected is false."""
    for _ in range(100):
        previous_count = iteration_count
        time.sleep(0.1)
        if (iteration_count != previous_count) == expected:
            return
    raise AssertionError(f"counting is not {expected}")


def assert_raises(error_type, function, *arguments):
    try:
        function(*arguments)
    except error_type:
        return
    raise AssertionError(f"{function} did not raise {error_type}")


def check_timeouts():
    assert not never_set.wait(0.06)
    assert select.select([pipe_reader], [], [], 0.06) == ([], [], [])
    assert_raises(queue.Empty, queue.Queue().get, True, 0.06)
    reader, _writer = socket.socketpair()
    assert_raises(BlockingIOError, reader.recv, 1, socket.MSG_DONTWAIT)
    assert reader.recv(0) == b""
    reader.settimeout(0.06)
    assert_raises(socket.timeout, reader.recv, 1)
    assert_raises(ValueError, time.sleep, -1)


def check_socket_transfer():
    payload = os.urandom(4 << 20)
    with socket.create_server(("127.0.0.1", 0)) as acceptor:
        address = acceptor.getsockname()
        sender = socket.create_connection(address)
        receiver, _ = acceptor.accept()
    received = queue.Queue()
    start_thread(lambda: received.put(receiver.makefile("rb").read()))
    sender.sendall(payload)
    assert sender.gettimeout() is None
    sender.close()
    assert received.get() == payload
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        assert_raises(OSError, socket.create_connection, unlistening.getsockname(), 1)


def check_notification_after_poll_timeout():
    condition = threading.Condition()

    def notify_late():
        with condition:
            time.sleep(0.15)  # the waiter's poll expires, and it blocks on the lock
            condition.notify()

    with condition:
        start_thread(notify_late)
        assert condition.wait(10)


def check_hook_receives_events(set_hook):
    def record_event(_frame, event, _argument):
        events.append(event)

    events = []
    set_hook(record_event)
    assert_raises(ValueError, int, "")
    set_hook(None)
    assert "call" in events


def check_patched_function_is_like_builtin():
    class Clock:
        sleep = time.sleep

    Clock().sleep(0)
    assert pickle.loads(pickle.dumps(time.sleep)) is time.sleep
