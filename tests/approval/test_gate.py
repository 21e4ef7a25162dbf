"""Who is asked before an action runs, and what each answer does."""

import pytest

from generalagent.approval import Decision
from generalagent.utils import confirm_to_run
from tests.support import act, make_agent, python, sent, shell, turn
from tests.support.echo import ECHO, Echo, with_echo


class TestARefusal:
    @pytest.fixture
    def refused(self):
        agent = make_agent(approve=lambda action: "use a dry run")
        turn(agent, shell("touch x"), "Very well.")
        return agent

    def test_runs_nothing(self, refused, project):
        assert not (project / "x").exists()

    def test_goes_back_to_the_model_with_its_reason(self, refused):
        assert "declined, so it did not run. They said: use a dry run" in sent(refused)

    def test_is_not_among_the_used_tools(self, refused):
        assert turn(refused, shell("touch x"), "Very well.").used_tools == []


def test_an_async_approver_sees_the_code():
    seen = []

    async def approve(action):
        seen.append((action.name, action.preview, action.language))
        return True

    act(make_agent(approve=approve), python("print(1)"))
    assert seen == [("python", "print(1)", "python")]


class TestAnEdit:
    @pytest.fixture
    def editing(self):
        return make_agent(approve=lambda action: Decision(True, edited=python("print(2)")))

    def test_runs_in_place_of_the_block(self, editing):
        assert act(editing, python("print(1)")) == "2"

    def test_is_told_to_the_model(self, editing):
        act(editing, python("print(1)"))
        assert "edited" in sent(editing)


def test_always_covers_one_interpreter():
    asked = []
    agent = make_agent(approve=lambda action: asked.append(action.name) or "a")
    act(agent, shell("true"), shell("true"), python("1"))
    assert asked == ["shell", "python"]


def test_auto_run_in_the_environment_spares_the_question(monkeypatch):
    monkeypatch.setenv("AUTO_RUN", "y")
    assert turn(with_echo(auto_run=None), ECHO, "ok").used_tools


def test_auto_run_in_the_environment_does_not_overrule_an_approver(monkeypatch):
    monkeypatch.setenv("AUTO_RUN", "y")
    assert not turn(with_echo(auto_run=None, approve=lambda action: False), ECHO, "ok").used_tools


@pytest.mark.parametrize(("needs_approval", "answer"), [(True, True), (False, True), (False, False)])
def test_confirm_to_run_asks_once(needs_approval, answer):
    asked = []
    interpreter = Echo(lambda text: (f"{confirm_to_run()} {confirm_to_run()}", False))
    interpreter.needs_approval = needs_approval
    agent = make_agent(output_interpreters=[interpreter], approve=lambda action: asked.append(action) or answer)
    assert (act(agent, ECHO), len(asked)) == (f"{answer} {answer}", 1)
