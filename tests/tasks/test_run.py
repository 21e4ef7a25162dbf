import json
import zipfile
from pathlib import Path

import pytest

from generalagent.tasks.modules import Modules
from generalagent.tasks.project import Project
from tests.support import KEY, alive, command, eventually, pid_in, start
from tests.support.project import write_task

TYPED = """import datetime, typing
from decimal import Decimal
from pathlib import Path
def run(a: str, b: int = 0, c: bool = False, d: list[datetime.date] | None = None, e: Decimal = Decimal(1),
        f: typing.Literal[1, 2] = 1, g: Path = Path()):
    return repr((a, b, c, d, e, f, g.name))
"""


def run(*arguments, **options):
    return command("task", "run", *arguments, **options)


def test_the_example_runs_with_no_key_and_each_run_is_logged(shop):
    assert json.loads(run("low_stock").stdout) == ["plum", "quince"]
    assert json.loads(run("revenue", "2026-01").stdout) == {}
    assert run("low_stock", "50").stderr == '{"counted": 4}\n'
    log = [json.loads(line) for line in Path("logs/runs.jsonl").read_text().splitlines()]
    assert [(row["task"], row["status"]) for row in log] == [
        ("low_stock", "done"),
        ("revenue", "done"),
        ("low_stock", "done"),
    ]


def test_arguments_are_converted_by_their_types(shop):
    write_task("typed", TYPED)
    done = run("typed", "007", "-3", "--c", "--d", '["2026-01-02"]', "e=0.10", "--f=2", "g=x/y")
    assert json.loads(done.stdout) == "('007', -3, True, [datetime.date(2026, 1, 2)], Decimal('0.10'), 2, 'y')"
    for arguments, words in {(): "missing", ("a", "1.5"): "b: ", ("a", "--z", "1"): "'z'", ("a", "f=3"): "f: "}.items():
        done = run("typed", *arguments)
        assert done.returncode == 1 and words in done.stderr and "The task takes (a: str" in done.stderr


def test_the_env_file_reaches_the_task_from_anywhere_and_our_keys_do_not(shop, tmp_path):
    Path(".env").write_text("SHOP_TOKEN='a b'\nAUTO_RUN=y\n")
    write_task("env", "import os\ndef run():\n    return [os.environ.get(n) for n in ('SHOP_TOKEN', 'OPENAI_API_KEY')]")
    done = run("env", "--project", shop, cwd=tmp_path, env={"OPENAI_API_KEY": KEY})
    assert (done.stdout, done.stderr) == ('["a b", null]\n', "")


def test_files_output_and_error(shop, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/stock.csv").write_text("fruit,crates\nfig,1\n")
    assert run("low_stock", "--files", tmp_path / "in", "--output", "out.json").stdout == ""
    assert json.loads(Path("out.json").read_text()) == ["fig"]
    write_task("peek", "def run(name: str):\n    print('noise')\n    return DATA_FILES[name].read_text()")
    assert run("peek", "stock.csv").stdout.startswith('"fruit')
    done = run("peek", "../instructions.txt", "--output", "out.json", "--error", "error.json")
    assert done.returncode == 1 and "DATA_FILES[name]" in done.stderr
    assert (
        "no data file" in json.loads(Path("error.json").read_text())["error"] and "fig" in Path("out.json").read_text()
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import os; os._exit(9)", "status 9"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("return object()", "no JSON form"),
        ("input()", "EOFError"),
        ("while True: stream_writer('')", "time limit"),
        ("import os; os.system('echo $$ > pid; exec sleep 99')", "time limit"),
    ],
)
def test_a_crash_or_a_hang_is_named(shop, body, words):
    write_task("bad", f"def run():\n    {body}")
    done = run("bad", "--timeout", 1.5)
    assert (done.returncode, done.stdout) == (1, "") and words in done.stderr
    assert not (Path("pid").exists() and alive(pid_in("pid")))


def test_a_task_ends_with_its_caller(shop):
    write_task("slow", "import os\ndef run():\n    os.system('echo $$ > pid; exec sleep 99')")
    with start("task", "run", "slow") as running:
        pid = pid_in("pid")
        running.kill()
    eventually(lambda: not alive(pid))


def test_modules_live_in_the_projects_own_virtualenv(shop, tmp_path):
    with zipfile.ZipFile(wheel := tmp_path / "fruit_names-1.0-py3-none-any.whl", "w") as archive:
        archive.writestr("latin.py", "plum = 'Prunus'")
        archive.writestr(
            "fruit_names-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: fruit-names\nVersion: 1.0\n"
        )
        archive.writestr(
            "fruit_names-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("fruit_names-1.0.dist-info/RECORD", "latin.py,,\n")
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheel.parent)}
    write_task("name", "import latin\ndef run():\n    return latin.plum")
    assert command("module", "add", "absent", env=env).returncode == 1 and not Path("requirements.txt").exists()
    command("module", "add", "fruit-names>=1", env=env)
    assert run("name").stdout == '"Prunus"\n' and command("module", "list").stdout == "fruit-names>=1  (1.0)\n"
    assert Modules(Project(shop)).import_names() == {"latin"}
    command("module", "remove", "Fruit_Names", env=env)
    assert "No module named" in run("name").stderr and Path("requirements.txt").read_text() == ""
    Path("requirements.txt").write_text("fruit-names\n")
    command("module", "install", env=env)
    assert run("name").returncode == 0


def test_the_projects_secrets_stay_out_of_errors_and_the_log(shop):
    Path(".env").write_text("WEATHER_KEY=wk_12345\n")
    write_task("leak", "import os\ndef run():\n    print(key := os.environ['WEATHER_KEY'])\n    raise OSError(key)")
    done = run("leak", "--error", "e.json")
    assert "wk_12345" not in done.stderr + Path("e.json").read_text() + Path("logs/runs.jsonl").read_text()
    assert "OSError" in done.stderr


def test_nothing_is_misread_in_silence(shop):
    source = (
        "from datetime import datetime\ndef run(when: datetime, output: str = 'csv'):\n    return {when.date(): output}"
    )
    write_task("day", source)
    assert run("day", "2026-09-01", "output=json").stdout == '{"2026-09-01": "json"}\n'
    assert (
        "ISO date" in run("day", "20260901").stderr
        and "output=VALUE" in run("day", "2026-09-01", "--output", "x").stderr
    )
    assert "no project" in run("day", "2026-09-01", "--project", "typo").stderr
