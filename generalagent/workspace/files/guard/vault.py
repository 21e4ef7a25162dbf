"""A copy of one git folder as it was before an action, from which what the action destroyed is put back."""

import filecmp
import marshal
import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from generalagent.workspace.files import writing
from generalagent.workspace.files.copying import clone, open_plainly
from generalagent.workspace.files.git.program import Git, joined
from generalagent.workspace.files.git.snapshot import STASH, GitError
from generalagent.workspace.files.guard.soundness import IN_ANY, is_sound
from generalagent.workspace.files.inotify import Inotify
from generalagent.workspace.files.stamps import Listing, Stamp, stamp_of

_NOT_COPIED = re.compile(rf"{IN_ANY}(config|config\.worktree|hooks/.*)|.*\.lock")  # read-only inside, or passing
_OBJECT = re.compile(rf"({IN_ANY}objects)/([0-9a-f]{{2}}/[0-9a-f]+|pack/pack-\w+\.(pack|idx|promisor|keep|mtimes))")
_REFLOG = re.compile(rf"({IN_ANY})logs/(HEAD|refs/.+)")
_ONLY_ADDED_TO = re.compile(rf"{IN_ANY}(info/(exclude|attributes)|description|(lfs|annex)/objects/.+)")
_ESSENTIAL = re.compile(rf"{IN_ANY}(HEAD|index|refs|packed-refs|objects)")
_SHALLOW = re.compile(rf"({IN_ANY})shallow")
_POINTER = re.compile(rf"{IN_ANY}(commondir|config\.worktree|objects/info/(http-)?alternates)")


class Vault:
    def __init__(self, folder: str, place: Path) -> None:
        """The copy is kept in `place`, where it outlives a crash."""
        self.folder = folder
        self._copies = place / "files"
        self._manifest = place / "manifest"
        self._inotify = Inotify.start(folder)
        self._now: Listing | None = None
        self.kept: Listing = {}  # by the name in the git folder
        with suppress(OSError, EOFError, ValueError, TypeError):
            self.kept = {name: Stamp(*stamp) for name, stamp in marshal.loads(self._manifest.read_bytes()).items()}
        self.size = _size_of(self.kept)

    @property
    def is_current(self) -> bool:
        now = self.look()
        if now is not self.kept and now == self.kept:
            self.kept = now
        return now is self.kept

    @property
    def has_other_config(self) -> bool:
        """No action can change it, so then the user has been at work here."""
        return self.look().get("config") != self.kept.get("config")

    def look(self) -> Listing:
        inotify = self._inotify
        if inotify is None or inotify.changed_paths() != set() or inotify.has_run_out or self._now is None:
            self._now = {}
            self._scan("", self._now)
        return self._now

    def update(self, room: int) -> bool:
        """False if the repository cannot be kept."""
        if self.is_current:
            return self.size <= room
        now = self.look()
        self._copies.mkdir(parents=True, exist_ok=True)
        if _size_of(now) > min(room, self.size + shutil.disk_usage(self._copies).free // 2):
            return False
        try:
            self._copy(now)
        except OSError:
            self.kept = {}
            return False
        self.kept = now
        self.size = _size_of(now)
        return True

    def mend(self) -> bool:
        """Put back what git's undo could not. Says whether history had been destroyed."""
        if not self.kept or self.is_current:
            return False
        self._remove_traps()
        was_unsound = self._remove_unsound()
        now = self.look()
        differing = [name for name, stamp in self.kept.items() if now.get(name) != stamp]
        if was_unsound or any(map(self._is_missing_essential, differing)):
            self.restore_all()
            return True
        damaged = [name for name in differing if name in now and _OBJECT.fullmatch(name) and self._differs(name)]
        for name in damaged:
            self._restore(name)
        gone = [name for name in differing if name not in now and self.kept[name].is_file]
        stores = {found[1] for found in map(_OBJECT.fullmatch, gone) if found}
        robbed = tuple(f"{store}/" for store in stores if self._has_lost_objects(store))
        for name in gone:
            if _ONLY_ADDED_TO.fullmatch(name) or (name.startswith(robbed) and _OBJECT.fullmatch(name)):
                self._restore(name)
        for name in differing:
            self._mend_reflog(name, now)
        changed = [name for name in {*now, *differing} if now.get(name) != self.kept.get(name)]
        cut = [found for found in map(_SHALLOW.fullmatch, changed) if found and self._mend_shallow(found[1])]
        return bool(damaged or robbed or cut)

    def restore_all(self) -> None:
        """New objects stay, as they do no harm."""
        now = self.look()
        for name in sorted(now.keys() - self.kept.keys(), reverse=True):
            if not (now[name].is_folder or _OBJECT.fullmatch(name) or name.startswith(("lfs/", "annex/"))):
                _remove(self._path(name))
        for name, stamp in sorted(self.kept.items()):
            if now.get(name) != stamp and not _NOT_COPIED.fullmatch(name):
                self._restore(name)

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _scan(self, folder: str, listing: Listing) -> None:
        if self._inotify:
            self._inotify.watch(self._path(folder))
        with suppress(OSError):
            give_access(self._path(folder), stat.S_IRWXU)
            for entry in list(os.scandir(self._path(folder))):
                with suppress(OSError):
                    name = os.path.join(folder, entry.name)
                    stamp = stamp_of(entry.stat(follow_symlinks=False))
                    listing[name] = Stamp(stamp.mode) if stamp.is_folder else stamp
                    if stamp.is_folder:
                        self._scan(name, listing)

    def _copy(self, now: Listing) -> None:
        self._manifest.unlink(missing_ok=True)
        if not self.kept:
            shutil.rmtree(self._copies)
            self._copies.mkdir()
        for name in self.kept.keys() - now.keys():
            _remove(str(self._copies / name))
        for name, stamp in sorted(now.items()):
            if self.kept.get(name) == stamp or _NOT_COPIED.fullmatch(name):
                continue
            copy = self._copies / name
            if not (stamp.is_folder and copy.is_dir()):
                _remove(str(copy))
            if stamp.is_folder:
                copy.mkdir(exist_ok=True)
            elif stat.S_ISLNK(stamp.mode):
                copy.write_bytes(os.fsencode(os.readlink(self._path(name))))
            elif stamp.is_file:
                with open_plainly(self._path(name)) as source:
                    clone(source, copy)
        self._manifest.write_bytes(marshal.dumps({name: tuple(stamp) for name, stamp in now.items()}))

    def _remove_traps(self) -> None:
        """Links and pipes, which the host would follow or wait for, and files that send git to another folder."""
        for name, stamp in list(self.look().items()):
            if self.kept.get(name) == stamp:
                continue
            pointer = _POINTER.fullmatch(name)
            is_in_new_folder = name.startswith("worktrees/") and os.path.dirname(name) not in self.kept
            is_new_pointer = pointer and name not in self.kept and not (is_in_new_folder and pointer[1] == "commondir")
            if is_new_pointer or not (stamp.is_file or stamp.is_folder):
                _remove(self._path(name))
            elif stamp.is_file:
                give_access(self._path(name), stat.S_IRUSR)

    def _is_missing_essential(self, name: str) -> bool:
        if not _ESSENTIAL.fullmatch(name) or "logs" in name.split("/"):
            return False
        stamp = self.look().get(name)
        return stamp is None or stamp.is_folder != self.kept[name].is_folder

    def _remove_unsound(self) -> bool:
        """Says whether there was any such file."""
        changed = {name: stamp for name, stamp in self.look().items() if stamp.is_file and self.kept.get(name) != stamp}
        unsound = [name for name, stamp in changed.items() if not is_sound(name, self._path(name), stamp.size)]
        for name in unsound:
            _remove(self._path(name))
        return bool(unsound)

    def _differs(self, name: str) -> bool:
        filecmp.clear_cache()
        return not filecmp.cmp(self._path(name), self._copies / name, shallow=False)

    def _has_lost_objects(self, store: str) -> bool:
        """A repack removes files too, and loses nothing."""
        try:
            return not _objects_in(str(self._copies / store)) <= _objects_in(self._path(store))
        except GitError:
            return True

    def _mend_shallow(self, folder: str) -> bool:
        """`shallow` lists the commits at which history ends. A fetch may add new commits, or bring their parents."""
        name = f"{folder}shallow"
        if f"{folder}objects" not in self.kept or os.path.isdir(self._path(name)):
            return False
        try:
            had = _objects_in(str(self._copies / folder / "objects"))
            has_fetched = not _objects_in(self._path(f"{folder}objects")) <= had
        except GitError:
            return False
        before = _lines_of(str(self._copies / name))
        now = _lines_of(self._path(name))
        whole = {line.partition(" ")[0] for line in had} - before
        ends = (now - whole) | (set() if has_fetched else before)
        if ends == now:
            return False
        with writing.draft_beside(self._path(name)) as draft:
            draft.write_bytes(os.fsencode(joined(sorted(ends))))
            draft.replace(self._path(name))
        if not ends:  # even an empty one makes the repository shallow
            _remove(self._path(name))
        return True

    def _mend_reflog(self, name: str, now: Listing) -> None:
        """Entries that were expired come back. The log of a ref that was deleted goes with it."""
        found = _REFLOG.fullmatch(name)
        if not (found and self.kept[name].is_file):
            return
        if name not in now or now[name].size == 0:
            if self._has_ref(found[1], found[2], now):
                self._restore(name)
        elif now[name].is_file and found[2] != STASH:  # its entries are the stashes, which undo takes back
            old = (self._copies / name).read_bytes()
            with open_plainly(self._path(name)) as file:
                new = file.read()
            if not new.startswith(old):
                known = set(old.splitlines(keepends=True))
                added = [line for line in new.splitlines(keepends=True) if line not in known]
                with writing.draft_beside(self._path(name)) as draft:
                    draft.write_bytes(old + b"".join(added))
                    draft.replace(self._path(name))

    def _has_ref(self, folder: str, ref: str, now: Listing) -> bool:
        if folder + ref in now:
            return True
        with suppress(OSError), open_plainly(self._path(f"{folder}packed-refs")) as packed:
            return os.fsencode(f" {ref}\n") in packed.read()
        return False

    def _restore(self, name: str) -> None:
        stamp = self.kept[name]
        path = self._path(name)
        folder = os.path.dirname(path)
        if os.path.realpath(folder) != folder:
            return
        if stamp.is_folder != os.path.isdir(path):
            _remove(path)
        os.makedirs(path if stamp.is_folder else folder, exist_ok=True)
        if stamp.has_content:
            with writing.draft_beside(path) as draft, (self._copies / name).open("rb") as source:
                writing.create(draft, source, stamp.mode)
                os.utime(draft, ns=(stamp.modified, stamp.modified), follow_symlinks=False)  # the index's matters
                draft.replace(path)


def give_access(path: str, bits: int) -> bool:
    """Give the owner these rights, and say whether any was lacking."""
    with suppress(OSError):
        mode = os.lstat(path).st_mode
        if mode & bits != bits and os.path.realpath(path) == path:
            os.chmod(path, stat.S_IMODE(mode) | bits)
            return True
    return False


def _objects_in(store: str) -> set[str]:
    """Those that can be read, as far as their headers tell. No repository's configuration is used."""
    with tempfile.TemporaryDirectory(prefix="generalagent-git-") as scratch:
        Path(scratch, "refs").mkdir()
        Path(scratch, "HEAD").write_text("ref: refs/heads/none\n")
        git = Git(scratch, Path(scratch), {"GIT_OBJECT_DIRECTORY": store})
        lines = git.run("cat-file", "--batch-all-objects", "--batch-check", "--unordered").splitlines()
    if not lines:
        raise GitError("no object can be read")
    return set(lines)


def _lines_of(path: str) -> set[str]:
    with suppress(FileNotFoundError), open_plainly(path) as file:
        return set(os.fsdecode(file.read()).splitlines())
    return set()


def _size_of(listing: Listing) -> int:
    return sum(stamp.size for stamp in listing.values())


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
