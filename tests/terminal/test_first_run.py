"""The questions about settings that come before a chat or a one-shot."""

import re
import stat

import pytest

from generalagent.settings import config_file
from tests.support import KEY, command
from tests.support.protocols import Refusal
from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-first-run")


def describe_endpoint(chat, url, key):
    chat.wait(r"URL:\Z").keys(f"{url}\r")
    chat.wait(r"needs none:\Z").keys(f"{key}\r")
    chat.wait(r"name:\Z").keys("small\r")


@scenario
def first_run(seen, server, project):
    server.say(Refusal(401, "bad key"), "OK", "Hello.")
    seen.config = config_file()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OPENAI_API_BASE")
        patch.delenv("OPENAI_API_KEY")
        with Terminal() as chat:
            describe_endpoint(chat, server.url, "wrong")
            chat.wait("did not work")
            seen.saved_the_wrong_key = seen.config.exists()
            describe_endpoint(chat, server.url, KEY)
            seen.reply = chat.wait("It works").reply_to("hi")
            seen.raw = chat.raw
        seen.settings = command("config", "--context-tokens", 9).stdout


def test_settings_that_do_not_work_are_not_saved(first_run):
    assert not first_run.saved_the_wrong_key


def test_the_chat_follows_the_guide(first_run):
    assert "Hello." in first_run.reply


def test_the_chat_uses_the_answers(first_run):
    assert first_run.server.requests[-1]["model"] == "small"


def test_the_key_is_not_echoed(first_run):
    assert KEY not in first_run.raw


def test_only_the_user_can_read_the_config(first_run):
    assert stat.S_IMODE(first_run.config.stat().st_mode) == 0o600


def test_config_says_which_file_a_setting_came_from(first_run):
    assert re.search(rf"OPENAI_API_KEY +\*+\S*  \({first_run.config}\)", first_run.settings)


def test_config_says_that_a_setting_came_from_a_flag(first_run):
    assert "9  (flag)" in first_run.settings


def test_config_masks_the_key(first_run):
    assert KEY not in first_run.settings


def model_after_answering(server, answer):
    with Terminal("hi") as terminal:
        terminal.wait(r"OPENAI_API_MODEL='theirs'(?s:.*)\[y/N\]").keys(f"{answer}\r").status()
    return server.requests[-1]["model"]


@scenario
def local_env(seen, server, project):
    (project / ".env").write_text("OPENAI_API_MODEL=theirs\n")
    seen.model_if_declined = model_after_answering(server, "")
    seen.model_if_accepted = model_after_answering(server, "y")
    seen.later = command("hi")
    seen.model_later = server.requests[-1]["model"]
    (project / ".env").write_text("OPENAI_API_MODEL=changed\n")
    seen.changed = command("hi")


def test_a_local_env_file_is_not_used_without_a_yes(local_env):
    assert local_env.model_if_declined.startswith("gpt")


def test_a_local_env_file_is_used_once_accepted(local_env):
    assert local_env.model_if_accepted == "theirs"


def test_an_accepted_env_file_goes_on_being_used(local_env):
    assert local_env.model_later == "theirs"


def test_an_accepted_env_file_is_not_mentioned_again(local_env):
    assert local_env.later.stderr == "Fine.\n"


def test_an_env_file_that_has_changed_is_ignored_again(local_env):
    assert "--env-file" in local_env.changed.stderr
