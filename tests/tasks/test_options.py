from pathlib import Path

import pytest

from generalagent.tasks.errors import ProjectError
from generalagent.tasks.options import ProjectOptions


def options_from(text):
    Path("generalagent.toml").write_text(text)
    return ProjectOptions.read(Path.cwd())


def test_the_smallest_values_are_taken():
    assert options_from("timeout = 0.01\nrepairs = 0\nexamples = 0") == ProjectOptions(0.01, 0, 0)


@pytest.mark.parametrize("text", ["timeout = 0", "timeout = nan", "repairs = -1", "repairs = 1.5", "examples = true"])
def test_a_bad_value_is_refused(text):
    with pytest.raises(ProjectError, match="must be a positive number"):
        options_from(text)


def test_an_unknown_setting_is_refused():
    with pytest.raises(ProjectError, match="no setting colour"):
        options_from("colour = 1")
