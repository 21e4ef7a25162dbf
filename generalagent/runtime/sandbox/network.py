"""Decides which hosts the sandbox and the web tools reach, and by which way."""

import ipaddress
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass

from generalagent.common.hosts import USUAL_PORTS, Address, Host, address_of
from generalagent.runtime.sandbox.questions import Questions

# An index is of no use without the host that has its files, so one yes covers both.
COMPANIONS = {
    "pypi.org": ("files.pythonhosted.org",),
    "test.pypi.org": ("test-files.pythonhosted.org",),
    "index.crates.io": ("static.crates.io",),
    "proxy.golang.org": ("sum.golang.org",),
}
_METADATA = ("fd00:ec2::254", "100.100.100.200", "168.63.129.16", "192.0.0.192")  # besides the link-local ones
_TRANSLATED = ipaddress.ip_network("64:ff9b::/96")  # each stands for the IPv4 address at its end
_MOST_DENIALS = 10  # that are kept for the model

# While an action of a sandboxed agent runs.
current_network: ContextVar["Network | None"] = ContextVar("current_network", default=None)


class DeniedError(Exception):
    """Its text says which host was denied, and how to have it allowed."""


@dataclass(frozen=True)
class Route:
    """Either the user's own proxy, or the addresses to try. Nothing may resolve the name again."""

    upstream: str | None = None
    addresses: tuple[str, ...] = ()


class Network:
    """Any thread may use it."""

    def __init__(self, allowed: Callable[[], Iterable[str]], ask: Callable[[str], Awaitable[bool]]) -> None:
        self._allowed = allowed
        self.questions = Questions(ask, lambda host: bool(self._covering(Host.parse(host))))
        self._denials: dict[str, None] = {}

    def allows(self, host: Host) -> bool:
        return bool(self._covering(host))

    def route(self, host: Host, scheme: str) -> Route:
        """Ask the user if need be, and only then look the name up. Raises DeniedError or OSError."""
        if not self.allows(host) and not self.questions.answer(_to_ask_for(host)):
            raise self._denial(host, "which the user has not allowed", _to_ask_for(host))
        if host.is_localhost:
            return Route(addresses=loopback_addresses(host))
        upstream = _upstream_for(host, scheme)
        if upstream:
            return Route(upstream)
        found = resolve(host)
        addresses = tuple(address for address in found if self._may_reach(address, host))
        if not addresses:
            raise self._denial(host, f"which leads to the local address {found[0]}", str(Host(found[0], host.port)))
        return Route(addresses=addresses)

    def take_denials(self) -> list[str]:
        denials = self._denials
        self._denials = {}
        return list(denials)

    def _covering(self, host: Host) -> list[Host]:
        allowed = [Host.parse(text) for text in self._allowed()]
        companions = [Host(name, each.port) for each in allowed for name in COMPANIONS.get(each.name, ())]
        return [each for each in (*allowed, *companions) if each.covers(host)]

    def _may_reach(self, text: str, host: Host) -> bool:
        """A private address needs the very name to be allowed. This machine and a cloud's metadata need the address.

        Whoever owns a name can point it anywhere, and a yes to a site is no yes to the user's own services.
        """
        address = _untranslated(address_of(text))
        if address is None:
            return False
        if self.allows(Host(str(address), host.port)):
            return True
        is_this_machine = address.is_loopback or address.is_unspecified
        if is_this_machine or address.is_link_local or address.is_multicast or str(address) in _METADATA:
            return False
        return address.is_global or any(not each.is_wildcard for each in self._covering(host))

    def _denial(self, host: Host, why: str, remedy: str) -> DeniedError:
        text = (
            f"The sandbox denied a connection to {host}, {why}. If it is needed, tell the user why. "
            f"They can say yes when a block tries it in a later turn, or start with --allow-host {remedy}."
        )
        if self.allows(host):
            text = f"The sandbox denied a connection to {host}, {why}. The user can start with --allow-host {remedy}."
        if len(self._denials) < _MOST_DENIALS:
            self._denials[text] = None
        return DeniedError(text)


def resolve(host: Host) -> list[str]:
    found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(place[0]) for *_, place in found))


def loopback_addresses(host: Host) -> tuple[str, ...]:
    return ("::1", "127.0.0.1") if ":" in host.name else ("127.0.0.1", "::1")


def _to_ask_for(host: Host) -> str:
    """A yes to a web site covers its name. For anything else it covers the one port."""
    is_site = host.port in USUAL_PORTS.values() and not host.is_localhost and not address_of(host.name)
    return host.name if is_site else str(host)


def _untranslated(address: Address | None) -> Address | None:
    if address and address in _TRANSLATED:
        return ipaddress.IPv4Address(address.packed[-4:])
    return address


def _upstream_for(host: Host, scheme: str) -> str | None:
    from requests.utils import get_environ_proxies, select_proxy

    url = f"{scheme}://{host}"
    upstream = select_proxy(url, get_environ_proxies(url))
    if not upstream:
        return None
    upstream = upstream if "://" in upstream else f"http://{upstream}"
    return upstream.replace("socks://", "socks5h://", 1)
