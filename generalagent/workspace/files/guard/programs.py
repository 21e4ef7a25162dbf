"""Finds the files through which a repository can make git run a program, and disarms those written inside."""

import os
import re
from contextlib import suppress
from pathlib import Path

from generalagent.workspace.files.copying import open_plainly
from generalagent.workspace.files.git.program import Git, records
from generalagent.workspace.files.git.snapshot import GitLayout

_POINTERS = ("config", "config.worktree", "commondir", "gitdir", "objects/info/alternates")
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf|eol|sparsecheckout\w*)"
    r"|user\.(name|email)|extensions\.(objectformat|refstorage)|init\.defaultbranch|pull\.(rebase|ff)"
    r"|push\.(default|autosetupremote)|(commit|tag)\.gpgsign|gc\.auto|advice\.\w+|color\..+|submodule\..+\.(url|active)"
    r"|branch\..+\.(remote|merge|rebase)|remote\..+\.(url|pushurl|fetch|tagopt|promisor|partialclonefilter)"
)
_MODE_OF_EMBEDDED = 0o160000
_SET_ASIDE = ".disabled"


def fixed_parts(folder: str) -> list[str]:
    """What has to be read-only in a git folder. Some of it may not exist."""
    hooks = os.path.join(folder, "hooks")
    if not os.path.lexists(os.path.join(folder, "commondir")):
        with suppress(OSError):
            os.makedirs(hooks, exist_ok=True)
            os.close(os.open(os.path.join(folder, "config"), os.O_CREAT | os.O_EXCL, 0o666))
    named = [os.path.realpath(os.path.join(folder, name)) for name in _POINTERS]
    return [*filter(os.path.lexists, named), *(_with_linked_files(hooks) if os.path.lexists(hooks) else [])]


def configured_paths(layout: GitLayout) -> list[str]:
    """The folder of hooks and the included files that the configuration names, whether they exist or not."""
    pattern = r"^(core\.(hookspath|fsmonitor)|include\.path|includeif\..*\.path)$"
    answer = Git(layout.own, Path("/")).ask("config", "-z", "--show-origin", "--includes", "--get-regexp", pattern)
    fields = records(answer or "")
    paths = []
    for origin, setting in zip(fields[::2], fields[1::2], strict=True):
        key, _, value = setting.partition("\n")
        if origin.startswith("file:") and value and (key != "core.fsmonitor" or "/" in value):
            base = layout.top if key.startswith("core.") else os.path.dirname(origin.removeprefix("file:"))
            paths += _with_linked_files(os.path.join(base, os.path.expanduser(value)))
    return [path for path in paths if path != layout.top]


def embedded_repositories(layout: GitLayout) -> set[str]:
    """The `.git` of each one that the index lists. Git enters them, even in a folder that undo leaves out."""
    with suppress(OSError), open_plainly(f"{layout.own}/index") as index:
        if _MODE_OF_EMBEDDED.to_bytes(4, "big") in index.read():
            listed = Git(layout.own, Path(layout.top)).ask("ls-files", "-z", "--stage") or ""
            entries = [entry for entry in records(listed) if entry.startswith(f"{_MODE_OF_EMBEDDED:o}")]
            return {os.path.join(layout.top, entry.partition("\t")[2], ".git") for entry in entries}
    return set()


def disarm(folder: str) -> list[str]:
    """Take out of a git folder that was made inside all that could run a program, and name it."""
    taken = []
    for name in ("config.worktree", "objects/info/alternates"):
        taken += set_aside(os.path.join(folder, name))
    hooks = os.path.join(folder, "hooks")
    if os.path.islink(hooks):
        taken += set_aside(hooks)
    with suppress(OSError):
        for name in os.listdir(hooks):
            if not name.endswith((".sample", _SET_ASIDE)):
                taken += set_aside(os.path.join(hooks, name))
    return taken + _disarm_config(os.path.join(folder, "config"))


def set_aside(path: str) -> list[str]:
    """Gives the path, if there was something. A link on the way to it is what is moved."""
    path = next((str(each) for each in reversed(Path(path).parents) if each.is_symlink()), path)
    if not os.path.lexists(path):
        return []
    is_taken = os.path.lexists(path + _SET_ASIDE)
    os.rename(path, f"{path}.{os.urandom(4).hex()}{_SET_ASIDE}" if is_taken else path + _SET_ASIDE)
    return [path]


def _disarm_config(config: str) -> list[str]:
    if os.path.islink(config) or not os.path.isfile(config):
        return set_aside(config)
    git = Git(os.devnull, Path("/"))
    keys = git.ask("config", "--file", config, "--no-includes", "-z", "--name-only", "--list")
    if keys is None:
        return set_aside(config)
    unsafe = sorted({key for key in records(keys) if not _HARMLESS.fullmatch(key)})
    for key in unsafe:
        if git.ask("config", "--file", config, "--unset-all", "--", key) is None:
            return set_aside(config)
    return [f"{key.partition('.')[0]}.{key.rpartition('.')[2]} in {config}" for key in unsafe]


def _with_linked_files(path: str) -> list[str]:
    """A hook is often a link to a script in the project."""
    paths = [os.path.realpath(path)]
    with suppress(OSError):
        paths += [os.path.realpath(entry.path) for entry in os.scandir(path) if entry.is_symlink()]
    return paths
