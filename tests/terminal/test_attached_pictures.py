import base64
import json

import pytest

from generalagent.errors import AgentError
from generalagent.frontend.attachments import attached_to
from tests.support import command
from tests.support.pictures_made import PNG

ENCODED = base64.b64encode(PNG).decode()


@pytest.fixture(autouse=True)
def shot(project):
    (project / "shot.png").write_bytes(PNG)


def test_a_one_shot_sends_it(server):
    server.say("Red.")
    command("What is in @shot.png?", check=True)
    assert ENCODED in json.dumps(server.requests[-1])


def test_the_chat_sends_it(chat, server):
    chat.reply_to("What is in @shot.png please")
    assert ENCODED in json.dumps(server.requests[-1])


def test_one_that_is_named_twice_goes_once(project):
    assert len(attached_to("@shot.png @shot.png", "", project, print).pictures) == 1


def test_a_bad_one_is_refused_by_name(project):
    (project / "bad.png").write_text("junk")
    with pytest.raises(AgentError, match=r"bad\.png is not a picture"):
        attached_to("@bad.png", "", project, print)


def test_too_many_are_refused(project):
    for number in range(21):
        (project / f"{number}.png").write_bytes(PNG)
    with pytest.raises(AgentError, match="20 pictures"):
        attached_to(" ".join(f"@{number}.png" for number in range(21)), "", project, print)
