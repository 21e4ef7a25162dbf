import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import KEY, alive, eventually, pid_in, start
from tests.support.project import logged_runs, task, write_task

SLEEPS = "import os\ndef run():\n    os.system('echo $$ > pid; exec sleep 99')"


def run(*arguments, **options):
    return task("run", *arguments, **options)


@pytest.fixture(scope="class")
def runs(class_shop):
    return SimpleNamespace(
        with_default=run("low_stock"),
        with_argument=run("revenue", "2026-01"),
        with_progress=run("low_stock", "50"),
        log=logged_runs(),
    )


@pytest.mark.xdist_group("tasks-example-runs")
class TestTheExampleWithNoKey:
    def test_a_default_is_used(self, runs):
        assert json.loads(runs.with_default.stdout) == ["plum", "quince"]

    def test_an_argument_is_used(self, runs):
        assert json.loads(runs.with_argument.stdout) == {}

    def test_progress_goes_to_stderr(self, runs):
        assert runs.with_progress.stderr == '{"counted": 4}\n'

    def test_each_run_is_logged(self, runs):
        assert [row["task"] for row in runs.log] == ["low_stock", "revenue", "low_stock"]

    def test_the_log_has_each_runs_status(self, runs):
        assert {row["status"] for row in runs.log} == {"done"}


@pytest.fixture(scope="class")
def from_elsewhere(class_shop):
    Path(".env").write_text("SHOP_TOKEN='a b'\nAUTO_RUN=y\n")
    write_task("env", "import os\ndef run():\n    return {n: os.getenv(n) for n in ('SHOP_TOKEN', 'OPENAI_API_KEY')}")
    return run("env", "--project", class_shop, cwd=class_shop.parent, env={"OPENAI_API_KEY": KEY})


@pytest.mark.xdist_group("tasks-environment")
class TestARunFromAnotherFolder:
    def test_gets_the_projects_variables(self, from_elsewhere):
        assert json.loads(from_elsewhere.stdout)["SHOP_TOKEN"] == "a b"

    def test_does_not_get_our_keys(self, from_elsewhere):
        assert json.loads(from_elsewhere.stdout)["OPENAI_API_KEY"] is None

    def test_says_nothing_about_the_env_file(self, from_elsewhere):
        assert from_elsewhere.stderr == ""


@pytest.fixture(scope="class")
def files(class_shop):
    seen = SimpleNamespace()
    overlay = class_shop.parent / "in"
    overlay.mkdir()
    (overlay / "stock.csv").write_text("fruit,crates\nfig,1\n")
    seen.to_file = run("low_stock", "--files", overlay, "--output", "out.json")
    seen.output = Path("out.json").read_text()
    write_task("peek", "def run(name: str):\n    print('noise')\n    return DATA_FILES[name].read_text()")
    seen.noisy = run("peek", "stock.csv")
    seen.climbing = run("peek", "../instructions.txt", "--output", "out.json", "--error", "error.json", code=1)
    seen.error = json.loads(Path("error.json").read_text())
    seen.output_after_failure = Path("out.json").read_text()
    return seen


@pytest.mark.xdist_group("tasks-files")
class TestFilesOutputAndError:
    def test_given_files_lie_over_the_projects_data(self, files):
        assert json.loads(files.output) == ["fig"]

    def test_a_result_that_goes_to_a_file_is_not_printed(self, files):
        assert files.to_file.stdout == ""

    def test_what_a_task_prints_stays_out_of_its_result(self, files):
        assert files.noisy.stdout.startswith('"fruit')

    def test_a_failure_prints_its_traceback(self, files):
        assert "DATA_FILES[name]" in files.climbing.stderr

    def test_the_error_file_says_that_no_name_leads_outside_the_data(self, files):
        assert "no data file" in files.error["error"]

    def test_a_failure_keeps_the_earlier_output(self, files):
        assert files.output_after_failure == files.output


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import os; os._exit(9)", "status 9"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("return object()", "no JSON form"),
        ("input()", "EOFError"),
    ],
)
def test_a_crash_is_named_and_gives_no_result(shop, body, words):
    write_task("bad", f"def run():\n    {body}")
    done = run("bad", code=1)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_task_that_reports_without_pause_meets_its_time_limit(shop):
    write_task("chatty", "def run():\n    while True: stream_writer('')")
    done = run("chatty", "--timeout", 1.5, code=1)
    assert "time limit" in done.stderr
    assert done.stdout == ""


def test_the_time_limit_ends_a_tasks_children(shop):
    write_task("slow", SLEEPS)
    done = run("slow", "--timeout", 1.5, code=1)
    assert "time limit" in done.stderr
    assert done.stdout == ""
    if Path("pid").exists():  # on a busy machine, the limit can come before the child
        assert not alive(pid_in("pid"))


def test_a_task_ends_with_its_caller(shop):
    write_task("slow", SLEEPS)
    with start("task", "run", "slow") as running:
        pid = pid_in("pid")
        running.kill()
    eventually(lambda: not alive(pid))


def test_a_task_may_be_a_coroutine(shop):
    write_task("later", "async def run():\n    return 1")
    assert run("later").stdout == "1\n"


def test_a_python_that_cannot_start_is_logged_as_a_failure(shop):
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/python").touch()
    run("low_stock", code=1)
    assert logged_runs()[-1]["status"] == "failed"


@pytest.fixture(scope="class")
def leak(class_shop):
    """The texts that tell of a task which printed a secret and raised it."""
    Path(".env").write_text("WEATHER_KEY=wk_12345\n")
    write_task("leak", "import os\ndef run():\n    print(key := os.environ['WEATHER_KEY'])\n    raise OSError(key)")
    done = run("leak", "--error", "e.json", code=1)
    return {"stderr": done.stderr, "error file": Path("e.json").read_text(), "log": Path("logs/runs.jsonl").read_text()}


@pytest.mark.xdist_group("tasks-secrets")
@pytest.mark.parametrize("place", ["stderr", "error file", "log"])
class TestAnErrorWithAProjectsSecret:
    def test_is_reported(self, leak, place):
        assert "OSError" in leak[place]

    def test_is_masked(self, leak, place):
        assert "wk_12345" not in leak[place]
