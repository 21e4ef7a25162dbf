import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.tasks.project import Project
from generalagent.tasks.python.modules import Modules, package_of
from tests.support import command
from tests.support.project import task, write_task

WHEEL = {
    "latin.py": "plum = 'Prunus'",
    "fruit_names-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: fruit-names\nVersion: 1.0\n",
    "fruit_names-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "fruit_names-1.0.dist-info/RECORD": "latin.py,,\n",
}


@pytest.mark.parametrize(
    "line",
    [
        "Fruit_Names",
        "  fruit.names  # for labels",
        "fruit-names[latin,greek] >=1, <2",
        "fruit-names (>=1)",
        "fruit-names; python_version < '4'",
        "fruit-names @ https://${TOKEN}@example.org/f.zip#sha256=00",
        "fruit-names==${VERSION}",
        "fruit-names>=1.0.*",
        "fruit-names==1.0 \\",
        "fruit-names==1.0 --hash=sha256:00",
    ],
)
def test_a_line_names_its_package(line):
    assert package_of(line) == "fruit-names"


@pytest.mark.parametrize(
    "line", ["", "# fruit", "-r more.txt", "    --hash=sha256:00", "./fruit", "git+https://example.org/f#egg=f", "a b"]
)
def test_other_lines_name_no_package(line):
    assert package_of(line) is None


@pytest.fixture(scope="class")
def installing(class_shop):
    """Adds, removes and installs a package from a wheel in a local folder."""
    seen = SimpleNamespace()
    wheels = class_shop.parent
    with zipfile.ZipFile(wheels / "fruit_names-1.0-py3-none-any.whl", "w") as archive:
        for name, content in WHEEL.items():
            archive.writestr(name, content)
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    requirements = Path("requirements.txt")
    write_task("name", "import latin\ndef run():\n    return latin.plum")

    seen.absent_status = command("module", "add", "absent", env=env).returncode
    seen.absent_is_recorded = requirements.exists()

    command("module", "add", "fruit-names>=1", env=env)
    seen.result_after_add = task("run", "name").stdout
    seen.listed = command("module", "list").stdout
    seen.import_names = Modules(Project(class_shop)).import_names()

    command("module", "remove", "Fruit_Names", env=env)
    seen.error_after_remove = task("run", "name", code=1).stderr
    seen.requirements_after_remove = requirements.read_text()

    requirements.write_text("fruit-names\n")
    command("module", "install", env=env)
    seen.result_after_install = task("run", "name").stdout
    return seen


@pytest.mark.xdist_group("tasks-modules")
class TestTheProjectsVirtualenv:
    def test_adding_an_absent_package_fails(self, installing):
        assert installing.absent_status == 1

    def test_an_absent_package_is_not_recorded(self, installing):
        assert not installing.absent_is_recorded

    def test_a_task_can_import_what_was_added(self, installing):
        assert installing.result_after_add == '"Prunus"\n'

    def test_a_requirement_is_listed_with_its_version(self, installing):
        assert installing.listed == "fruit-names>=1  (1.0)\n"

    def test_a_package_is_known_by_its_import_name(self, installing):
        assert installing.import_names == {"latin"}

    def test_remove_uninstalls(self, installing):
        assert "No module named" in installing.error_after_remove

    def test_remove_drops_the_line_however_the_name_is_spelt(self, installing):
        assert installing.requirements_after_remove == ""

    def test_install_follows_the_file(self, installing):
        assert installing.result_after_install == '"Prunus"\n'
