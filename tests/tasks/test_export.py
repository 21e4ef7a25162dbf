import sys
from pathlib import Path

import pytest

from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.export import export
from generalagent.tasks.project import Project
from tests.support import KEY, command, stored_bytes
from tests.support.project import serving, streamed_text
from tests.support.server import Say

PASSWORD = "correct-horse"


@pytest.mark.parametrize("secret", [PASSWORD, KEY])
def test_a_file_that_holds_a_secret_stops_the_export(shop, tmp_path, secret):
    Path(".env").write_text(f"SHOP_PASSWORD={PASSWORD}\n")
    Path("libs/leak.py").write_text(f"x = '{secret}'")
    done = command("export", tmp_path / "out", env={"OPENAI_API_KEY": KEY})
    assert done.returncode == 1
    assert "libs/leak.py" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"crm_9fA7xQ21bbZ0", "CRM_TOKEN"),
        (PASSWORD.encode("utf-16"), "SHOP_PASSWORD"),
        (b"password = 's3cr3tPw9'", "DB_URL"),
    ],
)
def test_a_secret_in_another_form_stops_it_too(shop, tmp_path, monkeypatch, content, named):
    monkeypatch.setenv("CRM_TOKEN", "crm_9fA7xQ21bbZ0")
    Path(".env").write_text(f"SHOP_PASSWORD={PASSWORD}\nDB_URL=postgres://al:s3cr3tPw9@db/shop\n")
    Path("data/notes.txt").write_bytes(content)
    with pytest.raises(ProjectError, match=named):
        export(Project(shop), tmp_path / "out", Settings())


@pytest.fixture(scope="class")
def target(class_shop):
    return class_shop.parent / "out"


@pytest.fixture(scope="class")
def exported(target):
    Path(".env").write_text(f"SHOP_PASSWORD={PASSWORD}\n")
    Path("data/credentials.json").write_text("{}")
    Path("data/settings").symlink_to("../.env")
    return command("export", target)


@pytest.mark.xdist_group("tasks-export")
@pytest.mark.usefixtures("exported")
class TestAnExport:
    def test_names_what_it_left_out(self, exported):
        assert "data/credentials.json, data/settings" in exported.stderr

    def test_holds_no_secret(self, target):
        assert PASSWORD.encode() not in stored_bytes(target)

    def test_is_not_overwritten(self, class_shop, target):
        assert "not empty" in command("export", target, cwd=class_shop).stderr

    @pytest.mark.parametrize("name", ["click", "uvicorn"])
    def test_requires_what_the_server_needs(self, target, name):
        assert name in (target / "requirements.txt").read_text()

    @pytest.mark.parametrize("text", ["generalagent", "torch", "extra =="])
    def test_requires_neither_this_package_nor_its_other_extras(self, target, text):
        assert text not in (target / "requirements.txt").read_text()

    def test_streams_to_the_openai_client(self, server, target):
        server.say(Say("Looking.", calls=[("low_stock", {"below": 5})]), "Quince.")
        with serving(program=[sys.executable, target / "main.py", "--http"]) as client:
            text = streamed_text(client, [{"role": "user", "content": "What is low?"}])
        assert text == "Looking.\n\nQuince."


def test_ignored_files_and_key_files_are_left_out_and_named(shop, tmp_path):
    Path(".gitignore").write_text("local_*\ncode/\n")
    for name in ("libs/api_key.txt", "libs/local_settings.py", "data/local_notes.csv"):
        Path(name).write_text("private = 1")
    done = command("export", tmp_path / "out")
    assert "data/local_notes.csv, libs/api_key.txt, libs/local_settings.py\n" in done.stderr
    assert not (tmp_path / "out/libs/api_key.txt").exists()


def test_a_project_that_its_repository_ignores_whole_is_still_exported(shop, tmp_path):
    (shop.parent / ".git").mkdir()
    (shop.parent / ".gitignore").write_text(f"{shop.name}/\n")
    command("export", tmp_path / "out")
    assert (tmp_path / "out/data/stock.csv").exists()


def test_an_export_that_would_lack_a_tasks_function_is_refused(shop, tmp_path):
    Path(".gitignore").write_text("barn.py\n")
    assert "low_stock would lack a function" in command("export", tmp_path / "out").stderr
