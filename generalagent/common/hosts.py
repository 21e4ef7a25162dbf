"""Hosts as users allow them, and as programs ask for them. Each has one spelling, which is plain ASCII."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
USUAL_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"[a-z0-9_][a-z0-9_-]{0,62}(?:\.[a-z0-9_][a-z0-9_-]{0,62})*")
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*")  # as a last label, resolvers take it for part of an address
_LONGEST_NAME = 253
_OWN_NAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")


@dataclass(frozen=True)
class Host:
    """A place on the network."""

    name: str  # or an address, or `*.` and a name
    port: int | None = None  # None stands for any

    @classmethod
    def parse(cls, text: str, wildcards: bool = True) -> "Host":
        """Read HOST, HOST:PORT, *.HOST or a URL. Raises ValueError."""
        text = text.strip()
        if not text.isprintable() or re.search(r"[ \\]", text):
            raise ValueError("it has a character that no host has")
        if address_of(text):
            return cls(str(address_of(text)))
        parts = urlsplit(text if "://" in text else f"//{text}")
        if parts.port == 0 or ("://" not in text and re.search(r"@|/\d+$", text)):
            raise ValueError("it is not one host")
        name = parts.hostname or ""
        if wildcards and name.startswith("*."):
            return cls(f"*.{_spelled(name[2:])}", parts.port)
        return cls(str(address_of(name) or _spelled(name)), parts.port)

    @classmethod
    def of_request(cls, target: str) -> "Host":
        """The one host and port that a URL, or HOST:PORT, leads to. Raises ValueError."""
        host = cls.parse(target, wildcards=False)
        port = host.port or USUAL_PORTS.get(urlsplit(target).scheme)
        if port is None:
            raise ValueError("it has no port")
        return cls(host.name, port)

    def __str__(self) -> str:
        if self.port is None:
            return self.name
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def is_localhost(self) -> bool:
        return self.name in _OWN_NAMES or self.name.endswith(".localhost")

    @property
    def is_wildcard(self) -> bool:
        return self.name.startswith("*.")

    def covers(self, other: "Host") -> bool:
        if self.port not in (None, other.port):
            return False
        if self.is_wildcard:
            return other.name.endswith(self.name[1:])
        return self.name == other.name or (self.is_localhost and other.is_localhost)


def address_of(text: str) -> Address | None:
    """None for a name. An IPv4 address that is dressed as IPv6 is given as what it is."""
    if "%" in text:  # a zone can be any text
        return None
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _spelled(name: str) -> str:
    name = name.removesuffix(".")
    if len(name) > _LONGEST_NAME:
        raise ValueError("the name is too long")
    name = name.encode("idna").decode().lower()
    if not _NAME.fullmatch(name) or _NUMBER.fullmatch(name.rpartition(".")[2]):
        raise ValueError("it is neither a name nor an address")
    return name
