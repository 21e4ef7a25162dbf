from contextlib import contextmanager
from functools import partial

import pytest

from tests.llm.providers import PROVIDERS
from tests.support import KEY
from tests.support.server import ModelServer


@pytest.fixture(scope="class", params=PROVIDERS)
def provider(request):
    """The name of each provider in turn."""
    return request.param


@pytest.fixture
def model(provider, server):
    """Makes a model of that provider, for the test's server."""
    return partial(PROVIDERS[provider], server)


@pytest.fixture(scope="session")
def own_server(isolated, tmp_path_factory):
    """A context manager for a scenario that several tests share: a server, and an empty project to work in."""

    @contextmanager
    def serve():
        with (
            isolated(tmp_path_factory.mktemp("scenario")),
            ModelServer() as server,
            pytest.MonkeyPatch.context() as patch,
        ):
            patch.setenv("OPENAI_API_BASE", server.url)
            patch.setenv("OPENAI_API_KEY", KEY)
            yield server

    return serve
