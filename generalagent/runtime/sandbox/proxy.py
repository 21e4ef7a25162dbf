"""The HTTP proxy that is the sandbox's only way to the network. It takes one request on each connection."""

import socket
from collections.abc import Callable, Iterable
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from generalagent.common.hosts import Host
from generalagent.runtime.sandbox.box import Box
from generalagent.runtime.sandbox.network import DeniedError, Network, loopback_addresses
from generalagent.runtime.sandbox.serving import CHUNK, connect, splice
from generalagent.runtime.sandbox.upstream import Upstream

_LARGEST_HEAD = 1 << 16
_TIME_TO_ASK = 30  # seconds, in which a client must say what it wants
_NOT_PASSED_ON = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"expect", b"upgrade")

Headers = list[tuple[bytes, bytes]]


class Peer:
    """One side of an exchange."""

    def __init__(self, connection: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket = connection
        self.http = h11.Connection(role, max_incomplete_event_size=_LARGEST_HEAD)

    def receive(self) -> h11.Event:
        while True:
            event = self.http.next_event()
            if isinstance(event, h11.ConnectionClosed):
                raise ConnectionResetError("the connection was closed")
            if isinstance(event, h11.Event):
                return event
            self.http.receive_data(self.socket.recv(CHUNK))

    def send(self, event: h11.Event) -> None:
        self.socket.sendall(self.http.send(event) or b"")

    def pass_body_to(self, other: "Peer") -> None:
        while isinstance(event := self.receive(), h11.Data):
            other.send(event)
        other.send(h11.EndOfMessage())

    def response(self) -> h11.Response:
        while True:
            event = self.receive()
            if isinstance(event, h11.Response):
                return event

    def refuse(self, status: int, text: str) -> None:
        if self.http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            body = f"{text}\n".encode()
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: text/plain\r\nConnection: close\r\n"
            self.socket.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)


class NothingListensError(Exception):
    """On localhost, on either side."""


class Proxy:
    def __init__(self, box: Box, network: Network, hosts_own: Callable[[int], bool]) -> None:
        """`hosts_own` says whether a server of the host's listens on a port."""
        self._box = box
        self._network = network
        self._hosts_own = hosts_own

    def serve(self, connection: socket.socket) -> None:
        client = Peer(connection, h11.SERVER)
        try:
            connection.settimeout(_TIME_TO_ASK)
            request = client.receive()
            assert isinstance(request, h11.Request)
            connection.settimeout(None)
            self._serve(client, request)
        except NothingListensError:
            return  # to a script that waits for its server, any answer would look as if that were up
        except DeniedError as error:
            client.refuse(403, str(error))
        except (h11.ProtocolError, ValueError):
            client.refuse(400, "The sandbox's proxy cannot read this request, or the answer to it.")
        except OSError as error:
            client.refuse(502, f"The sandbox's proxy could not reach the host: {error}")

    def _serve(self, client: Peer, request: h11.Request) -> None:
        target = request.target.decode()
        is_tunnel = request.method == b"CONNECT"
        if not is_tunnel and urlsplit(target).scheme != "http":
            raise ValueError("only http is sent in the clear")
        host = Host.of_request(target)
        connection, upstream = self._connect(host, "https" if is_tunnel else "http")
        with connection:
            server = Peer(connection, h11.CLIENT)
            if is_tunnel:
                _tunnel(client, server, host, upstream)
            else:
                _exchange(client, server, _onward(request, host, upstream))

    def _connect(self, host: Host, scheme: str) -> tuple[socket.socket, Upstream | None]:
        """Gives an upstream too, if the connection leads to one that speaks HTTP. Localhost is first the sandbox's."""
        port = host.port or 0
        if host.is_localhost:
            try:
                return connect(loopback_addresses(host), port, self._box), None
            except OSError:
                if not self._hosts_own(port):
                    raise NothingListensError from None
        route = self._network.route(host, scheme)
        if route.upstream is None:
            return connect(route.addresses, port), None
        upstream = Upstream(route.upstream)
        return upstream.connect(host), upstream if upstream.speaks_http else None


def _tunnel(client: Peer, server: Peer, host: Host, upstream: Upstream | None) -> None:
    if upstream:
        headers = [(b"Host", str(host).encode()), *upstream.headers]
        server.send(h11.Request(method="CONNECT", target=str(host), headers=headers))
        server.send(h11.EndOfMessage())
        status = server.response().status_code
        if status >= 300:
            raise OSError(f"the user's own proxy answered {status}")
    client.send(h11.Response(status_code=200, reason="Connection established", headers=[]))
    client.socket.sendall(server.http.trailing_data[0])
    server.socket.sendall(client.http.trailing_data[0])
    splice(client.socket, server.socket)


def _onward(request: h11.Request, host: Host, upstream: Upstream | None) -> h11.Request:
    """It names the host that was allowed, whatever the client's own spelling and Host header say.

    Only localhost gets the client's header, which a project's tests may set for their own server.
    """
    parts = urlsplit(request.target.decode())
    authority = str(host).removesuffix(":80")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    theirs = [(name, value) for name, value in _passed_on(request.headers.raw_items()) if name.lower() != b"host"]
    claimed = dict(request.headers).get(b"host") if host.is_localhost else None
    headers = [(b"Host", claimed or authority.encode()), *theirs, *(upstream.headers if upstream else [])]
    return h11.Request(method=request.method, target=f"http://{authority}{path}" if upstream else path, headers=headers)


def _exchange(client: Peer, server: Peer, request: h11.Request) -> None:
    server.send(request)
    if client.http.they_are_waiting_for_100_continue:
        client.send(h11.InformationalResponse(status_code=100, headers=[]))
    client.pass_body_to(server)
    response = server.response()
    headers = _passed_on(response.headers.raw_items())
    client.send(h11.Response(status_code=response.status_code, reason=response.reason, headers=headers))
    server.pass_body_to(client)


def _passed_on(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    kept = [(name, value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]
    if any(name.lower() == b"transfer-encoding" for name, _ in kept):  # two lengths could hide a second request
        kept = [(name, value) for name, value in kept if name.lower() != b"content-length"]
    return [*kept, (b"Connection", b"close")]
