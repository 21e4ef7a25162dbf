"""Small questions to an Ollama server, which need no SDK: what it has, and how much context a model really gets."""

import json
from typing import Any
from urllib.parse import urlsplit

SMALLEST_CONTEXT = 4096  # Ollama's default on most machines


def address(host: str | None) -> str:
    """A URL for OLLAMA_HOST, which may lack its scheme or its port."""
    host = (host or "127.0.0.1").rstrip("/").removesuffix("/v1")
    if "://" not in host:
        host = f"http://{host}" + ("" if ":" in host.rpartition("]")[2] else ":11434")
    return host.replace("//0.0.0.0", "//127.0.0.1").replace("//:", "//127.0.0.1:")


def _ask(url: str, seconds: float, body: dict[str, Any] | None = None) -> Any:
    import urllib.request
    from http.client import HTTPException

    direct = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if direct else None))
    request = urllib.request.Request(url, json.dumps(body).encode() if body else None)
    try:
        with opener.open(request, timeout=seconds) as reply:
            found = json.load(reply)
    except (OSError, ValueError, HTTPException):
        return {}
    return found if isinstance(found, dict) else {}


def chat_models(root: str) -> list[str] | None:
    """Latest first. None if no Ollama answers there."""
    models = _ask(f"{root}/api/tags", 1).get("models")
    return None if models is None else [model["name"] for model in models if "embed" not in model["name"]]


def real_context(root: str, model: str, wanted: int | None = None) -> int | None:
    """Past this length Ollama drops text and says nothing. It is known only once the model is loaded."""
    names = {model.lower(), f"{model}:latest".lower()}

    def loaded() -> dict[str, int] | None:
        models = _ask(f"{root}/api/ps", 2).get("models")
        return None if models is None else {each["name"].lower(): each.get("context_length") for each in models}

    if loaded() is None:
        return None
    # Another program may have it loaded with other options, so load it the way that our requests will.
    _ask(f"{root}/api/generate", 600, {"model": model, "options": {"num_ctx": wanted} if wanted else {}})
    return next((length for name, length in (loaded() or {}).items() if name in names), None)
