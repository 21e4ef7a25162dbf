from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.tasks.project import Project
from tests.support import python
from tests.support.project import task

COUNT = python("def run(fruit: str) -> int:\n    return sum(order['fruit'] == fruit for order in load_orders())")
TOUCH_AND_COUNT = python("def run():\n    open('ran', 'w')\n    return len(load_orders())")


def replace(path, old, new):
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new))


@pytest.fixture(scope="class")
def failures(class_shop, class_model):
    seen = SimpleNamespace(before=Path("code/revenue.py").read_text())
    class_model.default = python("open('ran', 'w')\ndef run(): missing()")
    seen.faulty = task("compile", "revenue", code=1).stderr
    seen.attempts = len(class_model.requests)
    class_model.say("No function can send email.")
    seen.refused = task("compile", "revenue", code=1).stderr
    return seen


@pytest.mark.xdist_group("tasks-failed-compile")
class TestAFailedCompile:
    def test_says_that_the_repairs_ran_out(self, failures):
        assert "after 3 repairs" in failures.faulty

    def test_asks_once_and_then_once_for_each_repair(self, failures):
        assert failures.attempts == 4

    def test_passes_on_why_the_model_wrote_no_code(self, failures):
        assert "can send email" in failures.refused

    def test_keeps_the_last_good_code(self, failures, class_shop):
        assert (class_shop / "code/revenue.py").read_text() == failures.before

    def test_runs_nothing(self, failures, class_shop):
        assert not (class_shop / "ran").exists()


@pytest.fixture(scope="class")
def examples(class_shop, class_model):
    seen = SimpleNamespace()
    Path("generalagent.toml").write_text("examples = 1")
    class_model.default = COUNT
    task("add", "late", "Count the unpaid orders")
    task("compile", "late")
    seen.by_likeness = class_model.last
    task("example", "add", "low_stock")
    task("compile", "late")
    seen.by_choice = class_model.last
    seen.chosen = task("example", "list").stdout
    task("example", "remove", "low_stock")
    seen.chosen_after_removal = task("example", "list", "--json").stdout
    return seen


@pytest.mark.xdist_group("tasks-examples")
class TestExamples:
    def test_the_most_similar_task_is_shown(self, examples):
        assert "days: int" in examples.by_likeness

    def test_no_more_are_shown_than_the_project_allows(self, examples):
        assert "below: int" not in examples.by_likeness

    def test_a_chosen_task_is_shown_instead(self, examples):
        assert "below: int" in examples.by_choice

    def test_the_choice_is_listed(self, examples):
        assert examples.chosen == "low_stock\n"

    def test_the_choice_can_be_taken_back(self, examples):
        assert examples.chosen_after_removal == "[]\n"


@pytest.fixture(scope="class")
def migration(class_shop, class_model):
    seen = SimpleNamespace()
    for path in ("functions/barn.py", "code/low_stock.py", "tasks/low_stock.txt"):
        replace(path, b"\n", b"\r\n")
    replace("functions/barn.py", b"    rows =", b"    # a comment\r\n    rows =")
    seen.stale_after_layout = task("migrate", "--dry").stdout
    seen.list_after_layout = task("list").stdout

    replace("functions/orders.py", b"Every order", b"All orders")
    replace("code/overdue.py", b"> days", b">= days")
    seen.stale_after_function = task("migrate", "--dry").stdout
    seen.dry_requests = len(class_model.requests)

    class_model.default = COUNT
    seen.without_yes = task("migrate", code=3, env={"AUTO_RUN": "y"}).stderr
    seen.code_without_yes = Path("code/overdue.py").read_text()
    seen.requests_without_yes = len(class_model.requests)
    task("migrate", "-y")
    seen.code_with_yes = Path("code/overdue.py").read_text()

    Path("code/low_stock.py").write_text("# A licence\n" + Path("code/low_stock.py").read_text())
    task("update", "low_stock", "Something else")
    seen.stale_after_update = task("migrate", "--dry").stdout
    return seen


@pytest.mark.xdist_group("tasks-migrate")
class TestMigrate:
    def test_line_ends_and_comments_make_nothing_stale(self, migration):
        assert migration.stale_after_layout == ""

    def test_line_ends_are_no_hand_edit(self, migration):
        assert "edited" not in migration.list_after_layout

    def test_a_changed_function_makes_its_callers_stale(self, migration):
        assert migration.stale_after_function == "overdue\nrevenue\n"

    def test_a_dry_run_asks_no_model(self, migration):
        assert migration.dry_requests == 0

    def test_a_hand_edit_is_named_even_with_auto_run(self, migration):
        assert "edited by hand" in migration.without_yes

    def test_a_hand_edit_is_kept(self, migration):
        assert ">= days" in migration.code_without_yes

    def test_the_other_stale_task_is_still_compiled(self, migration):
        assert migration.requests_without_yes == 1

    def test_yes_gives_up_the_hand_edit(self, migration):
        assert ">= days" not in migration.code_with_yes

    def test_a_new_description_is_noticed_under_a_licence_line(self, migration):
        assert migration.stale_after_update == "low_stock\n"


@pytest.fixture(scope="class")
def fixing(class_shop, class_model):
    source = Project(class_shop).code("low_stock").source
    class_model.default = python(source.replace("< below", "<= below").strip())
    shown = task("fix", "low_stock", "include the limit itself").stdout
    task("compile", "low_stock")
    return SimpleNamespace(shown=shown, later_request=class_model.last)


@pytest.mark.xdist_group("tasks-fix")
class TestFix:
    def test_shows_the_diff(self, fixing):
        assert "+    return sorted(" in fixing.shown

    def test_its_feedback_outlives_a_recompile(self, fixing):
        assert "include the limit itself" in fixing.later_request


def test_adhoc_with_nobody_to_ask_shows_the_code_and_does_not_run_it(server, shop):
    server.default = TOUCH_AND_COUNT
    assert "load_orders" in task("adhoc", "count the orders", code=3).stderr
    assert not Path("ran").exists()


def test_adhoc_runs_with_yes(server, shop):
    server.default = TOUCH_AND_COUNT
    assert task("adhoc", "-y", "count the orders").stdout == "40\n"


def test_a_compile_that_stops_at_the_cost_limit_says_so(shop, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_MODEL", "gpt-6.2-sol")
    monkeypatch.setenv("GENERALAGENT_MAX_COST", "0.000001")
    server.default = python("def run(): missing()")
    assert "cost limit" in task("compile", "revenue", code=1).stderr
