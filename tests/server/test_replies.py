import base64
from pathlib import Path

import pytest

from generalagent.server.files import LARGEST_TOTAL
from tests.support import KEY, python
from tests.support.project import serving, write_task
from tests.support.server import Say

pytestmark = pytest.mark.xdist_group("server-replies")

HI = {"messages": [{"role": "user", "content": "Hi"}]}
REPORT = f"""import os
from pathlib import Path
def run():
    os.mkdir('out')
    Path('out/report.txt').write_text('prunes séchées')
    Path('chart.png').write_bytes(b'\\x89PNG')
    Path('huge').write_bytes(bytes({LARGEST_TOTAL + 1}))
    Path('key').write_text({KEY!r})
    Path('link').symlink_to(DATA_FILES['stock.csv'])
"""


@pytest.fixture(scope="class")
def client(class_shop, class_model):
    write_task("report", REPORT)
    write_task("pay", "from decimal import Decimal\ndef run(sums: list[Decimal | None]): return sums")
    Path("tasks/revenue.txt").write_text("With 20% tax")
    class_model.default = "Hello."
    with serving("--auto-run") as running:
        yield running


@pytest.fixture(scope="class")
def files(client):
    return {each["name"]: each for each in client.post("/run_task/report").json()["files"]}


class TestAServer:
    def test_refuses_a_stale_task(self, client):
        assert client.post("/run_task/revenue", json={"args": ["2026-09"]}).status_code == 409

    def test_does_not_describe_a_stale_task(self, client):
        assert "20% tax" not in client.get("/openapi.json").text

    def test_keeps_every_digit_of_a_decimal(self, client):
        response = client.post("/run_task/pay", data='{"args": [[12345678901234567.89, 0.10]]}')
        assert response.json() == {"result": ["12345678901234567.89", "0.10"]}

    def test_gives_back_a_text_file(self, files):
        assert files["out/report.txt"]["text"] == "prunes séchées"

    def test_gives_back_a_binary_file(self, files):
        assert base64.b64decode(files["chart.png"]["base64"]) == b"\x89PNG"

    @pytest.mark.parametrize(("name", "why"), [("huge", "10 MB"), ("link", "not a regular"), ("key", "keys")])
    def test_names_a_file_that_it_cannot_give(self, files, name, why):
        assert why in files[name]["error"]

    @pytest.mark.parametrize("path", ["/completions", "/v1/chat/completions"])
    def test_gives_back_the_files_of_a_task_that_the_chat_called(self, client, class_model, path):
        class_model.say(Say(calls=[("report", {})]), "Written.")
        assert "out/report.txt" in [each["name"] for each in client.post(path, json=HI).json()["files"]]

    def test_lets_a_block_call_the_projects_functions(self, client, class_model):
        class_model.say(python("load_orders()[0]['day'].year * 1000"), "Done.")
        client.post("/completions", json=HI)
        assert "2026000" in class_model.last

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("response_format", {"type": "json_object"}),
            ("stop", "\n"),
            ("logprobs", True),
            ("top_logprobs", 2),
            ("logit_bias", {"1": 5}),
            ("tool_choice", "required"),
            ("functions", [{"name": "f"}]),
            ("tools", [{"type": "function"}]),
            ("modalities", ["audio"]),
            ("n", 2),
        ],
    )
    def test_refuses_an_option_that_it_cannot_honour(self, client, name, value):
        error = client.post("/v1/chat/completions", json=HI | {name: value}).json()["error"]
        assert (error["code"], name in error["message"]) == (400, True)

    @pytest.mark.parametrize(
        "habits",
        [
            {"response_format": None, "stop": None, "logprobs": None, "tools": None, "n": None},
            {"response_format": {"type": "text"}, "stop": [], "logprobs": False, "tool_choice": "auto", "top_p": 0.9},
        ],
    )
    def test_accepts_what_clients_send_by_habit(self, client, habits):
        assert client.post("/v1/chat/completions", json=HI | habits | {"temperature": 0.5}).ok
