"""The sandbox's own package caches."""

import shutil
from pathlib import Path

import pytest

from generalagent.runtime.sandbox import caches
from generalagent.workspace.forgetting import forget
from tests.support import make_agent
from tests.support.confined import confined_agent, needs_sandbox, run_inside

pytestmark = needs_sandbox
FILL = "mkdir -p $PIP_CACHE_DIR && echo plum > $PIP_CACHE_DIR/a && echo $PIP_CACHE_DIR/a"


def filled(workspace):
    agent = confined_agent(workspace)
    path = Path(run_inside(agent, FILL).output.strip())
    assert path.read_text() == "plum\n"
    agent.close()
    return path


def test_they_last_with_the_workspace(tmp_path):
    filled(tmp_path / "workspace")
    agent = confined_agent(tmp_path / "workspace")
    output = run_inside(agent, "cat $PIP_CACHE_DIR/a").output
    agent.close()
    assert output.strip() == "plum"


def test_forget_removes_them(tmp_path):
    path = filled(tmp_path / "workspace")
    forget(tmp_path / "workspace")
    assert not path.exists()


def test_none_lasts_without_a_workspace():
    assert not filled(None).exists()


def test_the_hosts_own_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CACHE_DIR", str(tmp_path / "home/pip"))
    filled(tmp_path / "workspace")
    assert not (tmp_path / "home/pip").exists()


@pytest.mark.parametrize(("limit", "is_kept"), [(3, False), (100_000, True)])
def test_they_are_kept_up_to_the_limit(tmp_path, monkeypatch, limit, is_kept):
    monkeypatch.setattr(caches, "LIMIT", limit)
    assert filled(tmp_path / "workspace").exists() is is_kept


def test_links_in_them_do_not_keep_a_colleague_from_opening_the_workspace(tmp_path, monkeypatch):
    filled(tmp_path / "workspace").with_name("link").symlink_to("a")
    shutil.copytree(tmp_path / "workspace", tmp_path / "copy", symlinks=True)
    monkeypatch.setenv("HOME", str(tmp_path / "colleague"))
    agent = make_agent(tmp_path / "copy")
    agent.close()
    assert not agent.is_trusted


def test_matplotlib_finds_a_folder_that_it_can_write(confined):
    assert run_inside(confined, 'mkdir -p "$MPLCONFIGDIR"').status == "done"
