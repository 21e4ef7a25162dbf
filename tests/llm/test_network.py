"""Every provider, embeddings, MCP and the web tools, through a SOCKS proxy and with an authority of the user's own."""

import asyncio
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from generalagent.errors import AgentError, ModelError, SettingsError, TransientError
from generalagent.llm import Request, ollama_server
from generalagent.messages import Message
from generalagent.tools import scrape_web
from generalagent.tools.mcp import McpServers
from tests.llm.providers import PROVIDERS, chunks_of
from tests.support.server import ModelServer, Refusal

HELLO = Request("", [Message("user", "go")])


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)


class SocksHandler(socketserver.BaseRequestHandler):
    """Speaks enough SOCKS5 to join a client to a port on loopback."""

    def handle(self):
        client = self.request
        client.recv(257)
        client.sendall(b"\x05\x00")
        port = int.from_bytes(client.recv(262)[-2:])
        self.server.ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as target, suppress(OSError):
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            other = {client: target, target: client}
            while True:
                source = select.select(list(other), [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                other[source].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SocksHandler) as running:
        running.daemon_threads = True
        running.ports = []
        running.address = f"127.0.0.1:{running.server_address[1]}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_request_goes_through_a_socks_proxy(server, model, proxy, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}/")
    server.default = "ok"
    chunks_of(model(), HELLO)
    assert proxy.ports == [server.server_port]


@pytest.mark.parametrize("provider", ["chat", "azure", "ollama"])
def test_embeddings_go_through_it(server, proxy, monkeypatch, provider):
    monkeypatch.setenv("all_proxy", f"socks://{proxy.address}")
    server.pages["/api/embed"] = (200, {"embeddings": [[1.0, 0.0]]})
    asyncio.run(PROVIDERS[provider](server).embed(["plum"], "e"))
    assert proxy.ports == [server.server_port]


def test_a_host_in_no_proxy_is_reached_directly(server, model, closed_port, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://{closed_port}")
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.0/8")
    server.default = "ok"
    assert "ok" in chunks_of(model(), HELLO)


def test_a_proxy_that_is_down_is_named_without_its_login(server, model, closed_port, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://ann:hunter2@{closed_port}")
    with pytest.raises(TransientError, match=f"through the proxy socks5://{closed_port}"):
        chunks_of(model(), HELLO)


@pytest.mark.parametrize("url", ["socks4://127.0.0.1:1", "socks5://127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named(server, monkeypatch, url):
    monkeypatch.setenv("ALL_PROXY", url)
    with pytest.raises(SettingsError, match="ALL_PROXY"):
        chunks_of(PROVIDERS["chat"](server), HELLO)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authority")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem"
    name = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl req -x509 {key} {name} -out cert.pem".split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


@pytest.fixture
def tls_server(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    with ModelServer(context) as running:
        running.default = "ok"
        yield running


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_the_users_authority_is_trusted(tls_server, provider, certificate, monkeypatch, variable):
    monkeypatch.setenv(variable, str(certificate))
    assert "ok" in chunks_of(PROVIDERS[provider](tls_server), HELLO)


def test_questions_to_ollama_trust_it_too(tls_server, certificate, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    tls_server.pages["/api/tags"] = (200, {"models": [{"name": "m"}]})
    assert ollama_server.chat_models(tls_server.root) == ["m"]


def test_an_unknown_authority_is_refused_with_the_setting_to_change(tls_server, provider):
    with pytest.raises(ModelError, match=r"not trusted.*REQUESTS_CA_BUNDLE"):
        chunks_of(PROVIDERS[provider](tls_server), HELLO)


def test_a_plain_endpoint_that_redirects_to_a_secure_one_is_trusted(server, tls_server, certificate, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    server.say(Refusal(307, "", {"Location": f"{tls_server.url}/chat/completions"}))
    assert "ok" in chunks_of(PROVIDERS["chat"](server), HELLO)


def test_a_redirect_to_an_unknown_authority_is_refused(server, tls_server):
    server.say(Refusal(307, "", {"Location": f"{tls_server.url}/chat/completions"}))
    with pytest.raises(ModelError, match="not trusted"):
        chunks_of(PROVIDERS["chat"](server), HELLO)


def test_a_missing_bundle_is_named(tls_server, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "gone.pem")
    with pytest.raises(SettingsError, match="REQUESTS_CA_BUNDLE"):
        chunks_of(PROVIDERS["chat"](tls_server), HELLO)


def test_a_page_is_fetched_through_a_socks_proxy(server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks://{proxy.address}")
    server.pages["/a"] = (200, {"fruit": "plum"})
    scrape_web(f"{server.root}/a")
    assert proxy.ports == [server.server_port]


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_the_web_tools_trust_the_users_authority(tls_server, certificate, monkeypatch, variable):
    monkeypatch.setenv(variable, str(certificate))
    tls_server.pages["/a"] = (200, {"fruit": "plum"})
    assert "plum" in scrape_web(f"{tls_server.root}/a")


def test_the_web_tools_refuse_an_unknown_authority(tls_server):
    with pytest.raises(AgentError, match="certificate verify failed"):
        scrape_web(f"{tls_server.root}/a")


@pytest.mark.parametrize("kind", ["http", "sse"])
class TestAnMcpServer:
    def failure_at(self, server, kind):
        """The server speaks no MCP, so how it fails tells how far the client came."""
        server.pages["/mcp"] = (403, {})
        with pytest.raises(AgentError) as failure:
            McpServers({"mcpServers": {"a": {"url": f"{server.root}/mcp", "type": kind}}})
        return str(failure.value)

    def test_is_reached_through_a_socks_proxy(self, server, proxy, monkeypatch, kind):
        monkeypatch.setenv("ALL_PROXY", f"socks://{proxy.address}")
        self.failure_at(server, kind)
        assert set(proxy.ports) == {server.server_port}

    def test_is_refused_with_an_unknown_authority(self, tls_server, kind):
        assert "CERTIFICATE" in self.failure_at(tls_server, kind)

    def test_is_trusted_with_the_users_authority(self, tls_server, certificate, monkeypatch, kind):
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert "CERTIFICATE" not in self.failure_at(tls_server, kind)
