import pytest

from tests.support import eventually, python, shell
from tests.support.skills import write_skill

WRITE = "```file write a.txt\nplum\n```"


@pytest.fixture
def written(thread, model):
    model.say(WRITE)
    return thread.send(answers=["allow"])


@pytest.fixture
def skill(project):
    folder = project / ".agents/skills/greet"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: greet\ndescription: Greets.\n---\nBow to $ARGUMENTS.\n")


def test_a_new_session_is_offered_the_commands(thread):
    assert {"undo", "redo", "diff", "plan", "compact", "vars", "skills"} <= set(eventually(lambda: thread.commands))


def test_undo_takes_back_a_file(written, project):
    assert "Undone" in written.send("/undo").said
    assert not (project / "a.txt").exists()


@pytest.mark.parametrize("command", ["/redo", "/restore a.txt"])
def test_what_was_undone_can_come_back(written, project, command):
    written.send("/undo").send(command)
    assert (project / "a.txt").read_text() == "plum\n"


def test_diff_shows_the_change(written):
    assert "+plum" in written.send("/diff").said


def test_undo_takes_back_a_variable(thread, model):
    model.say(python("fruit = 'plum'"))
    thread.send(answers=["allow"]).send("/undo")
    assert "no variables" in thread.send("/vars").said


def test_undo_asks_about_files_that_the_user_may_have_saved(thread, model, project):
    model.say(shell("touch a b; sleep 3.1"))
    thread.send(answers=["allow"])
    assert "not undone" in thread.send("/undo", answers=["cancel"]).said
    thread.send("/undo", answers=["each", "keep", "undo"])
    assert [path.name for path in project.iterdir()] == ["a"]


def test_plan_drafts_one_and_clears_it(thread, model):
    model.say("```plan\n- pick\n```")
    assert thread.send("/plan harvest").of_kind("plan")[-1]["entries"][0]["status"] == "pending"
    assert thread.send("/plan clear").of_kind("plan")[-1]["entries"] == []


def test_run_asks_about_the_example(thread, model, project):
    model.say("```shell\ntouch ran\n```")
    thread.send().send("/run", answers=["allow"])
    assert (project / "ran").exists()


def test_read_indexes_a_file(thread, project):
    (project / "a.txt").write_text("Plums ripen in August.")
    assert thread.send("/read a.txt").calls[0]["status"] == "completed"


def test_model_changes_the_model(thread, model):
    thread.send("/model gpt-4o-mini").send()
    assert model.requests[-1]["model"] == "gpt-4o-mini"


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("/undo all", "takes a number"),
        ("/undo 0", "takes a number"),
        pytest.param("/undo " + "9" * 5000, "takes a number", id="huge"),
        ("/unod", "There is no command /unod"),
        ("/compact", "Nothing was summarised"),
        ("/tokens", "Context: about"),
        ("/skills", "There are no skills"),
        ("/trust", "Nothing here waits"),
    ],
)
def test_a_command_is_answered_with_no_model(thread, model, command, answer):
    assert answer in thread.send(command).said
    assert model.requests == []


def test_a_projects_skill_waits_for_trust(skill, thread, model):
    assert "/trust" in thread.send("/greet Ada").said
    assert model.requests == []
    assert "greet" not in thread.commands


def test_an_accepted_skill_is_a_command(skill, thread, model):
    assert "greet" in thread.send("/trust", answers=["allow"]).commands
    thread.send("/greet Ada")
    assert "Bow to Ada." in model.last


def test_a_turn_says_once_how_to_accept_a_skill_here(skill, thread):
    (line,) = [line for line in thread.send().said.splitlines() if "greet" in line]
    assert "/trust" in line


def test_a_skill_for_the_model_alone_is_not_listed_as_a_command(thread, project):
    write_skill(project, front="description: Makes jam.\nuser-invocable: false")
    thread.send("/trust", answers=["allow"])
    assert thread.send("/skills").said.startswith("jam: ")
