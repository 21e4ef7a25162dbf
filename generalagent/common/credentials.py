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
_NAMING_A_STORE = ("GNUPGHOME", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "NETRC")
# Only an entry with one of these names can be a credential store. Most entries are spared the longer check.
CREDENTIAL_NAMES = frozenset(os.path.basename(path) for path in (*_CREDENTIAL_STORES, *_SYSTEM_CREDENTIALS, ".npmrc"))


def usual_credential_stores() -> list[str]:
    """Where they would be for this user. Few of them exist."""
    home = os.path.expanduser("~")
    config = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    folders = (home, config, f"{home}/.cache")
    moved = [config + store.removeprefix("/.config") for store in _CREDENTIAL_STORES if store.startswith("/.config/")]
    named = [os.environ.get(name, "") for name in _NAMING_A_STORE]
    stores = [folder + store for folder in folders for store in _CREDENTIAL_STORES]
    return [*stores, *moved, *filter(None, named), *_SYSTEM_CREDENTIALS, f"{home}/.npmrc"]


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
