"""How to install each agent, point it at the scripted server, and say things in its dialect."""

import json
import secrets
import subprocess
import sys
from pathlib import Path

from tests.support import REPOSITORY, protocols, python, shell
from tests.support.server import Say

PAST = [(role, f"Message {n} with a few more words in it.") for n in range(1000) for role in ("user", "assistant")]


class Peer:
    name = requirement = ""
    works = ()  # the kinds of work that it takes part in
    protocol = protocols.Chat
    has_undo = False

    def __init__(self, cache):
        self.venv = cache / self.name
        self.python, self.program = self.venv / "bin/python", self.venv / "bin" / self.name

    def install(self):
        if not self.python.exists():
            subprocess.run([sys.executable, "-m", "venv", self.venv], check=True)
        subprocess.run([self.python, "-m", "pip", "install", "-q", self.requirement], check=True)

    @property
    def version(self):
        code = f"import importlib.metadata as m; print(m.version({self.name!r}))"
        return subprocess.check_output([self.python, "-c", code], text=True).strip()

    def environment(self, url):
        return {}

    def is_aside(self, body):
        """Whether a request is no part of the conversation."""
        return False

    def answer(self, text):
        """The replies that end a run with this text."""
        return [text]

    def run_python(self, script, *arguments):
        subprocess.run([self.python, "-c", script, *arguments], input=json.dumps(PAST), text=True, check=True)


class Ours(Peer):
    name, requirement = "generalagent", str(REPOSITORY)
    works = ("help", "shell", "python", "project", "sandbox", "stream", "terminal", "resume", "flood")
    has_undo = True

    def environment(self, url):
        return {"OPENAI_API_BASE": url}

    def command(self, tools=False):
        return [self.program, "-y", "--max-steps", "9999", "go"]

    def sandboxed_command(self):
        return [self.program, "--sandbox", "--max-steps", "9999", "go"]

    def shell(self, code):
        return shell(code)

    def python_step(self, code):
        return python(code)

    def resumed(self):
        self.run_python(
            "import json, sys; from generalagent import Agent; from generalagent.messages import Message\n"
            "agent = Agent('past')\n"
            "for role, text in json.load(sys.stdin): agent.workspace.append(Message(role, text), role == 'user')"
        )
        return [self.program, "--workspace", "past", "go"]


class Llm(Peer):
    name, requirement = "llm", "llm==0.36"
    works = ("help", "shell", "stream", "terminal", "resume")
    TOOL = 'import subprocess\ndef sh(command: str) -> str:\n    "Run it."\n    return subprocess.getoutput(command)'

    def environment(self, url):
        (folder := Path.home() / "llm").mkdir(exist_ok=True)
        model = {"model_id": "scripted", "model_name": "scripted", "api_base": url, "supports_tools": True}
        (folder / "extra-openai-models.yaml").write_text(json.dumps([model]))
        return {"LLM_USER_PATH": str(folder)}

    def command(self, tools=False):
        return [self.program, "-m", "scripted", *["--functions", self.TOOL, "--cl", "60"] * tools, "go"]

    def shell(self, code):
        return Say(calls=[("sh", {"command": code})], chunk=99)

    def resumed(self):
        self.run_python(
            "import json, sys, llm, sqlite_utils; from llm.migrations import migrate\n"
            "past = json.load(sys.stdin); answers = iter(past[1::2])\n"
            "class Past(llm.Model):\n"
            "    model_id = 'scripted'\n"
            "    def execute(self, prompt, stream, response, conversation): yield next(answers)[1]\n"
            "db = sqlite_utils.Database(llm.user_dir() / 'logs.db'); migrate(db); chat = Past().conversation()\n"
            "for _, text in past[::2]: reply = chat.prompt(text); reply.text(); reply.log_to_db(db)"
        )
        return [self.program, "-c", "go"]


class Smolagents(Peer):
    name, requirement = "smolagents", "smolagents[openai]==1.26.0"
    works = ("python",)
    SCRIPT = (
        "import os; from smolagents import CodeAgent, OpenAIModel\n"
        "CodeAgent([], OpenAIModel('scripted', api_base=os.environ['URL'], api_key='none'), max_steps=99).run('go')"
    )

    def environment(self, url):
        return {"URL": url, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

    def command(self, tools=False):
        return [self.python, "-c", self.SCRIPT]

    def python_step(self, code):
        return f"<code>\n{code}\n</code>"

    def answer(self, text):
        return [self.python_step(f"final_answer({text!r})")]


class Gptme(Peer):
    name, requirement = "gptme", "gptme==0.35.1"
    works = ("help", "shell", "stream", "terminal", "resume", "flood")

    def environment(self, url):
        # With no timeout for tiktoken, it estimates tokens and downloads no tokenizer.
        return {"OPENAI_BASE_URL": url, "GPTME_TELEMETRY_ENABLED": "false", "GPTME_TIKTOKEN_TIMEOUT": "0"}

    def is_aside(self, body):
        return not body.get("stream")  # it asks for a name for the conversation

    def command(self, tools=False, name=None):
        return [self.program, "-n", "-m", "local/scripted", "--name", name or secrets.token_hex(4), "go"]

    def shell(self, code):
        return shell(code) + "\n"

    def answer(self, text):
        return [f"{text}\n\n```complete\n```\n"]

    def resumed(self):
        (log := Path.home() / ".local/share/gptme/logs/past").mkdir(parents=True)
        rows = [("system", "You are gptme."), *PAST]
        lines = (json.dumps({"role": role, "content": text, "timestamp": "2026-01-01T00:00:00"}) for role, text in rows)
        (log / "conversation.jsonl").write_text("\n".join(lines) + "\n")
        return self.command(name="past")


class Codex(Peer):
    name = "codex"
    requirement = "@openai/codex@0.177"
    works = ("help", "shell", "project", "sandbox", "stream")
    protocol = protocols.Responses
    CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
wire_api = "responses"
"""

    def __init__(self, cache):
        self.folder = cache / self.name
        self.program = self.folder / "node_modules/.bin/codex"

    def install(self):
        options = ["--silent", "--no-audit", "--no-fund", "--prefix", self.folder]
        subprocess.run(["npm", "install", *options, self.requirement], check=True)

    @property
    def version(self):
        return json.loads((self.folder / "node_modules/@openai/codex/package.json").read_text())["version"]

    def environment(self, url):
        folder = Path.home() / ".codex"
        folder.mkdir()
        (folder / "config.toml").write_text(self.CONFIG.format(url=url))
        return {"CODEX_HOME": str(folder)}

    def command(self, tools=False):
        return [self.program, "exec", "--skip-git-repo-check", "-s", "danger-full-access", "go"]

    def sandboxed_command(self):
        return [self.program, "exec", "--skip-git-repo-check", "-s", "workspace-write", "go"]

    def shell(self, code):
        return Say(calls=[("exec_command", {"cmd": code})])


PEERS = {peer.name: peer for peer in (Ours, Codex, Llm, Smolagents, Gptme)}
