"""The places where programs keep the user's keys and passwords."""

import os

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
    """Whether a path, or any folder above it, is a credential store."""
    while path != os.path.dirname(path):
        if is_credential_store(path):
            return True
        path = os.path.dirname(path)
    return False
