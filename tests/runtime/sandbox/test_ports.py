"""Servers that run inside, as the user and the blocks reach them."""

import re
import socket
from urllib.request import ProxyHandler, build_opener

import pytest

from generalagent.runtime.sandbox.ports import listening
from tests.support import eventually, sent, turn
from tests.support.confined import confined_agent, needs_sandbox, run_inside

pytestmark = needs_sandbox


@pytest.fixture
def port(project):
    (project / "page").write_text("plum")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def serve(agent, port):
    """Give the port at which the model is told that the user can open it."""
    run_inside(
        agent, f"python -m http.server {port} &> /dev/null & until curl -s localhost:{port}/page; do sleep 0.05; done"
    )
    return int(re.search(rf"port {port} at http://127.0.0.1:(\d+)", sent(agent))[1])


def page(port):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/page") as response:
        return response.read()


def test_a_server_is_forwarded_to_loopback_only(confined, port):
    assert serve(confined, port) == port
    assert page(port) == b"plum"
    assert listening("self")[port] == "127.0.0.1"
    with socket.socket() as other:
        other.bind(("127.0.0.2", port))  # this would fail if it had every address


def test_a_taken_port_gives_way_to_another(confined, port, site):
    run_inside(confined, f"python -m http.server {site.server_port} &> /dev/null &")
    eventually(lambda: site.server_port in listening(confined.session.sandbox.box.pid))
    assert page(serve(confined, site.server_port)) == b"plum"
    assert not site.seen


def test_the_models_port_is_never_taken(port, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", f"http://localhost:{port}/v1")
    agent = confined_agent()
    outside = serve(agent, port)
    agent.close()
    assert outside != port


@pytest.fixture
def late_server(confined, port, project):
    run_inside(confined, f"(until [ -e go ]; do sleep 0.02; done; python -m http.server {port}) &> /dev/null &")
    (project / "go").touch()
    eventually(lambda: port in listening("self"))
    assert page(port) == b"plum"


def test_the_user_is_told_of_a_server_that_listens_later(confined, port, late_server):
    assert f"http://127.0.0.1:{port}" in str(confined.take_notices())


def test_the_model_is_told_of_a_server_that_listens_later(confined, port, late_server):
    turn(confined, "Hello.")
    assert f"http://127.0.0.1:{port}" in sent(confined)


def test_it_ends_with_the_server(confined, port):
    serve(confined, port)
    run_inside(confined, "kill %1; wait")
    assert port not in listening("self")


def test_it_ends_with_the_agent(confined, port):
    serve(confined, port)
    confined.close()
    assert port not in listening("self")
