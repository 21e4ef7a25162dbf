import os

from generalagent.common.ignore import is_ordinary


def test_an_ignored_file_is_known_in_another_case_where_the_disk_finds_it(project, monkeypatch):
    (project / ".gitignore").write_text("local.yml\n")
    (project / "local.yml").touch()
    monkeypatch.setattr(os.path, "lexists", lambda path: os.path.exists(path.with_name(path.name.lower())))
    assert not is_ordinary(project / "Local.yml", project)


def test_a_rule_for_folders_covers_the_folder_itself(project):
    (project / ".gitignore").write_text("build/\n")
    (project / "build").mkdir()
    assert not is_ordinary(project / "build", project)
