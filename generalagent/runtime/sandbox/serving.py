"""Serves a listening socket from threads, which go on while no event loop runs."""

import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress

from generalagent.runtime.sandbox.box import Box

CHUNK = 1 << 16
TIME_TO_CONNECT = 20  # seconds
_MOST_CONNECTIONS = 200  # more have to wait


class Server:
    """Calls `handle` with each connection, in a thread of its own, and closes the connection afterwards."""

    def __init__(self, listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        self._listener = listener
        self._handle = handle
        self._connections: set[socket.socket] = set()
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        self._is_closed = False
        listener.listen(1024)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        for each in (self._listener, *self._connections.copy()):
            cut(each)

    def _accept(self) -> None:
        with self._listener:
            while self._room.acquire() and not self._is_closed:
                try:
                    connection, _ = self._listener.accept()
                except OSError:  # it is closed, or there are no descriptors left
                    self._room.release()
                    time.sleep(0 if self._is_closed else 0.1)
                    continue
                self._connections.add(connection)
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._handle(connection)
        finally:
            self._connections.discard(connection)
            self._room.release()


def connect(addresses: Iterable[str], port: int, box: Box | None = None) -> socket.socket:
    """Connect to the first address that answers: inside `box`, if that is given."""
    failure = OSError("there is no address")
    for address in addresses:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            with ExitStack() as unless_it_works:
                made = unless_it_works.enter_context(box.new_socket(family) if box else socket.socket(family))
                made.settimeout(TIME_TO_CONNECT)
                made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                made.connect((address, port))
                made.settimeout(None)
                unless_it_works.pop_all()
                return made
        except OSError as error:
            failure = error
    raise failure


def splice(client: socket.socket, server: socket.socket) -> None:
    """Copy both ways, until the server has no more to say."""
    sending = threading.Thread(target=_copy, args=(client, server), daemon=True)
    sending.start()
    _copy(server, client)
    cut(client)
    cut(server)
    sending.join()


def cut(connection: socket.socket) -> None:
    """Wake whatever waits on it. Its own thread closes it."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _copy(source: socket.socket, target: socket.socket) -> None:
    try:
        while data := source.recv(CHUNK):
            target.sendall(data)
        socket.socket.shutdown(target, socket.SHUT_WR)  # a TLS socket's own method would drop its encryption
    except OSError:
        cut(target)
