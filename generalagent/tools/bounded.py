"""Keeps the web tools' requests to the hosts that the sandbox may reach."""

import time
from contextlib import suppress
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from generalagent.common.hosts import Host
from generalagent.errors import ActionError
from generalagent.runtime.sandbox.network import DeniedError, Network
from generalagent.runtime.sandbox.upstream import certificate_bundle


class BoundedSession(requests.Session):
    """Each request is checked, so each redirect is too."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.trust_env = False  # or it would send the passwords in ~/.netrc
        self.verify = certificate_bundle() or True
        self.adapter = _Adapter(network)
        self.mount("http://", self.adapter)
        self.mount("https://", self.adapter)


class _Adapter(HTTPAdapter):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self._network = network
        self._address: str | None = None  # where the request that is being sent must go
        self.seconds_waited = 0.0  # for the user

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> requests.Response:
        url = request.url or ""
        scheme = url.partition(":")[0].lower()
        host = Host.of_request(url)
        began = time.monotonic()
        try:
            route = self._network.route(host, scheme)
        except DeniedError as error:
            raise ActionError(str(error)) from None
        except OSError as error:
            raise requests.ConnectionError(error) from error
        self.seconds_waited += time.monotonic() - began
        request = request.copy()
        authority = str(host).removesuffix(":443" if scheme == "https" else ":80")
        request.url = f"{scheme}://{authority}{request.path_url}"  # no other parser's reading of it counts
        request.headers["Host"] = authority
        options["proxies"] = {scheme: route.upstream} if route.upstream else {}
        *others, last = route.addresses or (None,)
        for address in others:
            self._address = address
            with suppress(requests.ConnectionError):
                return super().send(request, *arguments, **options)
        self._address = last
        return super().send(request, *arguments, **options)

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        """Connect to the address that was checked, and expect the name's certificate there."""
        place, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        if self._address is None:
            return place, pool
        expected = {"server_hostname": place["host"]} if place["scheme"] == "https" else {}
        return {**place, "host": self._address}, {**pool, **expected}
