"""The workspaces that release 0.1.0 stored. `make_format_1_full.py`, beside the archive, says what is in them."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from generalagent.settings import data_folder
from tests.support import REPOSITORY

ARCHIVE = REPOSITORY / "tests/workspace/fixtures/format-1-full.tar.gz"


def unpack(name, project, with_key=True):
    """Put one of the archive's projects in `project`, and give its workspace. The key makes us its owner."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "xpzf", ARCHIVE, "-C", folder], check=True)
        shutil.copytree(Path(folder, name), project, symlinks=True, dirs_exist_ok=True)
        if with_key:
            data_folder().mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(folder, "signing-key"), data_folder())
    return project / "data"
