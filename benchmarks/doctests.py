"""Reads the examples in the docstrings of installed libraries, and makes them fit to run as blocks."""

import ast
import doctest
import importlib
import inspect
import re
import warnings
from dataclasses import dataclass

MODULES = """
    _pydecimal _threading_local ast builtins collections dataclasses difflib enum fractions functools hashlib heapq
    http.cookies inspect ipaddress itertools json pickle pickletools statistics textwrap typing unittest.mock uuid
    numpy numpy.char numpy.fft numpy.lib.recfunctions numpy.lib.stride_tricks numpy.linalg numpy.ma numpy.polynomial
    numpy.random numpy.rec
    pandas pandas.api.extensions pandas.api.types pandas.api.typing pandas.arrays pandas.tseries.offsets
    scipy.cluster.hierarchy scipy.interpolate scipy.linalg scipy.ndimage scipy.optimize scipy.signal scipy.sparse
    scipy.spatial scipy.spatial.transform scipy.stats
"""
MOST_EXAMPLES = 15  # of one docstring
UNSAFE = re.compile(
    r"""
    ://|socket|urlopen|download|datasets|DataSource  # the network
    |plt\b|plot|matplotlib|\.hist\(|clipboard|\binput\(|\bhelp\(|\bpdb\b  # a display or a person
    |['"](/\w|~|\.\./)|\bos\.|shutil|subprocess|multiprocessing|workers|\bexit\(  # outside the scratch folder
    |\bid\(|\bhash\(|getrefcount|getsizeof|\.ctypes|__array_interface__|\bempty(_like)?\(|ndarray\(  # addresses
    |\bnow\b|\btoday\b|timeit|```
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Docstring:
    """The examples of one docstring as blocks. The first block holds the imports that they take for granted."""

    name: str
    blocks: tuple


def collect(wanted=""):
    """Every docstring that has at least two usable examples, and whose name matches the pattern `wanted`."""
    found = []
    seen = set()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module_name in MODULES.split():
            try:
                module = importlib.import_module(module_name)
            except ImportError:
                continue
            for name, text in texts(module):
                if text in seen or not re.search(wanted, name):
                    continue
                seen.add(text)
                examples = usable_examples(text)
                if len(examples) > 1:
                    found.append(Docstring(name, (imports_for(module, examples), *examples)))
    return found


def texts(module):
    """The docstrings of a module, of its public names, and of its classes' members."""
    owners = {module.__name__: module}
    for name in getattr(module, "__all__", None) or dir(module):
        value = getattr(module, name, None)
        if name.startswith("_") or inspect.ismodule(value):
            continue
        owners[f"{module.__name__}.{name}"] = value
        if inspect.isclass(value):
            for member in dir(value):
                owners[f"{module.__name__}.{name}.{member}"] = getattr(value, member, None)
    for name, owner in owners.items():
        text = getattr(owner, "__doc__", None)
        if isinstance(text, str) and ">>>" in text:
            yield name, text


def usable_examples(text):
    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return []
    usable = []
    for example in examples:
        if example.options.get(doctest.SKIP) or UNSAFE.search(example.source):
            continue
        try:
            source = ast.unparse(ast.parse(example.source))
        except SyntaxError:
            continue
        if source:
            usable.append(source.replace("default_rng()", "default_rng(0)"))
    return usable[:MOST_EXAMPLES]


def imports_for(module, examples):
    used = {node.id for node in ast.walk(ast.parse("\n".join(examples))) if isinstance(node, ast.Name)}
    package = module.__name__.partition(".")[0]
    lines = [f"import {module.__name__}"]
    if package in ("numpy", "pandas", "scipy"):
        lines.append("import numpy as np")
        if any("random" in example or "rvs" in example or "sample" in example for example in examples):
            lines.append("np.random.seed(0)")
    if package == "pandas":
        lines.append("import pandas as pd")
    elif package != "builtins":
        for name in sorted(used & vars(module).keys() - {"np", package}):
            lines.append(f"from {module.__name__} import {name}")
    return "\n".join(lines)


def with_suffix(docstring, suffix):
    """The docstring with `suffix` added to its variables, so that it can share a namespace with others."""
    trees = [ast.parse(block) for block in docstring.blocks]
    renamer = Renamer({name for tree in trees for name in bound_in(tree)}, suffix)
    return Docstring(docstring.name, tuple(ast.unparse(renamer.visit(tree)) for tree in trees))


def bound_in(node):
    """The names that a piece of code binds in its own scope, apart from modules that go by their usual names."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield child.name
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id
        elif isinstance(child, ast.ImportFrom):
            yield from (alias.asname or alias.name for alias in child.names if alias.name != "*")
        else:
            yield from bound_in(child)


class Renamer(ast.NodeTransformer):
    def __init__(self, names, suffix):
        self.names = names
        self.suffix = suffix

    def renamed(self, name):
        return name + self.suffix if name in self.names else name

    def visit_Name(self, node):
        node.id = self.renamed(node.id)
        return node

    def visit_ImportFrom(self, node):
        for alias in node.names:
            if (alias.asname or alias.name) in self.names:
                alias.asname = self.renamed(alias.asname or alias.name)
        return node

    def visit_scope(self, node):
        """Leave alone the names that a function or a class binds for itself."""
        if not isinstance(node, ast.Lambda):
            node.name = self.renamed(node.name)
        own = set(bound_in(node))
        if not isinstance(node, ast.ClassDef):
            own |= {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        return Renamer(self.names - own, self.suffix).generic_visit(node)

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = visit_Lambda = visit_scope
