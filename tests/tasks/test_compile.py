import json
from pathlib import Path

import pytest

from generalagent.tasks import checks
from generalagent.tasks.project import Project
from tests.support import command, python
from tests.support.server import Say
from tests.support.terminal import Terminal

COUNT = "def run(fruit: str) -> int:\n    return sum(order['fruit'] == fruit for order in load_orders())"


def task(*arguments, code=0, **options):
    done = command("task", *arguments, **options)
    assert done.returncode == code and "Unexpected" not in done.stderr, done.stderr
    return done


def test_init_add_compile_run(server, project):
    (project / ".gitignore").write_text("mine")
    command("init", "."), command("init", ".")
    assert (project / ".gitignore").read_text().split()[:3] == ["mine", ".env", ".venv/"]
    (project / "instructions.txt").write_bytes("Use {{ metric }} units.\r\n".encode("utf-16"))
    (project / "functions/a.py").write_text(
        'def area(r: float) -> float:\n    """In m²."""\n    return 3 * r * r\ndef _own(): ...'
    )
    task("add", "disc", "The area of a disc")
    assert (
        "already" in task("add", "disc", "Again", code=1).stderr and "name" in task("add", "../x", "d", code=1).stderr
    )
    assert "not compiled" in task("run", "disc", "1", code=1).stderr
    server.say(python("def run(r: float):\n    return area(r, 2)"), python("def run(r: float):\n    return area(r)"))
    task("compile", "disc")
    assert all(text in server.last for text in ("def area(r: float)", "In m².", "{{ metric }}", "too many positional"))
    assert "3 * r" not in server.last and "_own" not in server.last
    assert task("run", "disc", "2", env={"OPENAI_API_KEY": "", "OPENAI_API_BASE": ""}).stdout == "12.0\n"
    assert [(row["name"], row["status"]) for row in json.loads(task("list", "--json").stdout)] == [("disc", "compiled")]
    assert (
        "return area(r)" in task("show", "disc").stdout
        and json.loads(task("functions", "--json").stdout)[0]["name"] == "area"
    )
    task("remove", "disc")
    assert task("list").stdout == ""


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("def run(:", "Line 1"),
        ("def run():\n    break", "outside loop"),
        ("def other(): ...", "named run"),
        ("def run(a): ...", "a type"),
        ("def run(a: object): ...", "must be made of"),
        ("def run():\n    return [nothing(x) for x in []]", "nothing is not defined"),
        ("def run():\n    return stock_levels(1)", "wrong arguments"),
        ("import numpy\ndef run(): ...", "numpy is neither"),
        ("from libs import tables\ndef run(): ...", "libs.tables is neither"),
        ("def run():\n    from urllib import request", "reaches outside"),
        ("def load_orders(): return []\ndef run(): ...", "do not define"),
        ("def run(): ...\nrun()", "top level"),
        (
            "import json, yaml\nN = 1\ndef run(a: 'list[int] | None'):\n    return [N + x for x in a], DATA_FILES",
            None,
        ),
    ],
)
def test_code_is_checked_without_running_it(shop, source, fault):
    found = checks.faults(source, Project(shop).catalogue().whole(), {"yaml"})
    assert (fault in found[0] and len(found) == 1) if fault else found == []


def test_a_failed_compile_keeps_the_last_good_code(server, shop):
    before = Path("code/revenue.py").read_text()
    server.default = python("open('ran', 'w')\ndef run(): missing()")
    assert "after 3 repairs" in task("compile", "revenue", code=1).stderr and len(server.requests) == 4
    server.say("No function can send email.")
    assert "can send email" in task("compile", "revenue", code=1).stderr
    assert Path("code/revenue.py").read_text() == before and not Path("ran").exists()


def test_examples_are_the_most_similar_or_those_chosen(server, shop):
    Path("generalagent.toml").write_text("examples = 1")
    server.default = python(COUNT)
    task("add", "late", "Count the unpaid orders")
    task("compile", "late")
    assert "days: int" in server.last and "below: int" not in server.last
    task("example", "add", "low_stock")
    task("compile", "late")
    assert "below: int" in server.last and task("example", "list").stdout == "low_stock\n"
    task("example", "remove", "low_stock")
    assert task("example", "list", "--json").stdout == "[]\n"


def test_migrate_recompiles_only_what_changed_and_asks_about_hand_edits(server, shop):
    def replace(path, old, new):
        Path(path).write_bytes(Path(path).read_bytes().replace(old, new))

    for path in ("functions/barn.py", "code/low_stock.py", "tasks/low_stock.txt"):
        replace(path, b"\n", b"\r\n")
    replace("functions/barn.py", b"    rows =", b"    # a comment\r\n    rows =")
    assert task("migrate", "--dry").stdout == "" and "edited" not in task("list").stdout
    replace("functions/orders.py", b"Every order", b"All orders")
    replace("code/overdue.py", b"> days", b">= days")
    assert task("migrate", "--dry").stdout == "overdue\nrevenue\n" and server.requests == []
    server.default = python(COUNT)
    assert "edited by hand" in task("migrate", code=3, env={"AUTO_RUN": "y"}).stderr
    assert ">= days" in Path("code/overdue.py").read_text() and len(server.requests) == 1
    task("migrate", "-y")
    Path("code/low_stock.py").write_text("# A licence\n" + Path("code/low_stock.py").read_text())
    task("update", "low_stock", "Something else")
    assert task("migrate", "--dry").stdout == "low_stock\n"


def test_fix_shows_the_diff_and_its_feedback_outlives_a_recompile(server, shop):
    source = Project(shop).code("low_stock").source
    server.default = python(source.replace("< below", "<= below").strip())
    assert "+    return sorted(" in task("fix", "low_stock", "include the limit itself").stdout
    task("compile", "low_stock")
    assert "include the limit itself" in server.last


def test_a_broken_function_file_is_named_and_spares_other_tasks(server, shop):
    Path("functions/barn.py").write_text("\ndef broken(:")
    for arguments in (["functions"], ["compile", "--all"], ["run", "low_stock"], ["migrate", "--dry"]):
        assert "functions/barn.py, line 2" in task(*arguments, code=1).stderr
    assert task("run", "revenue", "2026-09").stdout.startswith("{") and server.requests == []


def test_adhoc_asks_before_it_runs(server, shop):
    server.default = python("def run():\n    open('ran', 'w')\n    return len(load_orders())")
    assert "load_orders" in task("adhoc", "count the orders", code=3).stderr and not Path("ran").exists()
    assert task("adhoc", "-y", "count the orders").stdout == "40\n"


def test_the_chat_offers_tasks_and_saves_new_ones(server, shop):
    Path("functions/barn.py").write_text(Path("functions/barn.py").read_text() + "\nopen('imported', 'w')")
    described = COUNT.replace("\n", '\n    """Count the orders for a fruit."""\n')
    server.say(
        Say(calls=[("low_stock", {"below": 5})]),
        "Quince.",
        python(described),
        Say(calls=[("count", {"fruit": "fig"})]),
        "None.",
    )
    with Terminal() as chat:
        chat.say("What is low?").wait("say why not")
        assert not Path("imported").exists()
        assert '["quince"]' in chat.answer("y").ready().text
        assert "Saved as code/count.py" in chat.say("/save count").ready().text and "What is low?" in server.last
        assert "\n0\n" in chat.say("And figs?").answer("y").ready().text
    assert Path("tasks/count.txt").read_text() == "Count the orders for a fruit.\n"
    assert "count" not in task("migrate", "--dry").stdout
