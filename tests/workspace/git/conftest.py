import pytest

from tests.support.repository import make_repo


@pytest.fixture
def repo(project):
    return make_repo(project)


@pytest.fixture(params=["packed", "sha256", "split", "linked", "reftable", "linked reftable"])
def any_repo(project, request):
    return make_repo(project, request.param)
