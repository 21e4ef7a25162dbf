import json
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import openai
import pytest

from tests.support import KEY, alive, command, eventually, pid_in, python, stored_bytes
from tests.support.project import TOKEN, serving, write_task
from tests.support.server import Say

EVENTS = {"Accept": "text/event-stream"}
LOW = Say("Looking.", calls=[("low_stock", {"below": 5})])
ASK = {"messages": [{"role": "system", "content": "Say {{ little }}."}, {"role": "user", "content": "What is low?"}]}


def events(response):
    lines = [line.removeprefix("data: ") for line in response.text.splitlines() if line.startswith("data: ")]
    assert lines.pop() == "[DONE]"
    return list(map(json.loads, lines))


def test_tasks_are_served_with_no_key_behind_a_generated_token(shop):
    with serving(token="") as client:
        assert client.url.startswith("http://127.0.0.1:")
        for args in ([5], {"below": "5"}):
            assert client.post("/run_task/low_stock", json={"args": args}).json() == {"result": ["quince"]}
        assert events(client.post("/run_task/low_stock", headers=EVENTS)) == [
            {"event": {"counted": 4}},
            {"result": ["plum", "quince"]},
        ]
        paths = client.get("/openapi.json").json()["paths"]
        assert (
            "days" in json.dumps(paths["/run_task/overdue"])
            and client.post("/completions", json=ASK).status_code == 503
        )
        for header in (None, "Bearer wrong", "Bearer "):
            client.headers["Authorization"] = header
            assert {client.post(path).status_code for path in paths if path != "/health"} == {401}
        assert client.get("/health").json() == {"status": "ok"}


def test_bad_requests_and_bad_tasks_leave_the_server_running(shop):
    Path("generalagent.toml").write_text("timeout = 2")
    write_task("crash", "import os\ndef run(): os.abort()")
    write_task("hang", "def run():\n    while True: pass")
    write_task("broken", "def run(:")
    write_task("size", "from pathlib import Path\ndef run(file: Path): return file.stat().st_size")
    write_task("litter", "import os\ndef run():\n    seen = os.listdir(); open('left', 'w'); return seen")
    cases = [
        ("nothing", "{}", 404),
        ("..%2Ffunctions%2Fbarn", "{}", 400),
        ("low_stock", '{"args": ', 400),
        ("low_stock", "[" * 100_000, 400),
        ("low_stock", '{"args": ["x"]}', 400),
        ("low_stock", '{"args": [1, 2]}', 400),
        ("low_stock", '{"files": "/tmp"}', 400),
        ("low_stock", " " * 4_000_001, 413),
        ("size", json.dumps({"args": [str(shop / "instructions.txt")]}), 400),
        ("size", '{"args": ["../instructions.txt"]}', 400),
        ("size", '{"args": ["absent.csv"]}', 400),
        ("revenue", json.dumps({"args": [str(shop / ".env")]}), 400),
        ("crash", "{}", 500),
        ("broken", "{}", 500),
        ("hang", "{}", 504),
    ]
    with serving() as client:
        for name, body, status in cases:
            response = client.post(f"/run_task/{name}", data=body)
            assert response.status_code == status and response.json()["error"]["message"], name
        assert client.post("/run_task/size", json={"args": ["stock.csv"]}).json()["result"] > 0
        assert [client.post("/run_task/litter").json()["result"] for _ in range(2)] == [[], []]


def test_a_client_that_leaves_stops_its_task(shop):
    write_task("slow", f"import os\ndef run():\n    os.system('echo $$ > {shop}/pid; exec sleep 99')")
    with serving() as client:
        with client.post("/run_task/slow", headers=EVENTS, stream=True):
            pid = pid_in("pid")
        eventually(lambda: not alive(pid))
        Path("pid").unlink()
        with closing(HTTPConnection(client.url.removeprefix("http://"))) as plain:
            plain.request("POST", "/run_task/slow", headers=client.headers)
            pid = pid_in("pid")
        eventually(lambda: not alive(pid))


def test_fresh_code_runs_only_with_the_flag(server, shop, monkeypatch):
    monkeypatch.setenv("AUTO_RUN", "y")
    touch = python(f"open('{shop}/ran', 'w')")
    with serving() as client:
        assert client.post("/run_adhoc", json={"input": "count"}).status_code == 403 and server.requests == []
        server.say(touch)
        assert client.post("/completions", json=ASK).ok and not Path("ran").exists()
    with serving("--auto-run") as client:
        server.say(python("def run(): return len(load_orders())"), "That needs email.", touch, "Done.")
        assert client.post("/run_adhoc", json={"input": "count"}).json()["result"] == 40
        assert client.post("/run_adhoc", json={"input": "mail"}).status_code == 422
        assert client.post("/completions", json=ASK).ok and Path("ran").exists()


def test_completions(server, shop):
    with serving() as client:
        server.say(LOW, "Quince.")
        reply = client.post(
            "/completions", json=ASK | {"include_tool_messages": True, "temperature": 0.5, "max_tokens": 99}
        ).json()
        assert [message["role"] for message in reply["messages"]] == ["assistant", "tool", "assistant"]
        assert "quince" in reply["messages"][1]["content"] and "Say {{ little }}." in server.last
        assert (server.requests[0]["temperature"], server.requests[0]["max_tokens"]) == (0.5, 99)
        server.say(LOW, "Yes, quince.")
        history = [*ASK["messages"], *reply["messages"], {"role": "user", "content": "Sure?"}]
        *texts, result = events(client.post("/completions", json={"messages": history}, headers=EVENTS))
        assert "".join(event["text"] for event in texts) == "Looking.Yes, quince." and len(result["messages"]) == 1
        assert "temperature" not in server.requests[-1]
        server.say("Hello.")
        stock = openai.OpenAI(base_url=f"{client.url}/v1", api_key=TOKEN)
        answer = stock.chat.completions.create(model="any", messages=[{"role": "user", "content": "Hi"}])
        assert answer.choices[0].message.content == "Hello." and "Sure?" not in server.last
        server.say(Say("Half of it", finish="drop"))
        with pytest.raises(openai.APIError, match="broke off"):
            list(stock.chat.completions.create(model="any", stream=True, **ASK))


def test_an_export_holds_no_secret_and_streams_to_the_openai_client(server, shop, tmp_path):
    Path(".env").write_text("SHOP_PASSWORD=correct-horse\n")
    Path("data/credentials.json").write_text("{}")
    Path("data/settings").symlink_to("../.env")
    for secret in ("correct-horse", KEY):
        Path("libs/leak.py").write_text(f"x = '{secret}'")
        done = command("export", tmp_path / "out")
        assert done.returncode == 1 and "libs/leak.py" in done.stderr and not (tmp_path / "out").exists()
    Path("libs/leak.py").unlink()
    assert "data/credentials.json, data/settings" in command("export", tmp_path / "out").stderr
    assert (
        b"correct-horse" not in stored_bytes(tmp_path / "out")
        and "not empty" in command("export", tmp_path / "out").stderr
    )
    requirements = (tmp_path / "out/requirements.txt").read_text()
    assert "uvicorn" in requirements and "generalagent" not in requirements and "torch" not in requirements
    server.say(LOW, "Quince.")
    with serving(program=[sys.executable, tmp_path / "out/main.py", "--http"]) as client:
        stream = openai.OpenAI(base_url=f"{client.url}/v1", api_key=TOKEN).chat.completions.create(
            model="m", stream=True, **ASK
        )
        assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == "Looking.\n\nQuince."
