"""Connects through the user's own proxy."""

import base64
import os
import socket
from urllib.parse import unquote, urlsplit

from generalagent.common.hosts import USUAL_PORTS, Host
from generalagent.runtime.sandbox.serving import TIME_TO_CONNECT

_SOCKS_PORT = 1080


class Upstream:
    def __init__(self, url: str) -> None:
        self._parts = urlsplit(url)
        self._user = unquote(self._parts.username or "")
        self._password = unquote(self._parts.password or "")

    @property
    def speaks_http(self) -> bool:
        """If so, requests go to it as to any proxy. If not, its connection leads straight to the host."""
        return self._parts.scheme in USUAL_PORTS

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        if not self._user:
            return []
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(f"{self._user}:{self._password}".encode()))]

    def connect(self, host: Host) -> socket.socket:
        made = self._to_itself() if self.speaks_http else self._through_socks(host)
        made.settimeout(None)
        return made

    def _to_itself(self) -> socket.socket:
        parts = self._parts
        made = socket.create_connection((parts.hostname, parts.port or USUAL_PORTS[parts.scheme]), TIME_TO_CONNECT)
        if parts.scheme == "http":
            return made
        import ssl

        context = ssl.create_default_context(cafile=certificate_bundle())
        return context.wrap_socket(made, server_hostname=parts.hostname)

    def _through_socks(self, host: Host) -> socket.socket:
        import socks

        return socks.create_connection(
            (host.name, host.port or 0),
            timeout=TIME_TO_CONNECT,
            proxy_type=socks.SOCKS4 if self._parts.scheme.startswith("socks4") else socks.SOCKS5,
            proxy_addr=self._parts.hostname,
            proxy_port=self._parts.port or _SOCKS_PORT,
            proxy_username=self._user or None,
            proxy_password=self._password or None,
        )


def certificate_bundle() -> str | None:
    return next(filter(None, map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))), None)
