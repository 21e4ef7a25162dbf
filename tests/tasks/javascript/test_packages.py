import io
import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.javascript.packages import Packages
from generalagent.tasks.project import Project
from tests.support import command
from tests.support.javascript import needs_node, run_source
from tests.support.web import WebServer

MANIFEST = {"name": "latin", "version": "1.2.0", "scripts": {"postinstall": "touch ../../ran"}}


def tarball():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(MANIFEST), "index.js": "module.exports = 'Prunus'"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.fixture(scope="class")
def installing(class_library):
    """Adds and removes a package from a registry on loopback."""
    seen = SimpleNamespace()
    packages = Packages(Project(class_library), Settings())
    with WebServer() as registry, pytest.MonkeyPatch.context() as patch:
        version = MANIFEST | {"dist": {"tarball": f"{registry.url}/latin.tgz"}}
        listing = {"name": "latin", "dist-tags": {"latest": "1.2.0"}, "versions": {"1.2.0": version}}
        registry.pages["/latin"] = (200, "application/json", json.dumps(listing).encode())
        registry.pages["/latin.tgz"] = (200, "application/gzip", tarball())
        for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY"):
            patch.setenv(name, registry.url)
        seen.added = command("module", "add", "latin@1").stderr
        seen.versions = packages.versions()
        seen.result = run_source("import plum from 'latin'; export const run = () => plum")
        seen.exported = packages.for_export().files
        packages.remove(["latin"])
        seen.names_after_removal = packages.import_names()
    return seen


@needs_node
@pytest.mark.xdist_group("tasks-javascript-packages")
class TestNpm:
    def test_a_task_can_import_what_was_added(self, installing):
        assert installing.result == "Prunus"

    def test_a_package_is_listed_with_its_version(self, installing):
        assert list(installing.versions.values()) == ["1.2.0"]

    def test_no_install_script_runs(self, installing, class_library):
        assert not (class_library / "ran").exists()

    def test_scripts_that_were_not_run_are_named(self, installing):
        assert "The install scripts of latin were not run" in installing.added

    def test_an_export_has_the_lock(self, installing):
        assert "node_modules/latin" in installing.exported["package-lock.json"]

    def test_remove_drops_it(self, installing):
        assert installing.names_after_removal == set()


@pytest.fixture
def packages(library):
    return Packages(library, Settings(node="/no/such/node"))


@pytest.mark.parametrize(
    "name", ["--ignore-scripts=false", "-g", "user/repo", "a@github:user/repo", "./libs", "a b", ""]
)
def test_what_is_not_a_package_is_refused(packages, name):
    with pytest.raises(ProjectError, match="is not a package"):
        packages.add([name])


def test_only_what_is_listed_can_be_removed(packages):
    with pytest.raises(ProjectError, match=r"-g is not in package\.json"):
        packages.remove(["-g"])


@pytest.mark.parametrize(
    ("manifest", "fault"),
    [
        ({"dependencies": {"a": "file:../a"}}, "names a local file"),
        ({"dependencies": {"a": "^1"}}, "module install"),
        ({"devDependencies": {"a": "^1"}}, "module install"),
        ({"repository": "https://me:hunter2@example.org/a"}, "password in a URL"),
        ([], "must hold an object"),
    ],
)
def test_a_manifest_that_would_leak_or_break_is_not_exported(packages, manifest, fault):
    Path("package.json").write_text(json.dumps(manifest))
    with pytest.raises(ProjectError, match=fault):
        packages.for_export()


def test_an_installed_package_that_is_not_listed_is_found(packages):
    Path("node_modules/@a/b").mkdir(parents=True)
    Path("node_modules/@a/b/package.json").write_text('{"version": "2.0.0"}')
    text = "Try:\n```js\nimport b from '@a/b/part';\nimport fs from 'fs';\n```"
    assert packages.unlisted(text) == {"@a/b": "@a/b@^2.0.0"}
