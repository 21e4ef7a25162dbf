"""Which files git would ignore, and which look like credentials."""

import fnmatch
import os
import re
import unicodedata
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from generalagent.common import access

_KEY_FILE = re.compile(
    r"^id_(rsa|dsa|ecdsa|ed25519)|^(shadow|auth\.json)$"
    r"|\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|ovpn|tfstate|tfvars|env)($|[.~])"
)
_SECRET = r"(secrets?|credentials?|creds|passwords?|passwd|netrc|kubeconfig|service ?account|(api|priv|root) ?key)"
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# A document may be about passwords, as in password-reset.md, so there only the last word counts.
_SECRET_IN_PROSE = re.compile(rf"{_SECRET}$|\b(key|token)s?$")
_SECRET_ELSEWHERE = re.compile(rf"{_SECRET}\d*\b|\b(key|token)s?$")
_PROSE = (".md", ".rst", ".html", ".pdf", ".docx", ".pptx")


def is_private(name: str) -> bool:
    """Whether a file or folder is hidden, or named like a key or credentials."""
    if name.startswith(".") or _KEY_FILE.search(name.lower()):
        return True
    stem, _, _ = name.partition(".")
    words = _BETWEEN_WORDS.sub(" ", stem).lower().strip()
    secret = _SECRET_IN_PROSE if name.lower().endswith(_PROSE) else _SECRET_ELSEWHERE
    return bool(secret.search(words))


def is_ordinary(path: Path, root: Path) -> bool:
    """Whether a file or folder really lies inside a project folder, and is neither private nor ignored by git."""
    if Path.home().resolve().is_relative_to(root):
        return False
    return Bounds(root, Ignores.above(root)).holds(path)


class Bounds:
    """What lies under a folder and is neither private nor ignored. Each folder's rules are read once."""

    def __init__(self, root: Path, outer: "Ignores") -> None:
        self._root = root
        self._rules = {root: outer.within(str(root))}
        self._names: dict[Path, set[str]] = {}

    def holds(self, path: Path) -> bool:
        routes = {Path(os.path.normpath(path)), Path(os.path.realpath(path))}  # as it is named, and with links followed
        return all(self._holds_route(route) for route in routes)

    def rules_in(self, folder: Path) -> "Ignores":
        """The rules for the entries of a folder that lies under the root."""
        reached = self._root
        for name in folder.relative_to(self._root).parts:
            outer = self._rules[reached]
            reached = reached / name
            if reached not in self._rules:
                self._rules[reached] = outer.within(str(reached))
        return self._rules[reached]

    def _holds_route(self, route: Path) -> bool:
        if not route.is_relative_to(self._root):
            return False
        reached = self._root
        for written in route.relative_to(self._root).parts:
            ignores = self.rules_in(reached)
            name = self._as_stored(reached, written)
            is_folder = os.path.isdir(reached / name)
            if is_private(written) or is_private(name) or ignores.match(str(reached / name), is_folder):
                return False
            reached = reached / name
        return True

    def _as_stored(self, folder: Path, name: str) -> str:
        """An entry's own spelling, on a disk that finds it in any case."""
        if not os.path.lexists(folder / name):
            return name
        if folder not in self._names:
            self._names[folder] = set()
            with suppress(OSError):
                self._names[folder].update(os.listdir(folder))
        if name in self._names[folder]:
            return name
        return next((stored for stored in self._names[folder] if _folded(stored) == _folded(name)), name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def repository_top(folder: Path) -> Path | None:
    """The top folder of the git repository that `folder` lies in, if there is one."""
    for each in (folder, *folder.parents):
        if (each / ".git").exists():
            return each
    return None


class Ignores:
    """The ignore rules that hold in a folder: those of one file, over those from further up."""

    def __init__(self, outer: "Ignores | None" = None, folder: str = "", rules: str = "") -> None:
        self._outer = outer
        self._prefix = len(os.path.join(folder, ""))
        self._verdicts: dict[str, bool] = {}
        self._spec = None
        self._lines = rules.splitlines()
        if rules:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(line for line in self._lines if _is_valid(line))

    @classmethod
    def above(cls, folder: Path) -> "Ignores":
        """What the repository around `folder` says from outside it, the user's global rules included."""
        top = repository_top(folder)
        if top is None:
            return cls()
        ignores = cls().within(str(top), str(_global_rules()))
        ignores = ignores.within(str(top), ".git/info/exclude")
        for parent in reversed(folder.parents):
            if parent.is_relative_to(top):
                ignores = ignores.within(str(parent))
        return ignores

    def within(self, folder: str, name: str = ".gitignore") -> "Ignores":
        """These rules, with those of a file in `folder` laid over them."""
        path = Path(folder, name)
        try:
            content = access.read_bytes(path) if path.is_file() else b""
        except ChildProcessError:  # the rules exist, and must not be taken for none
            raise
        except OSError:
            return self
        rules = content.decode("utf-8-sig", errors="surrogateescape")
        return Ignores(self, folder, rules) if rules else self

    def match(self, path: str, is_folder: bool) -> bool:
        if self._spec is None:
            return False
        key = path + "/" if is_folder else path
        verdict = self._verdicts.get(key)
        if verdict is None:
            verdict = self._spec.check_file(key[self._prefix :]).include
            if verdict is None:
                verdict = self._outer is not None and self._outer.match(path, is_folder)
            self._verdicts[key] = verdict
        return verdict

    def covers_all_in(self, folder: str) -> bool:
        """Whether an entry that no rule names would be ignored here, as it is under `build/` or `build/*`."""
        return self.match(os.path.join(folder, "\ufffe"), is_folder=False)

    def may_name(self, name: str) -> bool:
        """Whether the last part of any rule fits a name. This is far quicker than `match`, and rules most names out."""
        if self._spec is None:
            return False
        if self._last_parts.match(name):
            return True
        return self._outer is not None and self._outer.may_name(name)

    @cached_property
    def _last_parts(self) -> re.Pattern[str]:
        globs = {glob for line in self._lines for glob in _last_part(line)}
        return re.compile("|".join(fnmatch.translate(glob) for glob in globs) or "(?!)")


def _last_part(rule: str) -> list[str]:
    """Globs that fit every name that a rule can ignore."""
    if not rule.strip() or rule.startswith(("#", "!")):
        return []
    is_beyond_fnmatch = re.search(r"\\|\[\^|\[:|\[[^\]]*/", rule)
    if is_beyond_fnmatch:
        return ["*"]
    return [spelling.rstrip("/").rpartition("/")[2] or "*" for spelling in (rule, rule.rstrip(), rule.strip())]


def _is_valid(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):  # git skips such a line too
        return False
    return True


def _global_rules() -> Path:
    from dulwich.config import StackedConfig

    try:
        configured = StackedConfig.default().get((b"core",), b"excludesfile")
        return Path(os.fsdecode(configured)).expanduser()
    except (KeyError, ValueError):
        config_folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config_folder, "git", "ignore")
