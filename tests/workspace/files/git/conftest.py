import shutil

import pytest

from tests.support.repository import Repo, make_repo


@pytest.fixture
def repo(project, tmp_path_factory):
    """A copy of one that is made once."""
    original = tmp_path_factory.getbasetemp() / "repository"
    if not original.exists():
        make_repo(original).sh("rm -rf .git/hooks/*.sample")
    shutil.copytree(original, project, dirs_exist_ok=True)
    copy = Repo(project)
    copy.sh("git update-index --refresh")
    return copy


@pytest.fixture(params=["packed", "sha256", "split", "linked", "reftable", "linked reftable"])
def any_repo(project, request):
    return make_repo(project, request.param)
