"""What the benchmarks share: a scratch home and project, timing, and the report."""

import os
import platform
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from generalagent.settings import VARIABLES


@contextmanager
def scratch():
    """Work in an empty project, with a scratch home and none of the user's settings. Yields the folder above both."""
    ours = {name for names in VARIABLES.values() for name in names}
    kept = {name: value for name, value in os.environ.items() if name not in ours and not name.startswith("XDG_")}
    with tempfile.TemporaryDirectory() as name:
        base = Path(name).resolve()
        for folder in ("home", "project"):
            (base / folder).mkdir()
        with mock.patch.dict(os.environ, kept | {"HOME": str(base / "home")}, clear=True), chdir(base / "project"):
            yield base


def timed(work, *arguments, **keywords):
    began = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - began


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def heading(title):
    print(f"{title} ({os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()})")


def report(label, value, most=None, detail=""):
    verdict = "" if most is None else f"  target {most:g} or less: {'met' if value <= most else 'MISSED'}"
    print(f"  {label:<58}{value:8.2f}{verdict}  {detail}".rstrip(), flush=True)
