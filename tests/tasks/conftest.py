import pytest

from tests.support.project import copy_shop


@pytest.fixture
def shop(project):
    copy_shop()
    return project
