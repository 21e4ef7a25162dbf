"""Secrets in the less usual `.env` files, and passwords that are parameters."""

import pytest

from generalagent.common.masking import Secrets, StreamMasker, env_files

PASSWORD = "Zx81kqpLm2"
WITH_PARAMETER = [
    f"jdbc:postgresql://db/shop?user=ada&password={PASSWORD}&ssl=true",
    f"mysql://db/shop?password={PASSWORD}",
    f"Server=db;User Id=ada;Password={PASSWORD};",
    f"Driver=ODBC;Uid=ada;Pwd={PASSWORD};",
    f"AccountName=shop;AccountKey={PASSWORD}==;EndpointSuffix=core.windows.net",
]


def watching(folder):
    secrets = Secrets()
    secrets.watch(folder)
    return secrets


@pytest.mark.parametrize("name", [".env.test", ".env.production.local", "prod.env"])
def test_any_env_file_is_read(tmp_path, name):
    (tmp_path / name).write_text(f"db_password={PASSWORD}\n")
    assert PASSWORD not in watching(tmp_path).mask(PASSWORD)


@pytest.mark.parametrize("name", [".env.example", "sample.env"])
def test_an_example_holds_no_secrets(tmp_path, name):
    (tmp_path / name).write_text(f"db_password={PASSWORD}\n")
    assert watching(tmp_path).mask(PASSWORD) == PASSWORD


def test_a_file_that_appears_later_is_read(tmp_path):
    secrets = watching(tmp_path)
    secrets.refresh()
    (tmp_path / "prod.env").write_text(f"db_password={PASSWORD}\n")
    secrets.refresh()
    assert PASSWORD not in secrets.mask(PASSWORD)


def test_a_change_to_a_file_is_read_though_its_folder_is_not_listed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(env_files, "_TICK", -1)
    (tmp_path / "prod.env").write_text("debug=1\n")
    secrets = watching(tmp_path)
    secrets.refresh()
    (tmp_path / "prod.env").write_text(f"db_password={PASSWORD}\n")
    secrets.refresh()
    assert PASSWORD not in secrets.mask(PASSWORD)


@pytest.mark.parametrize("text", WITH_PARAMETER)
def test_a_password_parameter_is_masked(text):
    assert PASSWORD not in Secrets().mask(text)


@pytest.mark.parametrize("text", WITH_PARAMETER)
def test_it_is_masked_letter_by_letter_too(text):
    stream = StreamMasker(Secrets())
    assert "".join(map(stream.feed, text)) + stream.flush() == Secrets().mask(text)


@pytest.mark.parametrize(
    "text", ["?password={password}", "&password=%s&x=1", "a=1;password=form.password_field", "f(password=secret2go)"]
)
def test_code_that_names_a_password_is_left_alone(text):
    assert Secrets().mask(text) == text


def test_a_change_of_folder_on_one_line_is_left_alone():
    assert Secrets().mask("cd;PWD=/srv/app2") == "cd;PWD=/srv/app2"


@pytest.mark.parametrize(("below", "is_found"), [("apps/web", True), ("node_modules/left", False), ("a/b/c/d", False)])
def test_env_files_are_looked_for_in_the_projects_own_subfolders(project, below, is_found):
    (project / below).mkdir(parents=True)
    (project / below / ".env").touch()
    assert (project / below in env_files.folders_with_env_files(project)) == is_found


def test_a_password_is_masked_as_bash_exports_it():
    secrets = Secrets()
    secrets.learn([("DB_PASSWORD", "Zx81$kqp")])
    assert "kqp" not in secrets.mask(r'declare -x DB_PASSWORD="Zx81\$kqp"')
