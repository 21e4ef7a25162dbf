"""A write to a hard-linked file that fails half way."""

import os
import resource
import subprocess

import pytest

from generalagent.common import access
from tests.support import act, make_agent

LIMIT = 10_000
BLOCK = "```file write a.txt\n" + "new line\n" * 2000 + "```"


@pytest.fixture
def size_limit(monkeypatch):
    """A real limit on the size of files, for the processes that start from now on."""
    start = subprocess.Popen

    def limited(*arguments, **options):
        return start(*arguments, **options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT,) * 2))

    return lambda: monkeypatch.setattr(subprocess, "Popen", limited)


@pytest.fixture
def unwatched(project):
    agent = make_agent(watch_files=False)
    (project / "a.txt").write_text("old\n")
    os.link(project / "a.txt", project / "twin.txt")
    yield agent
    agent.close()


@pytest.mark.parametrize("old", ["old\n", "old\n" * LIMIT], ids=["shorter", "longer"])
def test_the_file_is_untouched_and_still_linked(unwatched, project, size_limit, old):
    (project / "a.txt").write_text(old)
    size_limit()
    assert "Cannot write a.txt: File too large.\nThe file is untouched." in act(unwatched, BLOCK)
    assert (project / "a.txt").read_text() == old
    assert (project / "a.txt").samefile(project / "twin.txt")


def test_a_file_that_was_not_put_back_is_not_called_untouched(unwatched, monkeypatch):
    def die_half_way(path, content):
        path.write_bytes(content[:10])
        raise ChildProcessError("ended early")

    monkeypatch.setattr(access, "overwrite", die_half_way)
    assert "Cannot write a.txt: ended early.\nThe file may be partly written." in act(unwatched, BLOCK)
