"""Which hosts are reached from inside. Every name here resolves by a fake, and every server is the test's own."""

import asyncio
import socket
from contextlib import ExitStack

import pytest

from generalagent.common.hosts import Host
from generalagent.errors import NobodyToAskError
from generalagent.runtime.sandbox import network
from generalagent.runtime.sandbox.gateway import PROXY_PORT
from generalagent.testing import tool_call
from generalagent.tools import scrape_web
from tests.support import act, eventually, python, sent, shell, turn
from tests.support.confined import User, confined_agent, needs_sandbox, run_inside
from tests.support.web import WebServer

pytestmark = needs_sandbox


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    names = []
    monkeypatch.setattr(network, "resolve", lambda host: names.append(host.name) or ["127.0.0.1"])
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return names


@pytest.fixture
def start(monkeypatch, site):
    site.pages["/"] = (200, "text/plain", b"plum")
    with ExitStack() as closing:

        def make(user=None, allow="", **options):
            monkeypatch.setenv("GENERALAGENT_ALLOW_HOSTS", allow)
            agent = confined_agent(**options | ({"approve": user} if user else {}))
            closing.callback(agent.close)
            return agent

        yield make


def raw(agent, data):
    """The proxy's answer to some bytes."""
    with agent.session.sandbox.box.new_socket() as connection:
        connection.connect(("127.0.0.1", PROXY_PORT))
        connection.sendall(data)
        return connection.recv(1000).decode()


@pytest.mark.parametrize("curl", ["curl -s", "curl -s --proxytunnel"])
def test_a_yes_lets_it_through(start, site, curl):
    assert run_inside(start(User()), f"{curl} {site.url}").output == "plum"


def test_simultaneous_and_later_requests_are_one_question(start, site):
    user = User(seconds=0.2)
    agent = start(user)
    run_inside(agent, f"for n in 1 2 3; do curl -s {site.url} & done; wait; curl -s {site.url}")
    assert user.asked == [f"127.0.0.1:{site.server_port}"]
    assert len(site.seen) == 4


def test_a_no_holds_for_its_turn(start, site):
    user = User(False)
    agent = start(user)
    turn(agent, shell(f"curl {site.url}"), shell(f"curl {site.url}/"), "Done.")
    assert len(user.asked) == 1
    run_inside(agent, f"curl {site.url}")
    assert len(user.asked) == 2
    assert not site.seen


def test_a_denial_names_the_host_and_looks_nothing_up(start, looked_up):
    assert "--allow-host secret.test." in run_inside(start(User(False)), "curl -s https://secret.test").output
    assert not looked_up


def test_auto_run_does_not_widen_it(start, site):
    run_inside(start(User(False), auto_run=True), f"curl {site.url}")
    assert not site.seen


def test_with_nobody_to_ask_the_block_is_denied_and_the_turn_goes_on(start, site):
    def absent(action):
        raise NobodyToAskError("Nobody is there.")

    result = turn(start(absent, auto_run=True), shell(f"curl -s {site.url}"), "Done.")
    assert result.text == "Done."
    assert f"--allow-host 127.0.0.1:{site.server_port}" in result.used_tools[0].output


def test_the_live_python_and_shell_carry_on_after_a_yes(start, site):
    agent = start(User())
    act(agent, python("numbers = (n for n in range(9)); next(numbers)"), shell("sleep 50 &"))
    run_inside(agent, f"curl {site.url}")
    assert act(agent, python("print(next(numbers))")) == "1"
    assert "Running" in run_inside(agent, "jobs").output


@pytest.fixture
def allowed_before(start, site, tmp_path):
    first = start(User(), workspace=tmp_path / "workspace")
    run_inside(first, f"curl {site.url}")
    first.close()
    return tmp_path / "workspace"


def test_the_workspace_remembers_a_yes(start, site, allowed_before):
    assert run_inside(start(workspace=allowed_before), f"curl -s {site.url}").output == "plum"


def test_a_yes_that_someone_else_signed_counts_for_nothing(start, site, allowed_before, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "colleague"))
    agent = start(User(False), workspace=allowed_before)
    assert "denied" in run_inside(agent, f"curl -s {site.url}").output


def test_waiting_for_the_user_is_not_counted(start, site):
    agent = start(User(seconds=1.5))
    assert act(agent, f"```shell run timeout=1\ncurl -s {site.url}\n```") == "plum"


def test_the_time_limit_goes_on_after_the_answer(start, site):
    result = turn(start(User()), f"```shell run timeout=1\ncurl -s {site.url}; sleep 50\n```", "Done.")
    assert result.used_tools[0].status == "timeout"


def test_a_late_yes_is_remembered_and_told(start, site):
    agent = start(User(seconds=1))
    run_inside(agent, f"curl -s -m 0.5 {site.url}")
    assert agent.permissions() == [f"reach 127.0.0.1:{site.server_port}"]
    assert "can be tried again" in sent(agent)


def test_an_interruption_drops_the_question(start, site):
    async def interrupt(action):
        agent.interrupt()
        await asyncio.sleep(100)

    agent = start(interrupt)
    assert turn(agent, shell(f"curl {site.url}"), "Done.").stop_reason == "interrupted"


def test_between_turns_only_allowed_hosts_work(start, site, project):
    agent = start(allow=site.url)
    job = f"until [ -e go ]; do sleep 0.02; done; curl -s http://other.test {site.url} > part; mv part got"
    run_inside(agent, f"({job}) &")
    (project / "go").touch()
    eventually((project / "got").exists)
    assert (project / "got").read_text().startswith("The sandbox denied a connection to other.test:80")
    assert (project / "got").read_text().endswith("plum")


def test_a_revoked_host_stops_working(start, site):
    agent = start(User(False), allow=site.url)
    agent.revoke(*agent.permissions())
    run_inside(agent, f"curl {site.url}")
    assert not site.seen


def test_a_name_is_resolved_once(start, site, looked_up):
    agent = start(allow=f"a.test,{site.url}")
    assert run_inside(agent, f"curl -s http://a.test:{site.server_port}").output == "plum"
    assert looked_up == ["a.test"]


@pytest.mark.parametrize(
    ("allowed", "address"),
    [
        *[("*.a.test", each) for each in ("127.0.0.1", "10.1.2.3", "::ffff:127.0.0.1", "64:ff9b::a00:1", "fd00::1")],
        *[("b.a.test", each) for each in ("169.254.1.1", "fe80::1", "127.0.0.1", "127.0.1.1", "::1", "0.0.0.0")],
    ],
)
def test_no_route_is_given_to_a_local_address(monkeypatch, allowed, address):
    monkeypatch.setattr(network, "resolve", lambda host: [address])
    with pytest.raises(network.DeniedError, match="local address"):
        network.Network(lambda: [allowed], None).route(Host("b.a.test", 80), "http")


@pytest.mark.parametrize(("allowed", "address"), [("b.a.test", "10.1.2.3"), ("*.a.test", "8.0.0.1")])
def test_a_route_is_given_to_a_public_address_and_to_a_private_one_by_name(monkeypatch, allowed, address):
    monkeypatch.setattr(network, "resolve", lambda host: [address])
    assert network.Network(lambda: [allowed], None).route(Host("b.a.test", 80), "http").addresses == (address,)


@pytest.mark.parametrize(("index", "companions"), network.COMPANIONS.items())
def test_an_index_brings_the_host_of_its_files(index, companions):
    assert network.Network(lambda: [index], None).allows(Host(companions[0], 443))


@pytest.mark.parametrize(
    "data",
    [
        b"CONNECT a\x1b[2J.test:443 HTTP/1.1\r\nHost: a\r\n\r\n",
        b"CONNECT *.a.test:443 HTTP/1.1\r\nHost: a\r\n\r\n",
        b"CONNECT a.test HTTP/1.1\r\nHost: a\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        b"GET http://a.test/ HTTP/1.1\r\nX: " + b"x" * 66_000,
    ],
    ids=range(5),
)
def test_a_hostile_request_is_refused(start, data):
    assert raw(start(allow="*.a.test,a.test"), data).startswith("HTTP/1.1 400")


def test_the_host_header_is_that_of_the_allowed_host(start, site):
    run_inside(start(allow=f"a.test,{site.url}"), f"curl -H 'Host: other.test' -d body a.test:{site.server_port}")
    assert site.seen[0].headers["Host"] == f"a.test:{site.server_port}"
    assert site.seen[0].body == b"body"


def test_localhost_gets_the_clients_host_header(start, site):
    run_inside(start(allow=site.url), f"curl -H 'Host: other.test' {site.url}")
    assert site.seen[0].headers["Host"] == "other.test"


@pytest.mark.parametrize("block", [shell("curl -s http://a.test/"), python("print(scrape_web('http://a.test/'))")])
def test_the_users_own_proxy_is_used(start, site, monkeypatch, block):
    monkeypatch.setenv("http_proxy", f"http://me:word@127.0.0.1:{site.server_port}")
    assert act(start(allow="a.test"), block) == "plum"
    assert site.seen[0].path == "http://a.test/"
    assert site.seen[0].headers["Proxy-Authorization"] == "Basic bWU6d29yZA=="


def test_a_tunnel_goes_through_the_users_own_proxy(start, site, monkeypatch):
    def tunnel(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        handler.server.tunnels = [handler.path]
        handler.handle_one_request()

    monkeypatch.setattr(site.RequestHandlerClass, "do_CONNECT", tunnel, raising=False)
    monkeypatch.setenv("https_proxy", site.url)
    assert run_inside(start(allow="a.test"), "curl -sp http://a.test/").output == "plum"
    assert site.tunnels == ["a.test:80"]


def test_the_users_certificates_can_be_read(start, monkeypatch, tmp_path):
    (tmp_path / "tmp/ca.pem").write_text("authority")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "tmp/ca.pem"))
    assert run_inside(start(), "cat $NODE_EXTRA_CA_CERTS").output == "authority"


def test_a_port_where_nothing_listens_is_a_failure_and_no_question(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert run_inside(start(), f"curl -s localhost:{unused.getsockname()[1]}").status == "failed"


def test_a_web_tool_asks_for_the_host(start, site, looked_up):
    user = User()
    agent = start(user, allow=site.url)
    assert act(agent, python(f"print(scrape_web('http://a.test:{site.server_port}'))")) == "plum"
    assert user.asked == [f"a.test:{site.server_port}"]
    assert looked_up == ["a.test"]


def test_a_web_tool_checks_each_redirect(start, site):
    with WebServer() as other:
        site.pages["/"] = (302, other.url, b"")
        output = act(start(User(False), allow=site.url), python(f"scrape_web('{site.url}')"))
        assert not other.seen
    assert f"--allow-host 127.0.0.1:{other.server_port}" in output


def test_a_native_call_asks_too(start, site):
    user = User(False)
    call = [tool_call("scrape_web", url=site.url)]
    turn(start(user, tools=[scrape_web]), call, "Done.")
    assert user.asked == [f"127.0.0.1:{site.server_port}"]


def test_a_read_block_keeps_to_the_bounds(start, site):
    turn(start(User(False)), f"```read\n{site.url}/\n```", "Done.")
    assert not site.seen


def test_a_web_tool_sends_no_stored_password(start, site, tmp_path):
    (tmp_path / "home/.netrc").write_text("machine 127.0.0.1 login me password word")
    act(start(allow=site.url), python(f"scrape_web('{site.url}')"))
    assert "Authorization" not in site.seen[0].headers
