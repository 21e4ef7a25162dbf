"""The user's key, and the signature that it gives a record."""

import hashlib
import hmac
import os
import secrets
from contextlib import suppress

from generalagent.common.fileio import cause, write_atomically
from generalagent.errors import WorkspaceError
from generalagent.settings import data_folder


def user_key() -> bytes:
    path = data_folder() / "signing-key"
    try:
        if not path.exists():
            draft = path.with_name(f"signing-key-{os.getpid()}")
            write_atomically(draft, secrets.token_hex(32).encode(), 0o600)
            with suppress(FileExistsError):  # another process was first, and its key stands
                os.link(draft, path)
            draft.unlink()
        return path.read_bytes()
    except OSError as error:
        raise WorkspaceError(
            f"Cannot use the key that signs your workspaces, {path}: {cause(error)}. "
            "Point XDG_DATA_HOME at a folder that you can write to."
        ) from error


def sign(key: bytes, kind: str, body: str) -> str:
    """The kind is signed too, so that a record of one kind cannot stand in for another."""
    return hmac.new(key, f"{kind}\n{body}".encode(), hashlib.sha256).hexdigest()


def same_signature(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(), other.encode())
