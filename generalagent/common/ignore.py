"""Which files git would ignore, and which look like credentials."""

import os
import re
from pathlib import Path

from generalagent.common import access

_KEY_FILE = re.compile(
    r"^id_(rsa|dsa|ecdsa|ed25519)|^(shadow|auth\.json)$"
    r"|\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|ovpn|tfstate|tfvars|env)($|[.~])"
)
_SECRET = r"(secrets?|credentials?|creds|passwords?|passwd|netrc|kubeconfig|service ?account|(api|priv|root) ?key)"
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PROSE = (".md", ".rst", ".html", ".pdf", ".docx", ".pptx")


def is_private(name: str) -> bool:
    """Whether a file or folder is hidden, or named like a key or credentials."""
    if name.startswith(".") or _KEY_FILE.search(name.lower()):
        return True
    stem, _, _ = name.partition(".")
    words = _BETWEEN_WORDS.sub(" ", stem).lower().strip()
    # A document may be about passwords, as in password-reset.md, so there only the last word counts.
    ending = "$" if name.lower().endswith(_PROSE) else r"\d*\b"
    return bool(re.search(rf"{_SECRET}{ending}|\b(key|token)s?$", words))


def is_ordinary(path: Path, root: Path) -> bool:
    """Whether a file really lies inside a project folder, and is neither private nor ignored by git."""
    if Path.home().resolve().is_relative_to(root):
        return False
    ignores = Ignores.above(root)
    routes = {Path(os.path.normpath(path)), Path(os.path.realpath(path))}  # as it is named, and with links followed
    return all(_is_ordinary_route(route, root, ignores) for route in routes)


def _is_ordinary_route(route: Path, root: Path, ignores: "Ignores") -> bool:
    if not route.is_relative_to(root):
        return False
    reached = root
    for name in route.relative_to(root).parts:
        ignores = ignores.within(str(reached))
        reached = reached / name
        if is_private(name) or ignores.match(str(reached), is_folder=reached != route):
            return False
    return True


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
        if rules:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(line for line in rules.splitlines() if _is_valid(line))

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
