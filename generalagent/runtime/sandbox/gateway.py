"""All that joins one running box to the host's network: the proxy, and the forwarded ports."""

import re
import socket
from collections.abc import Callable, Collection, Mapping

from generalagent.runtime.sandbox.box import Box
from generalagent.runtime.sandbox.network import Network
from generalagent.runtime.sandbox.ports import Ports
from generalagent.runtime.sandbox.serving import Server

PROXY_PORT = 61080  # inside, above the ports that the kernel hands out
# Those of pip and npm are there to beat a proxy in their config files. With no exceptions, localhost goes to it too.
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "PIP_PROXY", "npm_config_https_proxy")
_USERS_VARIABLE = re.compile(
    r"(?:https?|ftp|all|no|npm_config(?:_https?|_no)?)_proxy|npm_config_noproxy", re.IGNORECASE
)


class Gateway:
    def __init__(
        self, box: Box, network: Network, reserved: Callable[[], Collection[int]], announce: Callable[[str], None]
    ) -> None:
        self._box = box
        self._network = network
        listener = box.new_socket()
        listener.bind(("127.0.0.1", PROXY_PORT))
        self.ports = Ports(box, PROXY_PORT, reserved, announce)
        self._proxy = Server(listener, self._serve)

    def close(self) -> None:
        self._proxy.close()
        self.ports.close()

    def _serve(self, connection: socket.socket) -> None:
        from generalagent.runtime.sandbox.proxy import Proxy

        Proxy(self._box, self._network, self.ports.is_hosts_own).serve(connection)


def with_proxy(environment: Mapping[str, str]) -> dict[str, str]:
    """Our proxy takes the place of the user's, whose address may hold a password."""
    kept = {name: value for name, value in environment.items() if not _USERS_VARIABLE.fullmatch(name)}
    return kept | dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{PROXY_PORT}")
