import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support import alive, eventually, pid_in
from tests.support.project import EVENTS, events_in, serving, write_task

pytestmark = pytest.mark.xdist_group("server-app")

SLOW = "import os\ndef run(name: str):\n    os.system(f'echo $$ > {os.fspath(DATA_FILES)}/{name}; exec sleep 99')"


@pytest.fixture(scope="class")
def client(class_shop):
    """A server with no model's key and no token of the user's."""
    write_task("crash", "import os\ndef run(): os.abort()")
    write_task("broken", "def run(:")
    write_task("size", "from pathlib import Path\ndef run(file: Path): return file.stat().st_size")
    write_task("litter", "import os\ndef run():\n    seen = os.listdir(); open('left', 'w'); return seen")
    write_task("slow", SLOW)
    with serving(token="") as running:
        yield running


def status_of_error(response):
    assert response.json()["error"]["message"]
    return response.status_code


class TestAServerWithNoKey:
    def test_listens_on_loopback(self, client):
        assert client.url.startswith("http://127.0.0.1:")

    @pytest.mark.parametrize("args", [[5], {"below": "5"}])
    def test_takes_arguments_in_order_or_by_name(self, client, args):
        assert client.post("/run_task/low_stock", json={"args": args}).json() == {"result": ["quince"]}

    def test_streams_progress_and_then_the_result(self, client):
        events = events_in(client.post("/run_task/low_stock", headers=EVENTS))
        assert events == [{"event": {"counted": 4}}, {"result": ["plum", "quince"]}]

    def test_describes_a_tasks_parameters(self, client):
        paths = client.get("/openapi.json").json()["paths"]
        assert "days" in json.dumps(paths["/run_task/overdue"])

    def test_cannot_chat(self, client):
        response = client.post("/completions", json={"messages": [{"role": "user", "content": "Hi"}]})
        assert status_of_error(response) == 503

    @pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer "])
    def test_refuses_every_post_without_its_token(self, client, header):
        paths = set(client.get("/openapi.json").json()["paths"]) - {"/health"}
        assert {client.post(path, headers={"Authorization": header}).status_code for path in paths} == {401}

    def test_tells_anyone_that_it_is_up(self, client):
        assert client.get("/health", headers={"Authorization": None}).json() == {"status": "ok"}

    @pytest.mark.parametrize(
        ("name", "body", "status"),
        [
            pytest.param("nothing", "{}", 404, id="no such task"),
            pytest.param("..%2Ffunctions%2Fbarn", "{}", 400, id="a path as the name"),
            pytest.param("low_stock", '{"args": ', 400, id="cut-off JSON"),
            pytest.param("low_stock", "[" * 100_000, 400, id="deep JSON"),
            pytest.param("low_stock", '{"args": ["x"]}', 400, id="a wrong type"),
            pytest.param("low_stock", '{"args": [1, 2]}', 400, id="too many arguments"),
            pytest.param("low_stock", '{"files": "/tmp"}', 400, id="an unknown field"),
            pytest.param("low_stock", " " * 4_000_001, 413, id="a large body"),
            pytest.param("crash", "{}", 500, id="a task that crashes"),
            pytest.param("broken", "{}", 500, id="a syntax error"),
        ],
    )
    def test_answers_a_fault_with_its_status_and_keeps_running(self, client, name, body, status):
        assert status_of_error(client.post(f"/run_task/{name}", data=body)) == status
        assert client.get("/health").ok

    def test_lets_a_path_name_a_data_file(self, client):
        assert client.post("/run_task/size", json={"args": ["stock.csv"]}).json()["result"] > 0

    @pytest.mark.parametrize("path", ["{shop}/instructions.txt", "../instructions.txt", "absent.csv"])
    def test_lets_a_path_name_nothing_else(self, client, class_shop, path):
        response = client.post("/run_task/size", json={"args": [path.format(shop=class_shop)]})
        assert status_of_error(response) == 400

    def test_refuses_a_string_that_looks_like_one_of_its_paths(self, client, class_shop):
        response = client.post("/run_task/revenue", json={"args": [str(class_shop / ".env")]})
        assert status_of_error(response) == 400

    def test_gives_each_call_an_empty_folder(self, client):
        assert [client.post("/run_task/litter").json()["result"] for _ in range(2)] == [[], []]

    def test_stops_a_task_when_a_streaming_client_leaves(self, client, class_shop):
        with client.post("/run_task/slow", json={"args": ["streaming"]}, headers=EVENTS, stream=True):
            pid = pid_in(class_shop / "data/streaming")
        eventually(lambda: not alive(pid))

    def test_stops_a_task_when_a_plain_client_leaves(self, client, class_shop):
        with closing(HTTPConnection(client.url.removeprefix("http://"))) as plain:
            plain.request("POST", "/run_task/slow", '{"args": ["plain"]}', client.headers)
            pid = pid_in(class_shop / "data/plain")
        eventually(lambda: not alive(pid))


def test_a_task_that_hangs_gets_504_and_the_server_keeps_running(shop):
    Path("generalagent.toml").write_text("timeout = 0.5")
    write_task("hang", "def run():\n    while True: pass")
    with serving() as client:
        assert status_of_error(client.post("/run_task/hang")) == 504
        assert client.get("/health").ok
