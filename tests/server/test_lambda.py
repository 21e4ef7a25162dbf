"""Exports answer through AWS's own runtime emulator."""

import json
from pathlib import Path

import psutil
import pytest

from tests.support import KEY, command, python
from tests.support.aws_lambda import cfn_lint, emulating, export_for_lambda, needs_emulator, needs_node, url_event
from tests.support.project import EVENTS, events_in, write_task
from tests.support.server import Say

pytestmark = needs_emulator
PASSWORD = "correct-horse-9"
TASKS = {
    "surroundings": """
import os
def run():
    places = [DATA_FILES, DATA_FILES.parent, "/dev/shm"]
    return {"user": os.getuid(), "writable": [str(place) for place in places if os.access(place, os.W_OK)]}
""",
    "variable": "import os\ndef run(name: str):\n    return len(os.environ.get(name, ''))",
    "leaky": "import os\ndef run():\n    raise ValueError(os.environ['SHOP_PASSWORD'])",
    "litter": """
import os, subprocess, tempfile
def run():
    folder = tempfile.mkdtemp()
    open(f"{folder}/litter", "w").close()
    os.chmod(folder, 0o500)
    open("litter", "w").close()
    subprocess.Popen(["sleep", "600"], start_new_session=True)
""",
    "cache": """
from pathlib import Path
def run(size: int):
    path = Path.home() / "cache"
    was_there = path.exists()
    path.write_bytes(b"x" * size)
    return was_there
""",
    "large": "def run(size: int):\n    return 'x' * size",
    "crash": """
import os, signal, tempfile
def run():
    tempfile.mkstemp(prefix="before-the-crash")
    os.kill(os.getppid(), signal.SIGKILL)
""",
    "talk": "def run():\n    stream_writer('hello')\n    return 1",
}


def names_of_processes(function):
    children = psutil.Process(function.pid).children(recursive=True)
    return [child.name() for child in children if child.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.xdist_group("lambda-python")
class TestAPythonProject:
    @pytest.fixture(scope="class")
    @classmethod
    def function(cls, class_shop, class_model):
        Path(".env").write_text(f"SHOP_PASSWORD={PASSWORD}\nANTHROPIC_API_KEY=\n")
        for name, source in TASKS.items():
            write_task(name, source)
        variables = {"OPENAI_API_BASE": class_model.url, "OPENAI_API_KEY": KEY}
        variables |= {"SHOP_PASSWORD": PASSWORD, "ANTHROPIC_API_KEY": "sk-ant-for-the-tasks"}
        with emulating(export_for_lambda(class_shop.parent / "out"), HOME="/nowhere", **variables) as running:
            yield running

    def test_runs_a_task(self, function):
        assert "quince" in function.run("low_stock", 5).text.lower()

    def test_runs_on_a_read_only_disk_and_not_as_root(self, function):
        assert function.run("surroundings").json() == {"result": {"user": 993, "writable": []}}

    def test_wants_the_token(self, function):
        assert function.run("low_stock", 5, headers={"authorization": "Bearer another"}).status == 401

    def test_runs_no_generated_code(self, function):
        assert function.post("/run_adhoc", {"input": "Count the orders"}).status == 403

    def test_gives_a_stream_whole(self, function):
        assert events_in(function.run("talk", headers=EVENTS)) == [{"text": "hello"}, {"result": 1}]

    @pytest.mark.parametrize("call", ["first", "warm"])
    def test_chats_with_the_tasks_as_tools(self, function, class_model, call):
        class_model.say(Say("Looking.", calls=[("low_stock", {"below": 5})]), "Quince.")
        body = {"messages": [{"role": "user", "content": "What is low?"}], "include_tool_messages": True}
        assert "quince" in function.post("/completions", body).json()["messages"][1]["content"].lower()

    @pytest.mark.parametrize("name", ["SHOP_PASSWORD", "ANTHROPIC_API_KEY"])
    def test_gives_a_task_the_variables_that_its_env_file_had(self, function, name):
        assert function.run("variable", name).json()["result"] > 0

    @pytest.mark.parametrize("name", ["GENERALAGENT_TOKEN", "OPENAI_API_KEY"])
    def test_keeps_its_other_keys_from_a_task(self, function, name):
        assert function.run("variable", name).json()["result"] == 0

    def test_masks_a_secret_in_an_error(self, function):
        assert "ValueError: [masked" in function.run("leaky").text

    def test_prints_the_log_of_a_run(self, function):
        function.run("large", 3)
        lines = [json.loads(line) for line in function.log.read_text().splitlines() if line.startswith('{"time"')]
        assert lines[-1]["result"] == '"xxx"'

    def test_leaves_no_file_after_a_call(self, function):
        function.run("talk")
        before = set(function.tmp.rglob("*"))
        assert function.run("litter").status == 200
        assert set(function.tmp.rglob("*")) == before

    def test_leaves_no_process_after_a_call(self, function):
        assert function.run("litter").status == 200
        assert "sleep" not in names_of_processes(function)

    def test_keeps_a_small_cache_in_home(self, function):
        function.run("cache", 10)
        assert function.run("cache", 10).json() == {"result": True}

    def test_empties_a_large_home(self, function):
        function.run("cache", 101_000_000)
        assert function.run("cache", 10).json() == {"result": False}

    def test_gives_a_result_that_just_fits(self, function):
        assert len(function.run("large", 6_290_000).json()["result"]) == 6_290_000

    def test_explains_a_result_that_is_too_large(self, function):
        assert "at most 6 MB" in function.run("large", 6_300_000).json()["error"]["message"]

    def test_removes_what_a_crash_left(self, function):
        assert "errorMessage" in function.invoke(url_event("POST", "/run_task/crash"))
        assert function.run("talk").status == 200
        assert list(function.tmp.rglob("before-the-crash*")) == []

    def test_explains_an_event_that_is_no_request(self, function):
        assert "Call its function URL" in function.invoke({"key1": "value1"})["errorMessage"]


PRICES = """
import { readFileSync } from "node:fs";

/**
 * The price of a fruit.
 * @param {string} fruit
 */
export function priceOf(fruit) {
  return JSON.parse(readFileSync(DATA_FILES["prices.json"], "utf8"))[fruit];
}
"""
COST = """
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";

/**
 * @param {string} fruit
 * @param {number} count
 */
export async function run(fruit, count) {
  streamWriter.writeEvent({ user: process.getuid() });
  writeFileSync(`${tmpdir()}/litter`, "");
  return priceOf(fruit) * count;
}
"""


@pytest.mark.xdist_group("lambda-javascript")
@needs_node
class TestAJavaScriptProject:
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, class_project):
        command("init", ".", "--runtime", "javascript")
        Path("data/prices.json").write_text('{"quince": 3}')
        Path("functions/prices.js").write_text(PRICES)
        Path("code/cost.js").write_text(COST)
        return export_for_lambda(class_project.parent / "out")

    @pytest.fixture(scope="class")
    @classmethod
    def function(cls, target):
        with emulating(target) as running:
            yield running

    def test_runs_a_task(self, function):
        assert function.run("cost", "quince", 4).json() == {"result": 12}

    def test_gives_a_stream_whole(self, function):
        events = events_in(function.run("cost", "quince", 4, headers=EVENTS))
        assert events == [{"event": {"user": 993}}, {"result": 12}]

    def test_leaves_no_file_after_a_call(self, function):
        assert function.run("cost", "quince", 4).status == 200
        assert list(function.tmp.rglob("litter")) == []

    def test_has_node_in_its_image(self, target):
        assert "/usr/local/bin/node" in (target / "Dockerfile.lambda").read_text()

    def test_passes_cfn_lint(self, target):
        done = cfn_lint(target / "template.yaml")
        assert done.returncode == 0, done.stdout + done.stderr


def test_it_does_not_start_without_a_token(shop, tmp_path):
    with emulating(export_for_lambda(tmp_path / "out"), GENERALAGENT_TOKEN=None) as function:
        answer = function.invoke(url_event("GET", "/health"))
    assert "GENERALAGENT_TOKEN is not set" in answer["errorMessage"]


def test_with_auto_run_a_block_calls_the_projects_functions(shop, tmp_path, server):
    handler = export_for_lambda(tmp_path / "out") / "handler.py"
    handler.write_text(handler.read_text().replace("auto_run=False", "auto_run=True"))
    server.say(python("print('orders:', len(load_orders()) > 0)"), "Some.")
    body = {"messages": [{"role": "user", "content": "Any orders?"}], "include_tool_messages": True}
    with emulating(handler.parent, OPENAI_API_BASE=server.url, OPENAI_API_KEY=KEY) as function:
        assert "orders: True" in function.post("/completions", body).text
