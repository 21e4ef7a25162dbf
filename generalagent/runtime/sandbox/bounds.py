"""What can be read and written from inside the sandbox. File blocks keep to the same."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from generalagent.common.credentials import is_in_credential_store

# A pinned folder stays writable, but cannot be moved or removed, which would free what is covered in it.
How = Literal["read-only", "hidden", "pinned"]
Covers = dict[Path, How]
Access = Literal["writable", "read-only", "hidden"]


@dataclass(frozen=True)
class Bounds:
    """Every path is real: it has no link in it. The rule for the longest path holds."""

    project: Path
    writable: tuple[Path, ...]  # besides the project
    hidden: tuple[Path, ...]
    visible: tuple[Path, ...]  # read-only, even inside a hidden folder

    @cached_property
    def rules(self) -> dict[Path, Access]:
        """Outer paths come first."""
        rules: dict[Path, Access] = dict.fromkeys(self.hidden, "hidden")
        rules |= dict.fromkeys((*self.writable, self.project), "writable")
        for path in sorted(self.visible):
            if _access(rules, path) == "hidden":
                rules[path] = "read-only"
        return dict(sorted(rules.items()))

    def access(self, path: Path, covers: Covers) -> Access:
        real = Path(os.path.realpath(path))
        if is_in_credential_store(str(real)):
            return "hidden"
        return self.access_by_rules(real, covers)

    def access_by_rules(self, real: Path, covers: Covers) -> Access:
        access = _access(self.rules, real)
        around = {covers.get(place) for place in (real, *real.parents)}
        if access == "hidden" or "hidden" in around:
            return "hidden"
        return "read-only" if "read-only" in around else access


def _access(rules: dict[Path, Access], path: Path) -> Access:
    return next((rules[place] for place in (path, *path.parents) if place in rules), "read-only")
