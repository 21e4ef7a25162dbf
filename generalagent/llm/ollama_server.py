"""Small questions to an Ollama server, which need no SDK: what it has, and how much context a model really gets."""

from typing import Any
from urllib.parse import urlsplit

from generalagent.common import network

SMALLEST_CONTEXT = 4096  # Ollama's default on most machines
_SAFE_ANYWHERE = 1500  # tokens that fit the smallest context that Ollama has had by default
_PORT = ":11434"


def address(host: str | None) -> str:
    """Make a URL of OLLAMA_HOST, which may lack its scheme, its host or its port."""
    url = (host or "127.0.0.1").rstrip("/").removesuffix("/v1")
    if "://" not in url:
        _, _, after_ipv6_address = url.rpartition("]")
        if ":" not in after_ipv6_address:
            url += _PORT
        url = f"http://{url}"
    return url.replace("//0.0.0.0", "//127.0.0.1").replace("//:", "//127.0.0.1:")


def may_overflow_silently(base_url: str, tokens: int) -> bool:
    """Say whether an endpoint may be Ollama behind a compatible API, and so is worth asking for its real context."""
    if _PORT in base_url:
        return True
    return base_url.startswith("http:") and tokens > _SAFE_ANYWHERE


def chat_models(root: str) -> list[str] | None:
    """List the chat models, latest first. Give None if no Ollama answers there."""
    models = _ask(f"{root}/api/tags", seconds=1).get("models")
    if models is None:
        return None
    return [model["name"] for model in models if "embed" not in model["name"]]


def real_context(root: str, model: str, wanted: int | None = None) -> int | None:
    """Find the length past which Ollama drops text and says nothing. It is known only once the model is loaded."""
    if model.endswith((":cloud", "-cloud")) or urlsplit(root).hostname == "ollama.com":
        return _whole_context(root, model)
    is_ollama = _loaded_contexts(root) is not None
    if not is_ollama:
        return None
    # Another program may have it loaded with other options, so load it the way that our requests will.
    options = {"num_ctx": wanted} if wanted else {}
    _ask(f"{root}/api/generate", seconds=600, body={"model": model, "options": options})
    names = {model.lower(), f"{model}:latest".lower()}
    contexts = _loaded_contexts(root) or {}
    for name, length in contexts.items():
        if name in names:
            return length
    return None


def _whole_context(root: str, model: str) -> int | None:
    """A cloud model is never listed as loaded, and gets all the context that it was made for."""
    facts = _ask(f"{root}/api/show", seconds=10, body={"model": model}).get("model_info") or {}
    return next((length for name, length in facts.items() if name.endswith(".context_length")), None)


def lacks_vision(root: str, model: str) -> bool:
    """Say whether the server knows that the model cannot see. It would take a picture, drop it and say nothing."""
    capabilities = _ask(f"{root}/api/show", seconds=10, body={"model": model}).get("capabilities")
    return isinstance(capabilities, list) and "vision" not in capabilities


def _loaded_contexts(root: str) -> dict[str, int | None] | None:
    """Give each loaded model's context length, by its name in lower case. Give None if no Ollama answers there."""
    models = _ask(f"{root}/api/ps", seconds=2).get("models")
    if models is None:
        return None
    return {model["name"].lower(): model.get("context_length") for model in models}


def _ask(url: str, seconds: float, body: dict[str, Any] | None = None) -> dict[str, Any]:
    """Give the server's JSON object, or an empty one if anything goes wrong."""
    import httpx2

    address = urlsplit(url)
    is_direct = address.scheme == "http" and address.hostname in ("127.0.0.1", "localhost", "::1")
    options = network.client_options(url, is_direct)
    try:
        with httpx2.Client(timeout=seconds, **options) as client:
            found = client.request("POST" if body else "GET", url, json=body).raise_for_status().json()
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL):
        return {}
    return found if isinstance(found, dict) else {}
