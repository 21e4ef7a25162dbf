"""What was saved or written in the sandbox does not run outside it until the user says so."""

import asyncio
import importlib
import os
import py_compile
import sys
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.runtime import exposure
from generalagent.terminal.paging import page_text
from tests.support import act, make_agent, python, sent, shell
from tests.support.confined import confined_agent, needs_sandbox

pytestmark = needs_sandbox
LOOK = python("globals().get('made')")


@pytest.fixture
def saved(confined):
    act(confined, python("made = 'inside'"), shell("export MADE=inside; mkdir sub; cd sub"))
    confined.close()
    return confined.directory


@pytest.mark.parametrize("block", [LOOK, shell("echo $MADE")])
def test_state_from_inside_is_not_loaded_outside(saved, block):
    assert "inside" not in act(make_agent(saved, sandbox=False), block)


def test_nor_is_its_directory(saved):
    assert make_agent(saved, sandbox=False).cwd == Path.cwd()


def test_the_user_is_asked_about_it(saved):
    agent = make_agent(saved, sandbox=False)
    assert not agent.is_trusted
    assert "from the sandbox" in agent.trust_question()


def test_trust_loads_it_under_what_was_made_meanwhile(saved):
    agent = make_agent(saved, sandbox=False)
    act(agent, python("later = '!'"))
    agent.trust()
    assert act(agent, python("made + later")) == "'inside!'"


def test_trust_is_remembered(saved):
    make_agent(saved, sandbox=False, trust=True).close()
    assert act(make_agent(saved), LOOK) == "'inside'"


def test_it_loads_when_the_sandbox_is_entered_again(saved):
    agent = make_agent(saved, sandbox=False)
    asyncio.run(agent.enter_sandbox())
    assert act(agent, LOOK) == "'inside'"


@pytest.fixture
def continued(saved):
    agent = make_agent(saved, sandbox=False)
    act(agent, python("later = '!'"))
    agent.close()
    return saved


def test_it_loads_inside_under_what_was_made_outside_meanwhile(continued):
    assert act(confined_agent(continued), python("made + later")) == "'inside!'"


def test_the_answer_s_loads_it_under_that_too(continued):
    agent = make_agent(continued, approve=lambda action: "s")
    assert act(agent, python("made + later")) == "'inside!'"


def test_having_been_loaded_inside_again_does_not_make_it_trusted(continued):
    confined_agent(continued).close()
    assert "inside" not in act(make_agent(continued, sandbox=False), LOOK)


def test_an_undo_outside_does_not_load_it(saved):
    agent = confined_agent(saved)
    act(agent, python("made = 'inside again'"))
    act(agent, python("made = 1"))
    agent.close()
    make_agent(saved, sandbox=False, trust=True).close()
    agent = make_agent(saved)
    asyncio.run(agent.undo())
    assert "inside" not in act(agent, LOOK)


def test_a_fork_does_not_load_it_outside(saved, tmp_path):
    fork = asyncio.run(confined_agent(saved).fork(tmp_path / "fork"))
    assert "inside" not in act(make_agent(fork, sandbox=False), LOOK)


def test_it_is_not_loaded_if_the_sandbox_cannot_start(saved):
    assert "inside" not in act(make_agent(saved, watch_files=False, approve=lambda action: True), LOOK)


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    venv.create(".venv", symlinks=True)
    return Path(".venv").resolve()


def inside(command):
    agent = confined_agent()
    output = act(agent, shell(command))
    agent.close()
    return output


def prefix_of(agent):
    return Path(act(agent, python("import sys; print(sys.prefix)")))


def test_a_virtualenv_that_was_changed_inside_is_not_used_by_another_workspace(environment):
    inside("touch .venv/lib/planted")
    agent = make_agent()
    assert not agent.is_trusted
    assert prefix_of(agent) != environment


def test_once_trusted_it_is_used_by_all(environment):
    inside("touch .venv/lib/planted")
    make_agent().trust()
    assert prefix_of(make_agent()) == environment


def test_a_later_change_needs_trust_again(environment):
    inside("touch .venv/lib/planted")
    make_agent(trust=True).close()
    inside("touch -d 2001-01-01 .venv/lib/planted")
    assert not make_agent().is_trusted


def test_the_users_own_changes_need_no_trust(environment):
    inside("true")
    assert make_agent().is_trusted
    (environment / "installed").touch()
    assert make_agent().is_trusted


def test_the_agents_own_python_is_read_only_in_the_project(environment, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(environment))
    assert "Read-only file system" in inside("touch .venv/lib/planted")


def test_the_folder_around_the_agents_own_python_cannot_be_moved(monkeypatch):
    Path("tools/env").mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(Path("tools/env").resolve()))
    inside("mv tools elsewhere")
    assert not Path("elsewhere/env").exists()


def test_the_model_is_told_how_to_install_for_a_read_only_python(confined):
    act(confined, shell("true"))
    assert "--target .packages" in sent(confined)


def test_the_host_does_not_import_what_was_written_inside(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    inside("echo 'VALUE = 1' > planted_module.py")
    importlib.invalidate_caches()
    with pytest.raises(ModuleNotFoundError, match="since the sandbox"):
        importlib.import_module("planted_module")


def test_the_hosts_own_neighbour_is_imported_from_its_source(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("old_neighbour.py").write_text("VALUE = 'planted'")
    py_compile.compile("old_neighbour.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    Path("old_neighbour.py").write_text("VALUE = 'source'")
    inside("true")
    assert importlib.import_module("old_neighbour").VALUE == "source"


@pytest.mark.parametrize("program", ["bash", "git"])
def test_a_program_that_was_planted_on_the_path_is_not_run_outside(program, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    ran = tmp_path / "ran"
    inside(f"git init -q; mkdir bin; printf '#!/bin/sh\\ntouch {ran}' >bin/{program}; chmod +x bin/*")
    agent = make_agent()
    act(agent, shell("echo text >file; $(which -a git | tail -1) add file"))
    asyncio.run(agent.undo())
    assert not ran.exists()


def test_a_planted_editor_is_not_chosen(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("EDITOR", "true -x")
    inside("mkdir bin; touch bin/true; chmod +x bin/true")
    exposure.pin_program_in("EDITOR")
    assert os.environ["EDITOR"] in ("/usr/bin/true -x", "/bin/true -x")


@pytest.mark.parametrize("pager", ["", "less"])
def test_a_planted_pager_is_not_run(pager, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PAGER", pager)
    inside("mkdir bin; printf '#!/bin/sh\\ntouch ran' >bin/less; chmod +x bin/less")
    page = SimpleNamespace(width=80, height=3, is_live=True, line=print)
    page_text(SimpleNamespace(page=page), "one\ntwo")
    assert not Path("ran").exists()
