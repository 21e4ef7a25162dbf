"""Forwards the port of each server inside to the host's loopback, so that the user can open it."""

import ipaddress
import re
import socket
import struct
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from generalagent.runtime.sandbox.box import Box
from generalagent.runtime.sandbox.serving import Server, connect, splice

_INTERVAL = 0.4  # seconds between looks
_MOST_FORWARDED = 16
_LISTENING = "0A"
_FIRST_UNPRIVILEGED = 1024
# Programs on the host trust whatever answers here: models' servers, databases, Docker, debuggers and proxies.
_SERVICES = (11434, 1234, 3306, 5432, 6379, 11211, 27017, 2375, 2376, 6443, 8200, 9222, 9229, 1080, 3128, 9050)
_DISPLAYS = range(6000, 6064)
_LOCAL_PORT = re.compile(r"(?:localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1?\]|^):(\d{1,5})\b", re.IGNORECASE)


@dataclass(frozen=True)
class Forward:
    port: int  # on the host
    server: Server


class Ports:
    def __init__(
        self, box: Box, proxy_port: int, reserved: Callable[[], Collection[int]], announce: Callable[[str], None]
    ) -> None:
        """The host relies on the `reserved` ports, even while nothing listens there. Any thread calls `announce`."""
        self._box = box
        self._proxy_port = proxy_port
        self._reserved = reserved
        self._announce = announce
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._forwards: dict[int, Forward] = {}  # by the port inside
        self._seen: set[int] = set()  # inside, at the last look
        self._once_hosts = set(listening("self"))  # a server of the host's that restarts must find its port free
        threading.Thread(target=self._watch, daemon=True).start()

    def is_hosts_own(self, port: int) -> bool:
        ours = [forward.port for forward in self._forwards.copy().values()]
        return port not in ours and port in listening("self")

    def look(self, at_once: bool = True) -> None:
        """Unless `at_once`, a server must have lasted since the last look, which one in a test suite does not."""
        with self._lock:
            if self._closed.is_set():
                return
            servers = self._servers_inside()
            for port in self._forwards.keys() - servers.keys():
                self._forwards.pop(port).server.close()
            for port in sorted(servers.keys() - self._forwards.keys()):
                if (at_once or port in self._seen) and len(self._forwards) < _MOST_FORWARDED:
                    with suppress(OSError):  # it is tried again at the next look
                        self._forward(port, servers[port])
            self._seen = set(servers)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            while self._forwards:
                _, forward = self._forwards.popitem()
                forward.server.close()

    def _watch(self) -> None:
        while not self._closed.wait(_INTERVAL):
            self.look(at_once=False)

    def _servers_inside(self) -> dict[int, str]:
        if _sockets_in_use(self._box.pid) <= 1:  # the proxy's; counting is much quicker than listing
            return {}
        return {port: address for port, address in listening(self._box.pid).items() if port != self._proxy_port}

    def _forward(self, port: int, address: str) -> None:
        self._once_hosts |= listening("self").keys() - {forward.port for forward in self._forwards.values()}
        is_service = port < _FIRST_UNPRIVILEGED or port in _SERVICES or port in _DISPLAYS
        is_spoken_for = is_service or port in self._once_hosts or port in self._reserved()
        try:
            listener = socket.create_server(("127.0.0.1", 0 if is_spoken_for else port))
        except OSError:
            listener = socket.create_server(("127.0.0.1", 0))
        outside = listener.getsockname()[1]
        self._forwards[port] = Forward(outside, Server(listener, partial(self._relay, address, port)))
        self._announce(f"The user can open the server on the sandbox's port {port} at http://127.0.0.1:{outside}")

    def _relay(self, address: str, port: int, client: socket.socket) -> None:
        with connect([address], port, self._box) as server:
            splice(client, server)


def local_ports_in(texts: Iterable[str]) -> set[int]:
    """The ports of this machine that some settings name, such as a model's endpoint."""
    return {int(port) for text in texts for port in _LOCAL_PORT.findall(text)}


def listening(process: int | str) -> dict[int, str]:
    """The TCP ports that listen in a process's network, each with an address that reaches it."""
    found = {}
    for table, loopback in (("tcp6", "::1"), ("tcp", "127.0.0.1")):
        for row in _read(f"/proc/{process}/net/{table}").splitlines()[1:]:
            _, place, _, state, *_ = row.split()
            if state == _LISTENING:
                digits, _, port = place.partition(":")
                words = [struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", digits)]
                address = ipaddress.ip_address(b"".join(words))
                found[int(port, 16)] = loopback if address.is_unspecified else str(address)
    return found


def _sockets_in_use(pid: int) -> int:
    counts = _read(f"/proc/{pid}/net/sockstat") + _read(f"/proc/{pid}/net/sockstat6")
    return sum(map(int, re.findall(r"^TCP6?: inuse (\d+)", counts, re.MULTILINE)))


def _read(path: str) -> str:
    with suppress(OSError):  # there is no IPv6, or the sandbox has ended
        return Path(path).read_text()
    return ""
