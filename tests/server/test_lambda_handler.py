"""The handler's limits, with no emulator: on time, and on the size of a reply."""

import asyncio
import json
import os
import random
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from generalagent.server.aws_lambda.handler import Handler
from generalagent.server.aws_lambda.replies import LARGEST_REPLY, HeldReply, fitted
from generalagent.server.aws_lambda.scratch import Scratch
from tests.support.aws_lambda import url_event
from tests.support.project import EVENTS, TOKEN, events_in, write_task

PROGRESS = 'event: progress\ndata: {"text": "' + "x" * 1000 + '"}\n\n'


@pytest.fixture(autouse=True)
def own_environment():
    """A handler moves HOME and TMPDIR for its whole process."""
    with mock.patch.dict(os.environ, GENERALAGENT_TOKEN=TOKEN):
        yield


@pytest.fixture
def handler(shop):
    made = Handler(shop, auto_run=False)
    loop = asyncio.get_event_loop()
    yield made
    loop.close()
    asyncio.set_event_loop(None)


def with_seconds_left(seconds):
    return SimpleNamespace(get_remaining_time_in_millis=lambda: seconds * 1000)


@pytest.mark.parametrize("headers", [{}, EVENTS], ids=["whole", "streamed"])
class TestACallThatWouldPassLambdasLimit:
    @pytest.fixture
    def reply(self, handler, headers):
        write_task("slow", "import time\ndef run():\n    time.sleep(600)")
        return handler(url_event("POST", "/run_task/slow", headers=headers), with_seconds_left(0.6))

    def test_gets_504(self, reply):
        assert reply["statusCode"] == 504

    def test_is_logged(self, capsys, reply):
        assert json.loads(capsys.readouterr().out)["status"] == "interrupted"


def test_a_stopped_chat_has_cleared_up_before_lambda_freezes_it(handler, monkeypatch):
    cleared = []

    async def slow_to_end(*arguments):
        try:
            await asyncio.sleep(600)
        finally:
            await asyncio.sleep(0.05)
            cleared.append(True)

    monkeypatch.setattr("generalagent.server.service.Service.complete", slow_to_end)
    body = json.dumps({"messages": [{"role": "user", "content": "Hello"}], "stream": True})
    handler(url_event("POST", "/v1/chat/completions", body), with_seconds_left(0.6))
    assert cleared == [True]


def test_the_folder_of_a_handler_that_still_runs_is_kept():
    Scratch()
    home = Path.home()
    with mock.patch("tempfile.tempdir", str(home.parents[1])):
        Scratch()
    assert home.parent.is_dir()


def reply_with(body):
    return {"statusCode": 200, "headers": {"content-length": str(len(body))}, "body": body, "isBase64Encoded": False}


def stream_of(result, progress=""):
    return f"{progress}event: result\ndata: {json.dumps(result)}\n\ndata: [DONE]\n\n"


def text_file(name, text):
    return {"name": name, "size": len(text.encode()), "text": text}


class TestAReplyThatIsTooLarge:
    def test_loses_its_progress_first(self):
        result = {"result": 1, "files": [text_file("a", "a" * 5_000_000)]}
        body = fitted(reply_with(stream_of(result, PROGRESS * 2000)))["body"]
        assert events_in(SimpleNamespace(text=body)) == [result]

    def test_says_that_progress_is_missing(self):
        assert fitted(reply_with(stream_of(1, PROGRESS * 7000)))["body"].startswith(": Progress was left out")

    @pytest.mark.parametrize("form", [json.dumps, stream_of])
    def test_then_loses_only_its_largest_file(self, form):
        small = text_file("small", "s" * 3_000_000)
        body = fitted(reply_with(form({"result": 1, "files": [small, text_file("large", "l" * 4_000_000)]})))["body"]
        lost = {"name": "large", "size": 4_000_000, "error": "It does not fit in the 6 MB that Lambda carries."}
        is_as_expected = body == form({"result": 1, "files": [small, lost]})
        assert is_as_expected

    def test_does_not_keep_its_old_length(self):
        assert "content-length" not in fitted(reply_with(stream_of(1, PROGRESS * 7000)))["headers"]

    def test_never_loses_part_of_a_result(self):
        result = {"result": {"files": [text_file("a", "a" * 7_000_000)]}}
        assert fitted(reply_with(json.dumps(result)))["statusCode"] == 500

    def test_is_measured_as_lambda_measures_it(self):
        assert fitted(reply_with(json.dumps({"result": '"' * 2_000_000})))["statusCode"] == 500

    @pytest.mark.parametrize("seed", range(5))
    def test_keeps_its_result_whatever_its_files_hold(self, seed):
        chance = random.Random(seed)
        files = [text_file(str(name), chance.choice('a"\n果') * chance.randrange(900_000)) for name in range(8)]
        reply = fitted(reply_with(json.dumps({"result": seed, "files": files})))
        assert len(json.dumps(reply)) <= LARGEST_REPLY
        assert json.loads(reply["body"])["result"] == seed


def test_endless_progress_is_not_held():
    held = HeldReply()

    async def report():
        for _ in range(20_000):
            await held.send({"body": PROGRESS.encode()})

    asyncio.run(report())
    assert len(held.messages) < 7000
