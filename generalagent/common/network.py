"""How to reach an endpoint from this machine: through which proxy, and trusting which certificates.

HTTP clients would read the environment themselves, but they fail on `socks://`, even for a host that needs
no proxy, and each has its own idea of REQUESTS_CA_BUNDLE.
"""

import os
import re
import ssl
from typing import Any
from urllib.parse import urlsplit

from generalagent.common.fileio import cause
from generalagent.errors import SettingsError

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def client_options(url: str, is_direct: bool = False) -> dict[str, Any]:
    """Give the keywords for a client of httpx or httpx2 that will talk to `url`."""
    is_plain = urlsplit(url).scheme == "http"
    context = _LateAuthorities(ssl.PROTOCOL_TLS_CLIENT) if is_plain else authorities()
    return {"trust_env": False, "proxy": None if is_direct else proxy_for(url), "verify": context}


def proxy_for(url: str) -> str | None:
    from urllib.request import getproxies

    if getproxies().keys() <= {"no"}:
        return None
    from requests.utils import get_environ_proxies, select_proxy

    proxy = select_proxy(url, get_environ_proxies(url))
    if not proxy:
        return None
    scheme, _, address = proxy.rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    usable = f"{scheme}://{address}"
    if not is_address(usable, _PROXY_SCHEMES):
        raise SettingsError(
            f"The proxy {without_login(usable)} cannot be used. Give ALL_PROXY, HTTPS_PROXY or HTTP_PROXY a URL that "
            "starts with http://, https:// or socks5://."
        )
    return usable


def is_address(url: str, schemes: tuple[str, ...] = ("http", "https")) -> bool:
    try:
        address = urlsplit(url)
        port = address.port
    except ValueError:
        return False
    return address.scheme in schemes and bool(address.hostname) and port != 0


def without_login(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def authorities() -> ssl.SSLContext:
    """Trust the system's authorities, or those of SSL_CERT_FILE, and also those of the user's bundle."""
    import httpx2

    variable = "SSL_CERT_FILE"
    try:
        context = httpx2.create_ssl_context()
        loaded = {"", os.environ.get(variable)}  # all three often name one file, which is slow to read
        for variable in _BUNDLE_VARIABLES:
            path = os.path.expanduser(os.environ.get(variable, ""))
            if path in loaded:
                continue
            loaded.add(path)
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
    except OSError as error:
        raise SettingsError(f"Cannot read the certificates that {variable} names: {cause(error)}.") from error
    return context


class _LateAuthorities(ssl.SSLContext):
    """For a plain endpoint, which needs them only if it redirects to a secure one."""

    def wrap_bio(self, *arguments: Any, **keywords: Any) -> ssl.SSLObject:
        return authorities().wrap_bio(*arguments, **keywords)

    def wrap_socket(self, *arguments: Any, **keywords: Any) -> ssl.SSLSocket:
        return authorities().wrap_socket(*arguments, **keywords)
