"""What undo leaves out: what can be rebuilt, repositories' own folders, and credential stores."""

import os

from generalagent.workspace.files.stamps import BEYOND, PRIVATE, REBUILDABLE, REPOSITORY

# These change all the time, and nobody needs to hear of it.
UNSEEN = frozenset({".generalagent", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"})
# A folder that holds one of these is a virtualenv, a conda environment or a cache.
MARKS_OF_REBUILDABLE = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})

_REBUILDABLE = frozenset({"node_modules", ".tox", ".nox", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit"})
_REPOSITORIES = frozenset({".git", ".hg", ".svn", ".jj"})
_SYSTEM = frozenset({"/proc", "/sys", "/dev", "/run"})
_CREDENTIAL_STORES = (
    "/.ssh",
    "/.gnupg",
    "/.aws",
    "/.azure",
    "/.kube",
    "/.password-store",
    "/.netrc",
    "/.pgpass",
    "/.pypirc",
    "/.git-credentials",
    "/.vault-token",
    "/.docker/config.json",
    "/.cargo/credentials.toml",
    "/.codex/auth.json",
    "/.claude/.credentials.json",
    "/huggingface/token",
    "/.config/gcloud",
    "/gh/hosts.yml",
    "/.local/share/keyrings",
    "/Library/Keychains",
    "/.mozilla",
    "/.config/mozilla",
    "/.thunderbird",
    "/.config/google-chrome",
    "/.config/chromium",
    "/.config/BraveSoftware",
    "/.config/microsoft-edge",
    "/Application Support/Firefox",
    "/Application Support/Google",
)
_SYSTEM_CREDENTIALS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
# Only an entry with one of these names can be a credential store. Most entries are spared the longer check.
CREDENTIAL_NAMES = frozenset(os.path.basename(path) for path in (*_CREDENTIAL_STORES, *_SYSTEM_CREDENTIALS, ".npmrc"))


def is_credential_store(path: str) -> bool:
    is_users_npmrc = path == os.path.expanduser("~/.npmrc")  # a project's own has settings, not tokens
    return path.endswith(_CREDENTIAL_STORES) or path in _SYSTEM_CREDENTIALS or is_users_npmrc


def is_in_credential_store(path: str) -> bool:
    while path != os.path.dirname(path):
        if is_credential_store(path):
            return True
        path = os.path.dirname(path)
    return False


def why_closed(folder: str, is_home: bool) -> str:
    """Why a folder is not looked into, as far as its path tells. Empty if it is."""
    name = os.path.basename(folder)
    if name in _REPOSITORIES:
        return REPOSITORY
    if name in _REBUILDABLE:
        return REBUILDABLE
    if is_credential_store(folder):
        return PRIVATE
    if folder in _SYSTEM or (is_home and (name.startswith(".") or name == "Library")):
        return BEYOND
    return ""
