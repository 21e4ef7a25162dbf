import pytest

from tests.support.retrieval import read


@pytest.fixture(autouse=True)
def files(project):
    for name in ("ok.txt", "sub/deep.txt", ".hidden.txt", "credentials.txt", "build/out.txt", "../outside.txt"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("plum")
    (project / ".gitignore").write_text("build/\n")
    (project / "link.txt").symlink_to("../outside.txt")


def test_a_plain_glob_stays_in_its_folder(agent):
    assert read(agent, "*.txt").startswith("Indexed 1 document: ok.txt.\n")


def test_a_file_that_is_named_like_credentials_is_reported(agent):
    assert read(agent, "*.txt").splitlines()[1].startswith("Skipped credentials.txt")


@pytest.mark.parametrize("line", ["**/*.txt", "."])
def test_folders_and_globs_skip_what_is_private_or_ignored(agent, line):
    assert read(agent, line).startswith("Indexed 2 documents: ok.txt, sub/deep.txt.")
