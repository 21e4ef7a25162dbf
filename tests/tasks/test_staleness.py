import ast
import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.tasks.errors import ProjectError, StaleTaskError
from generalagent.tasks.offer import task_tools
from generalagent.tasks.project import Project
from generalagent.tasks.python.functions import public_functions
from tests.support import command, python
from tests.support.project import logged_runs, task, write_task


def replace(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.fixture
def stale(shop):
    Path("tasks/low_stock.txt").write_text("With 20% tax")
    return Project(shop)


def test_a_stale_task_is_not_run(stale):
    assert "task keep low_stock" in task("run", "low_stock", code=1).stderr


def test_a_stale_task_is_not_offered(stale):
    assert [tool.name for tool in task_tools(stale, None, print)] == ["overdue", "revenue"]


def test_a_stale_task_stops_an_export(stale, tmp_path):
    assert "low_stock (its description changed)" in command("export", tmp_path / "out").stderr
    assert not (tmp_path / "out").exists()


def test_a_kept_task_runs(stale):
    task("keep", "low_stock")
    assert json.loads(task("run", "low_stock").stdout) == ["plum", "quince"]


def test_a_kept_edit_is_still_guarded(stale):
    replace("code/low_stock.py", "< below", "<= below")
    stale.keep("low_stock")
    assert stale.code("low_stock").is_edited


@pytest.mark.parametrize("header", ["stock_levels(barn, stream", "levels(stream"])
def test_code_that_no_longer_fits_its_function_cannot_be_kept(shop, header):
    replace("functions/barn.py", "stock_levels(stream", header)
    replace("code/low_stock.py", "< below", "<= below")
    assert "cannot be kept" in task("keep", "low_stock", code=1).stderr


def test_a_changed_function_stops_its_caller(shop):
    replace("functions/barn.py", "counted", "seen")
    with pytest.raises(StaleTaskError, match="stock_levels changed"):
        Project(shop).runnable("low_stock")


def test_a_function_that_cannot_be_read_is_named_as_the_cause(shop):
    Path("functions/barn.py").write_text("def (")
    with pytest.raises(ProjectError, match=r"barn\.py, line 1"):
        Project(shop).runnable("low_stock")


def test_code_that_was_mended_to_do_without_a_function_is_not_stale(shop):
    Path("functions/barn.py").unlink()
    replace("code/low_stock.py", "stock_levels()", "{}")
    assert Project(shop).stale_names() == []


def test_hand_written_code_with_no_description_is_never_stale(shop):
    Path("code/mine.py").write_text("def run(): return stock_levels()")
    task("keep", "mine")
    replace("functions/barn.py", "counted", "seen")
    assert Project(shop).why_stale("mine") is None


def test_hand_written_code_goes_stale_when_its_description_is_updated(shop):
    write_task("mine", "def run(): return 1")
    task("update", "mine", "With tax")
    assert Project(shop).why_stale("mine") == "its description changed"


def test_a_functions_hash_does_not_depend_on_how_python_would_write_it(monkeypatch):
    source = b"def f(row): return f\"{row['a']:>{3}}\""
    before = public_functions(source, "one")[0].digests[0]
    monkeypatch.setattr(ast, "unparse", lambda node: "as another version has it")
    assert public_functions(source, "two")[0].digests[0] == before


@pytest.fixture(scope="class")
def compiled(class_shop, class_model):
    seen = SimpleNamespace(original=Path("code/low_stock.py").read_text())
    replace("code/revenue.py", "totals = {}", "totals = dict.fromkeys(stock_levels(), 0)")
    task("compile", "--all", "-y")
    seen.requests_with_nothing_pending = len(class_model.requests)
    seen.mended = Project(class_shop).code("revenue")
    class_model.default = python("def run():\n    return 'new'")
    task("add", "fresh", "Say new")
    task("update", "low_stock", "Say new")
    seen.pending = task("compile", "--all")
    seen.requests = len(class_model.requests)
    seen.history = json.loads(task("history", "low_stock", "--json").stdout)
    seen.restoring = task("restore", "low_stock").stderr
    seen.restored = Path("code/low_stock.py").read_text()
    task("remove", "fresh")
    task("restore", "fresh")
    seen.after_removal = task("run", "fresh").stdout
    task("adhoc", "-y", "Say it once")
    seen.adhoc = logged_runs()[-1]
    return seen


@pytest.mark.xdist_group("tasks-compile-all")
class TestCompileAll:
    def test_asks_no_model_if_nothing_is_pending(self, compiled):
        assert compiled.requests_with_nothing_pending == 0

    def test_adopts_mended_code_with_the_functions_that_it_now_calls(self, compiled):
        assert list(compiled.mended.origin.functions) == ["load_orders", "stock_levels"]

    def test_compiles_only_what_is_pending(self, compiled):
        assert compiled.requests == 2

    @pytest.mark.parametrize("text", ["def run():\n    return 'new'", "-def run(below: int = 10)"])
    def test_shows_new_code_and_the_diff_of_old_code(self, compiled, text):
        assert text in compiled.pending.stdout

    def test_says_how_to_get_replaced_code_back(self, compiled):
        assert "task restore low_stock" in compiled.pending.stderr

    def test_replaced_code_is_listed(self, compiled):
        assert Path(compiled.history[0]["file"]).read_text() == compiled.original

    def test_replaced_code_comes_back(self, compiled):
        assert compiled.restored == compiled.original

    def test_code_for_an_older_description_comes_back_stale(self, compiled):
        assert "It is stale" in compiled.restoring

    def test_a_removed_task_comes_back(self, compiled):
        assert compiled.after_removal == '"new"\n'

    @pytest.mark.parametrize(("field", "text"), [("description", "Say it once"), ("code", "return 'new'")])
    def test_an_adhoc_run_is_logged_whole(self, compiled, field, text):
        assert text in compiled.adhoc[field]


def test_code_is_not_replaced_if_no_copy_can_be_kept(shop):
    Path(".replaced").touch()
    with pytest.raises(ProjectError, match="Cannot keep a copy"):
        Project(shop).store("low_stock", "def run(): ...", "Nothing", [])
    assert "below" in Path("code/low_stock.py").read_text()


def test_a_function_edited_within_one_second_runs_as_it_is_now(shop):
    write_task("charge", "def run():\n    return fee()")
    for fee in (11, 12):
        Path("functions/fees.py").write_text(f"def fee(): return {fee}")
        os.utime("functions/fees.py", (1_800_000_000, 1_800_000_000))
        done = task("run", "charge", env={"PYTHONDONTWRITEBYTECODE": ""})
    assert done.stdout == "12\n"


def test_a_new_function_does_not_replace_a_built_in_of_compiled_code(shop):
    project = Project(shop)
    project.describe("near", "Round it")
    project.store("near", "def run():\n    return round(1.6)\n", "Round it", [])
    Path("functions/golf.py").write_text("def round(number): return 'a round of golf'")
    project.keep("near")
    assert task("run", "near").stdout == "2\n"


def test_a_damaged_first_line_does_not_make_a_stale_task_run(stale):
    replace("code/low_stock.py", '"code":', '\n# "code":')
    with pytest.raises(StaleTaskError):
        stale.runnable("low_stock")


@pytest.mark.parametrize("saved_as", ["One\rTwo\r", "One\r\nTwo", "\ufeff\ufeffOne\nTwo"])
def test_a_description_that_is_only_saved_another_way_is_not_stale(shop, saved_as):
    project = Project(shop)
    project.describe("low_stock", "One\nTwo")
    project.keep("low_stock")
    Path("tasks/low_stock.txt").write_bytes(saved_as.encode())
    assert project.why_stale("low_stock") is None


def test_a_description_with_its_suffix_in_capitals_is_still_watched(stale):
    Path("tasks/low_stock.txt").rename("tasks/low_stock.TXT")
    assert stale.why_stale("low_stock") == "its description changed"


def test_a_description_with_its_suffix_in_capitals_is_a_task(shop):
    Path("tasks/new.TXT").write_text("Count the plums")
    assert Project(shop).stale_names() == ["new"]
