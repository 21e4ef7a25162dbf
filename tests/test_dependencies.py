"""setup.cfg declares every package that generalagent imports."""

import ast
import sys
from configparser import ConfigParser
from functools import cache
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import REPOSITORY

PACKAGE = REPOSITORY / "generalagent"
# The code that runs only with an extra, and so may import that extra's packages.
EXTRAS = {
    "acp": "acp",
    "server": "serve",
    "tools/mcp.py": "mcp",
    "tools/mcp_config.py": "mcp",
    "llm/local.py": "local",
    "tasks/javascript": "javascript",
}
# It runs in the user's Python, and imports a library there only if the user's own code uses it.
WORKER = PACKAGE / "runtime/worker"
# It rebuilds the arrays and tables that a block gives a tool, for a program that has those libraries.
TABLES = PACKAGE / "runtime/table_arguments.py"

distributions_by_module = cache(metadata.packages_distributions)


def declared_for(path):
    config = ConfigParser()
    config.read(REPOSITORY / "setup.cfg")
    lines = config["options"]["install_requires"].splitlines()
    for place, extra in EXTRAS.items():
        if path.is_relative_to(PACKAGE / place):
            lines += config["options.extras_require"][extra].splitlines()
    return {canonicalize_name(Requirement(line).name) for line in lines if line}


def imported_modules(source):
    """Yield what is imported anywhere in the source, by a statement or by `import_module` with a literal name."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom(level=0):
                yield node.module
            case ast.Call(args=[ast.Constant(str(name))]) if ast.unparse(node.func).endswith("import_module"):
                yield name


def undeclared(path, source):
    tops = {module.partition(".")[0] for module in imported_modules(source)}
    missing = set()
    for top in tops - sys.stdlib_module_names - {"generalagent"}:
        providers = distributions_by_module().get(top, [top])  # an extra need not be installed
        if declared_for(path).isdisjoint(map(canonicalize_name, providers)):
            missing.add(top)
    return missing


def test_every_imported_package_is_declared():
    paths = [path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(WORKER) and path != TABLES]
    faults = [f"{path} imports {name}" for path in paths for name in undeclared(path, path.read_text())]
    assert faults == []


@pytest.mark.parametrize(
    "source", ["import pandas.io", "def f():\n    from pandas import io", "importlib.import_module('pandas')"]
)
def test_an_undeclared_import_is_found(source):
    assert undeclared(PACKAGE / "agent.py", source) == {"pandas"}


def test_an_extras_package_is_undeclared_outside_that_extras_code():
    assert undeclared(PACKAGE / "agent.py", "import starlette") == {"starlette"}
