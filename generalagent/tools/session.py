"""Sends the web tools' requests through the same proxy, and with the same trust, as a provider's."""

from typing import Any

import requests
from requests.adapters import HTTPAdapter

from generalagent.common import network
from generalagent.errors import ActionError, SettingsError


class OpenSession(requests.Session):
    """For use with no sandbox."""

    def __init__(self) -> None:
        super().__init__()
        self.mount("http://", _Adapter())
        self.mount("https://", _Adapter())


class _Adapter(HTTPAdapter):
    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> requests.Response:
        """Each redirect comes here too, and may need another proxy."""
        try:
            proxy = network.proxy_for(request.url or "")
            # As in the providers' clients, a SOCKS proxy looks up the host's name.
            options["proxies"] = {"all": proxy.replace("socks5://", "socks5h://", 1)} if proxy else {}
            options["verify"] = True
            return super().send(request, *arguments, **options)
        except SettingsError as error:
            raise ActionError(str(error)) from error

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        place, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        if place["scheme"] != "https":
            return place, pool
        return place, {**pool, "ssl_context": network.authorities()}
