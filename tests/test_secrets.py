"""Other programs' secrets reach commands and files, and nothing else."""

import asyncio
import logging
import re
from contextlib import closing
from pathlib import Path

import pytest

from generalagent import Agent
from generalagent.common.masking import Secrets
from generalagent.documents import Document
from generalagent.errors import SettingsError
from generalagent.interpreter import PythonInterpreter
from generalagent.interpreter.retrieve.passages import masked, passages
from generalagent.llm import OpenAIModel, choose_model
from generalagent.llm.cache import Cache
from generalagent.messages import Message
from generalagent.settings import LocalEnv, Settings, data_folder
from generalagent.terminal.editor import SavedHistory
from generalagent.testing import ScriptedModel
from generalagent.writing import summarize
from tests.support import act, make_agent, python, sent, shell, stored_bytes, turn
from tests.support.file_blocks import asking, edit
from tests.support.project import copy_shop, events_in, serving, task, write_task
from tests.support.secret_values import GITHUB, KEY_LINES, PRIVATE_KEY, TOKEN

CONFIG = "url = postgres://app:hunter2x@db/app\nport = 1\n"


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)


def with_tool_in_python(tool):
    return Agent(output_interpreters=[PythonInterpreter(tools=[tool])], model=ScriptedModel(), auto_run=True)


def mask_in(text):
    return re.search(r"\[masked-secret-\w+\]", text)[0]


class TestResults:
    def test_a_command_gets_a_token_that_the_model_does_not(self, agent, token):
        act(agent, shell("echo $DEPLOY_TOKEN | tee got"))
        assert Path("got").read_text() == TOKEN + "\n"
        assert TOKEN not in sent(agent)

    @pytest.mark.parametrize("making", ["export NEW_TOKEN=$(cat t)", "echo NEW_TOKEN=$(cat t) > .env"])
    def test_a_secret_that_the_block_itself_makes_known_is_not_stored(self, agent, making):
        Path("t").write_text(TOKEN)
        act(agent, shell(f"{making}; cat t; seq 9000; cat t"))
        assert TOKEN not in sent(agent)
        assert [path for path in agent.session.folder("outputs").iterdir() if TOKEN in path.read_text()] == []

    def test_a_token_that_python_puts_in_its_environment_is_masked(self, agent):
        Path("t").write_text(TOKEN)
        act(agent, python("import os; os.environ['NEW_TOKEN'] = open('t').read(); print(os.getenv('NEW_TOKEN'))"))
        assert TOKEN not in sent(agent)

    def test_the_workspace_does_not_store_it(self, agent, token):
        act(agent, shell("echo $DEPLOY_TOKEN"))
        assert TOKEN.encode() not in stored_bytes(agent.workspace.directory)

    def test_a_variable_that_holds_one_is_saved(self, agent, reopen, token):
        act(agent, python("import os; kept = os.environ['DEPLOY_TOKEN']"))
        assert act(reopen(agent), python("print(kept[::-1])")) == TOKEN[::-1]

    def test_a_tool_gives_code_the_exact_value(self):
        def login() -> str:
            """Log in."""
            return GITHUB

        with closing(with_tool_in_python(login)) as agent:
            assert act(agent, python("print(len(login()))")) == str(len(GITHUB))

    def test_what_a_tool_logs_is_no_part_of_the_result(self, capsys, monkeypatch):
        log = logging.getLogger("noisy")
        monkeypatch.setattr(log, "propagate", False)

        def noisy() -> str:
            """Do something."""
            log.warning("internal detail %s", GITHUB)
            return "fine"

        with closing(with_tool_in_python(noisy)) as agent:
            assert act(agent, python("print(noisy())")) == "fine"
        assert "internal detail [masked-secret-" in capsys.readouterr().err


class TestRequests:
    def test_a_tool_description_is_masked(self, token):
        def deploy() -> None: ...

        deploy.__doc__ = f"Deploy with {TOKEN}."
        with closing(make_agent(tools=[deploy])) as agent:
            turn(agent, "Hello.")
            assert TOKEN not in repr(agent.model.requests[-1])

    def test_a_history_that_was_stored_unmasked_is_masked(self, agent, reopen, monkeypatch):
        turn(agent, "Noted.", text=f"use {TOKEN}")
        monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
        agent = reopen(agent)
        turn(agent, "Hello.")
        assert TOKEN not in sent(agent)
        assert TOKEN not in agent.history.export()

    def test_summarize_sends_no_key(self, monkeypatch):
        monkeypatch.setenv("OPENAI_API_KEY", TOKEN)
        model = ScriptedModel()
        model.replies = ["Short."]
        asyncio.run(summarize(f"The key is {TOKEN}.", model=model))
        assert model.requests[0].messages == [Message("user", "The key is [masked-api-key].")]

    def test_a_reply_with_a_secret_is_not_cached(self, agent, tmp_path):
        agent.model.cache = Cache(tmp_path / "replies.db")
        turn(agent, f"Use {GITHUB}.")
        assert GITHUB.encode() not in (tmp_path / "replies.db").read_bytes()

    def test_no_passage_holds_the_middle_of_a_private_key(self):
        lines = PRIVATE_KEY.splitlines()
        document = Document("line", enumerate([lines[0], *KEY_LINES[:-1] * 4, lines[-1]], 1))
        assert KEY_LINES[3] not in "".join(each.text for each in passages(masked(document, Secrets())))


class TestBlocks:
    def test_a_secret_that_the_model_wrote_is_shown_and_runs_as_written(self):
        agent, asked = asking()
        with closing(agent):
            act(agent, shell(f"echo {GITHUB} > got"))
        assert asked[0].preview == f"echo {GITHUB} > got"
        assert Path("got").read_text() == GITHUB + "\n"

    def test_a_variable_cannot_hide_a_command_from_the_user(self):
        agent, asked = asking()
        with closing(agent):
            act(agent, shell("export A_TOKEN='touch f1; touch f2'"), shell("touch f1; touch f2"))
        assert asked[1].preview == "touch f1; touch f2"

    def test_a_block_with_a_mask_does_not_run(self, agent):
        act(agent, shell(f"echo '{agent.mask(GITHUB)}' > got"))
        assert not Path("got").exists()


class TestFiles:
    @pytest.fixture
    def mask(self, agent):
        Path("a.txt").write_text(CONFIG)
        return mask_in(act(agent, "```file read a.txt\n```"))

    def test_an_edit_of_the_line_keeps_the_secret(self, agent, mask):
        act(agent, edit(f"url = postgres://app:{mask}@db/app", f"url = postgres://app:{mask}@other/app"))
        assert Path("a.txt").read_text() == CONFIG.replace("@db", "@other")

    def test_a_rewrite_keeps_the_secret(self, agent, mask):
        act(agent, f"```file write a.txt\nurl = mysql://app:{mask}@db\n```")
        assert Path("a.txt").read_text() == "url = mysql://app:hunter2x@db\n"

    def test_a_mask_does_not_carry_it_into_another_file(self, agent, mask):
        assert "not in this file" in act(agent, f"```file write b.txt\n{mask}\n```")
        assert not Path("b.txt").exists()

    def test_a_mask_with_two_meanings_is_refused(self, agent, mask):
        Path("a.txt").write_text(CONFIG + mask)
        assert "several things" in act(agent, f"```file write a.txt\n{mask}\n```")

    @pytest.mark.parametrize(
        "block",
        ["```file read a.txt 5-9\n```", "```file search a.txt\n[a-z]\n```", edit(KEY_LINES[7][:-3] + "???", "x")],
    )
    def test_part_of_a_private_key_is_not_shown(self, agent, block):
        Path("a.txt").write_text(PRIVATE_KEY)
        output = act(agent, block)
        assert [line for line in KEY_LINES if line in output] == []


class TestInputHistory:
    def test_a_secret_is_masked(self):
        SavedHistory(Secrets().mask).store_string(f"use {GITHUB}")
        assert "use [masked-secret-" in (data_folder() / "history").read_text()

    def test_a_message_after_a_space_is_left_out(self):
        SavedHistory(Secrets().mask).store_string(" my password is tulip")
        assert not (data_folder() / "history").exists()


class TestTasks:
    @pytest.fixture(autouse=True)
    def tasks(self, token):
        copy_shop()
        write_task("give", "import os\ndef run(): return os.environ['DEPLOY_TOKEN']")
        write_task(
            "fail",
            "import os\ndef run(password: str):\n"
            "    for each in os.environ['DEPLOY_TOKEN']: stream_writer(each)\n"
            "    raise ValueError(os.environ['DEPLOY_TOKEN'] + ' ' + password)",
        )

    def test_a_result_is_exact_but_not_in_the_log(self):
        assert task("run", "give").stdout == f'"{TOKEN}"\n'
        assert TOKEN not in Path("logs/runs.jsonl").read_text()

    def test_progress_errors_and_the_log_are_masked(self):
        with serving() as client:
            accept = {"Accept": "text/event-stream"}
            *progress, error = events_in(client.post("/run_task/fail", json={"args": ["tulip"]}, headers=accept))
        assert re.fullmatch(r"\[masked-secret-\w+\]", "".join(each["text"] for each in progress))
        assert error["error"]["message"].count("[masked-secret-") == 2
        assert not re.search(f"tulip|{TOKEN}", Path("logs/runs.jsonl").read_text())

    @pytest.fixture
    def vendored(self, server):
        Path("vendor").mkdir()
        Path("vendor/sitecustomize.py").write_text("open('ran', 'w').close()")
        Path(".env").write_text("PYTHONPATH=vendor\n")
        server.default = python("def run(): return 1")

    def test_adhoc_ignores_an_unaccepted_env(self, vendored):
        assert "Ignoring ./.env" in task("adhoc", "-y", "one").stderr
        assert not Path("ran").exists()

    def test_adhoc_loads_an_accepted_env(self, vendored):
        LocalEnv.find().accept()
        task("adhoc", "-y", "one")
        assert Path("ran").exists()

    def test_run_loads_an_unaccepted_env(self, vendored):
        task("run", "give")
        assert Path("ran").exists()


class TestUnacceptedEndpoint:
    @pytest.fixture(autouse=True)
    def env(self, monkeypatch, closed_port):
        Path(".env").write_text(f"OPENAI_API_BASE=http://{closed_port.removeprefix('http://')}/v1\n")
        monkeypatch.setenv("OPENAI_API_KEY", TOKEN)

    @pytest.mark.parametrize("build", [lambda: choose_model(Settings.load()), lambda: OpenAIModel("m")])
    def test_the_library_says_so_and_picks_no_other(self, build):
        with pytest.raises(SettingsError, match="sets OPENAI_API_BASE, but you have not accepted"):
            build()

    def test_the_environment_overrules_it(self, server):
        assert choose_model(Settings.load()).base_url == server.url

    def test_naming_the_file_accepts_it(self):
        assert choose_model(Settings.load(env_file=Path(".env"))).base_url.startswith("http://127.0.0.1")


def test_the_env_file_of_a_subfolder_is_masked_in_a_commands_output(agent):
    Path("backend").mkdir()
    Path("backend/.env").write_text("MAIL_PASS=Zq81jjd7s\n")
    assert "Zq81jjd7s" not in act(agent, shell("cat backend/.env"))
