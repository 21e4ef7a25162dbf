"""Skills in the chat, and in a one-shot."""

from tests.support import command
from tests.support.scenario import scenario
from tests.support.skills import home_skill, write_skill
from tests.support.terminal import Terminal


@scenario
def visit(seen, server, project):
    server.default = "Fine."
    write_skill(project, text="Boil $ARGUMENTS.", front="description: Makes jam.\nargument-hint: [fruit]")
    home_skill("undo", text="Unboil it.")
    home_skill("bad").write_text("nothing")
    with Terminal(columns=200) as chat:
        seen.question = chat.wait(r"\[y/N\]").text
        seen.start = chat.keys("y\r").ready().text
        seen.help = chat.reply_to("/help")
        chat.reply_to("/jam pears")
        seen.sent = server.last
        seen.typo = chat.reply_to("/jamm")
        seen.clash = chat.reply_to("/undo")
        chat.reply_to("/skill:undo")
        seen.sent_by_long_name = server.last
        write_skill(project, text="Changed.")
        chat.say("/jam").wait(r"(?s)Fine.*unchanged\? \[y/N\]\Z").keys("y\r").ready()
        seen.sent_after_change = server.last
        seen.skills = chat.reply_to("/skills")
        seen.completion = chat.keys("/ja").wait(r"> /ja\n.*/jam .*").text


def test_the_question_shows_the_skill(visit):
    assert "jam (.agents/skills/jam)\n    Makes jam." in visit.question


def test_a_broken_skill_is_named_at_the_start(visit):
    assert "Skipped the skill" in visit.start


def test_a_clash_is_said_once(visit):
    assert visit.completion.count("/undo is a built-in command. To send the skill, type /skill:undo") == 1


def test_help_lists_a_skill(visit):
    assert "/jam [fruit] Makes jam." in visit.help


def test_a_skill_is_sent(visit):
    assert "Boil pears." in visit.sent


def test_a_mistyped_skill_gets_a_hint(visit):
    assert "Did you mean /jam?" in visit.typo


def test_the_built_in_command_wins(visit):
    assert "Fine." not in visit.clash


def test_the_long_name_sends_the_skill(visit):
    assert "Unboil it." in visit.sent_by_long_name


def test_a_changed_skill_is_sent_after_another_yes(visit):
    assert "Changed." in visit.sent_after_change


def test_skills_shows_where_each_is(visit):
    assert "~/.agents/skills/undo/SKILL.md" in visit.skills


def test_a_skill_is_completed(visit):
    assert "Makes jam." in visit.completion.rpartition("> /ja")[2]


def test_with_nobody_to_ask_a_one_shot_names_what_is_left_out(server, project):
    write_skill(project)
    server.say("Fine.")
    assert "not accepted: jam" in command("hello").stderr


def test_a_one_shot_fails_on_an_unaccepted_skill(server, project):
    write_skill(project)
    done = command("/jam")
    assert done.returncode == 1
    assert "--trust" in done.stderr


def test_a_one_shot_sends_a_trusted_skill(server, project):
    write_skill(project, text="Boil $ARGUMENTS.")
    server.say("Fine.")
    command("--trust", "/jam red plums")
    assert "Boil red plums." in server.last
