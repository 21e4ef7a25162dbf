"""Says what the sandbox has to cover before an action, and afterwards brings what it did within undo's reach."""

import os
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.workspace.files import databases
from generalagent.workspace.files.guard import keys
from generalagent.workspace.files.guard.covers import arranged
from generalagent.workspace.files.guard.repositories import GuardedRepositories
from generalagent.workspace.files.guard.vault import give_access
from generalagent.workspace.files.mirror import Mirror
from generalagent.workspace.files.stamps import (
    ABSENT,
    PRIVATE,
    REBUILDABLE,
    Listing,
    Stamp,
    changed_at,
    is_within,
)
from generalagent.workspace.files.survey import Survey

_DATABASE_ENDINGS = (".db", ".sqlite", ".sqlite3", ".duckdb", "-wal", "-shm", ".wal")
_MOST_NAMED = 5


class Guard:
    def __init__(self, survey: Survey, mirror: Mirror, place: Path, ours: Sequence[str]) -> None:
        self._root = survey.root
        self._survey = survey
        self._mirror = mirror
        survey.vacated = mirror.vacated
        self._ours = [folder for folder in ours if is_within(folder, self._root) and folder != self._root]
        self.repositories = GuardedRepositories(self._root, place, mirror.budget)
        self._databases: set[str] | None = None  # that other programs have open, as of the turn's first action
        self._arranged: tuple[object, dict[str, str]] = (None, {})
        self._said: set[str] = set()
        self._news: list[str] = []

    def begin_turn(self) -> None:
        self.repositories.made.clear()
        self._mirror.exempt.clear()
        self._mirror.vacated.clear()
        self._survey.opened.clear()
        self._databases = None

    def covers(self, tops: Collection[str], outside: Collection[str], box: int) -> dict[str, str]:
        """`outside` are the git folders beyond the project that can be written, and `box` the sandbox's process."""
        listing = self._mirror.listing
        bases = [self._root, *outside]
        pointers = {os.path.join(top, ".git") for top in tops} | self._mirror.git_pointers
        self.repositories.prepare(pointers, tops, bases)
        if self._databases is None:
            self._databases = self._databases_in_use(box)
        uncopied = self._mirror.uncopied - self._mirror.exempt - pointers
        hidden = {path for path in uncopied if listing[path].closed == PRIVATE}
        hidden.update(filter(os.path.isdir, self._survey.workspaces.difference(self._ours)))
        read_only = {path for path in uncopied if listing[path].closed != REBUILDABLE} | self._databases
        wanted = (read_only | self.repositories.read_only, hidden, {*self.repositories.pinned, *self._ours}, bases)
        if wanted != self._arranged[0]:
            self._arranged = (wanted, arranged(*wanted))
        for folder in self.repositories.too_large - self._said:
            self._said.add(folder)
            self._tell("Too large for undo to keep (GENERALAGENT_UNDO_MB), and so read-only in the sandbox", [folder])
        return self._arranged[1]

    def settle(self, look: Callable[[], Listing], until: float | None) -> None:
        """Call it when the action has ended, before the project is compared. It can be repeated."""
        differences = look()
        while [path for path, stamp in differences.items() if self._bring_into_reach(path, stamp, until)]:
            differences = look()
        if self._mask_keys(differences, until):
            differences = look()
        own = list(filter(self._is_actions_own, differences))
        self._mirror.exempt.update(own)
        self._mirror.vacated.update(path for path in own if differences[path] == ABSENT)
        mended = self.repositories.mend(is_after_crash=until is not None)
        self._tell("The action destroyed git history, which has been put back", mended)
        self._tell("Removed, since the git that made it has ended", self.repositories.remove_stale_locks())
        new = [path for path in differences if path.endswith("/.git") and path not in self._mirror.listing]
        self.repositories.made.update(new)
        disarmed = self.repositories.disarm(until)
        self._tell("Turned off, since git outside the sandbox could have run a program through it", disarmed)

    def take_news(self) -> list[str]:
        """What the user and the model should hear."""
        news = self._news
        self._news = []
        return news

    def as_note(self) -> dict[str, Any]:
        return self.repositories.as_note()

    def _is_actions_own(self, path: str) -> bool:
        """Not so a file that was read-only inside, and that someone else has changed."""
        return path not in self._mirror.uncopied

    def _was_written_inside(self, path: str, until: float | None) -> bool:
        """Not so what has only come into sight, nor a change after the crash at `until`."""
        while_running = until is None or changed_at(path) <= until
        place = path
        while is_within(place, self._root) and self._is_actions_own(place):
            place = os.path.dirname(place)
        return while_running and not is_within(place, self._root)

    def _bring_into_reach(self, path: str, stamp: Stamp, until: float | None) -> bool:
        """What cannot be read cannot be stored, and undo replaces only what it has stored."""
        if stamp == ABSENT or not self._is_actions_own(path):
            return False
        if stamp.closed == PRIVATE and path not in self._survey.opened and self._was_written_inside(path, until):
            self._survey.opened.add(path)
            return True
        if stamp.is_folder or stamp.is_file:
            was_locked = give_access(path, stat.S_IRUSR | stat.S_IXUSR * stamp.is_folder)
            self._tell("Left readable to its owner, as undo needs that", [path] * was_locked)
            return was_locked
        if not stat.S_ISLNK(stamp.mode) and path in self._mirror.listing:  # a pipe has taken a file's place
            with suppress(OSError):
                os.unlink(path)
                return True
        return False

    def _mask_keys(self, differences: Listing, until: float | None) -> bool:
        """Says whether the action had put a key anywhere. Names go last, and inner ones first, as paths then change."""
        known = self._mirror.keys
        if not known:
            return False
        own = [path for path in differences if self._was_written_inside(path, until)]
        files = [path for path in own if differences[path].has_content]
        masked = [path for path in files if keys.mask_content(path, differences[path], known)]
        new = sorted((path for path in own if path not in self._mirror.listing), reverse=True)
        masked += filter(None, [keys.mask_name(path, known) for path in new])
        self._tell("The agent's key was masked, since undo cannot store a file that holds it", masked)
        return bool(masked)

    def _databases_in_use(self, box: int) -> set[str]:
        listing = self._mirror.listing
        named = {databases.main_of(path) for path in listing if path.endswith(_DATABASE_ENDINGS)}
        mains = [path for path in named if path in listing and databases.is_database(path)]
        if not mains:
            return set()
        import psutil

        inside = []
        with suppress(psutil.Error):
            inside = [process.pid for process in psutil.Process(box).children(recursive=True)]
        used = databases.in_use(mains, inside)
        parts = {part for main in used for part in (main, main + databases.SHARED_MEMORY, *databases.sides_of(main))}
        return parts & listing.keys()

    def _tell(self, what: str, names: Sequence[str]) -> None:
        shown = [name.replace(f"{self._root}/", "") for name in names[:_MOST_NAMED]]
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        if names and len(self._news) < _MOST_NAMED:
            self._news.append(f"{what}: {', '.join(shown)}{more}.")
