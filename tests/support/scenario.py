"""Plays a slow scenario once, so that several tests can each assert one fact about it."""

from types import SimpleNamespace

import pytest

from tests.support import KEY
from tests.support.server import ModelServer


def scenario(play):
    """Make a module's fixture of `play(seen, server, project)`, which notes what happens as attributes of `seen`.

    It is isolated as a test is, and the model's default reply is "Fine.". Give the module an `xdist_group`.
    """

    @pytest.fixture(scope="module", name=play.__name__)
    def played(isolated, closed_port, tmp_path_factory):
        folder = tmp_path_factory.mktemp(play.__name__)
        with isolated(folder) as project, ModelServer() as server, pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENAI_API_BASE", server.url)
            patch.setenv("OPENAI_API_KEY", KEY)
            server.default = "Fine."
            seen = SimpleNamespace(server=server, project=project, closed_port=closed_port)
            play(seen, server, project)
        return seen

    return played


def last_message(server):
    return server.requests[-1]["messages"][-1]["content"]
