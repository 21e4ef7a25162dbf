"""Settings: read once, at the edge, from flags, the environment and `.env` files."""

import hashlib
import io
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from generalagent.common import access
from generalagent.common.encoding import decode
from generalagent.common.fileio import cause, read_input, text_of
from generalagent.common.masking import Secrets
from generalagent.common.masking.env_files import variables_in
from generalagent.errors import SettingsError

PROVIDERS = ("openai", "azure", "anthropic", "ollama", "local")
ENDPOINTS = {"openai": "openai_base", "azure": "azure_endpoint", "anthropic": "anthropic_base", "ollama": "ollama_host"}
_USUAL_TIMEOUT = 300  # seconds
_LONGEST_TIMEOUT = 7200  # that a block may ask for, where the user has set none
Layer = tuple[str, Mapping[str, str]]  # where the values came from, and the values


def config_file() -> Path:
    return platformdirs.user_config_path("generalagent") / ".env"


def data_folder() -> Path:
    return platformdirs.user_data_path("generalagent")


def copies_folder() -> Path:
    """Where undo keeps its copies of projects' files."""
    return platformdirs.user_cache_path("generalagent") / "copies"


def _yes_or_no(text: str) -> bool:
    if text.lower() in ("y", "yes", "true", "on", "1"):
        return True
    if text.lower() in ("n", "no", "false", "off", "0"):
        return False
    raise ValueError("yes or no")


def _number(kind: Callable[[str], float], least: float) -> Callable[[str], float]:
    noun = "whole number" if kind is int else "number"
    wanted = f"a {noun}, {least:g} or more"

    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            raise ValueError(wanted) from None
        if not least <= value < math.inf:
            raise ValueError(wanted)
        return value

    return parse


def _dollars(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ValueError("a number of dollars above 0, such as 2.50")


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return text.lower()

    return parse


def _names(text: str) -> tuple[str, ...]:
    """They are parted by commas. One that holds a comma is put in double quotes."""
    import csv

    return tuple(name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row if name.strip())


def _hosts(text: str) -> tuple[str, ...]:
    from generalagent.common.hosts import Host

    try:
        return tuple(str(Host.parse(name)) for name in _names(text))
    except ValueError:
        raise ValueError("hosts such as example.org, example.org:8080 or *.example.org, or URLs") from None


def _key(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("plain ASCII on one line; paste the key again")
    return text


class _Variable(NamedTuple):
    """How a setting is given: under any of `names`, as text that `parse` reads."""

    names: tuple[str, ...]
    parse: Callable[[str], Any]  # its ValueError says what was wanted

    @property
    def is_key(self) -> bool:
        return self.parse is _key


class _Given(NamedTuple):
    """A setting's text, and where it was found."""

    source: str
    name: str
    text: str


def _setting(*names: str, default: Any = None, parse: Callable[[str], Any] = str) -> Any:
    variable = _Variable(names, parse)
    return field(default=default, repr=not variable.is_key, metadata={"variable": variable})


def _first_given(variable: _Variable, layers: Sequence[Layer]) -> _Given | None:
    for source, values in layers:
        for name in variable.names:
            text = values.get(name, "").strip()
            if text:
                return _Given(source, name, text)
    return None


def _parsed(variable: _Variable, given: _Given) -> Any:
    try:
        return variable.parse(given.text)
    except ValueError as wanted:
        shown = given.name if variable.is_key else f"{given.name}={given.text}"
        raise SettingsError(f"{shown} (from {given.source}) must be {wanted}.") from None


@dataclass(frozen=True)
class Settings:
    """Every setting, under the variable names that set it. `.env.example` says what each is for."""

    provider: str | None = _setting("GENERALAGENT_PROVIDER", parse=_one_of(*PROVIDERS))
    openai_key: str | None = _setting("OPENAI_API_KEY", parse=_key)
    openai_base: str | None = _setting("OPENAI_API_BASE", "OPENAI_BASE_URL")
    openai_model: str | None = _setting("OPENAI_API_MODEL")
    openai_api: str | None = _setting("OPENAI_API_STYLE", parse=_one_of("chat", "responses"))
    azure_key: str | None = _setting("AZURE_OPENAI_API_KEY", parse=_key)
    azure_endpoint: str | None = _setting("AZURE_OPENAI_ENDPOINT")
    azure_deployment: str | None = _setting("AZURE_OPENAI_DEPLOYMENT")
    azure_version: str | None = _setting("OPENAI_API_VERSION")
    anthropic_key: str | None = _setting("ANTHROPIC_API_KEY", parse=_key)
    anthropic_base: str | None = _setting("ANTHROPIC_BASE_URL")
    anthropic_model: str | None = _setting("ANTHROPIC_MODEL")
    ollama_host: str | None = _setting("OLLAMA_HOST")
    ollama_key: str | None = _setting("OLLAMA_API_KEY", parse=_key)
    ollama_model: str | None = _setting("OLLAMA_MODEL")
    local_model: str | None = _setting("LOCAL_MODEL")
    temperature: float | None = _setting("TEMPERATURE", parse=_number(float, 0))
    max_tokens: int | None = _setting("GENERALAGENT_MAX_TOKENS", parse=_number(int, 1))
    context_tokens: int | None = _setting("GENERALAGENT_CONTEXT_TOKENS", parse=_number(int, 1))
    stall_seconds: float | None = _setting("GENERALAGENT_STALL_SECONDS", parse=_number(float, 0.01))
    max_cost: float | None = _setting("GENERALAGENT_MAX_COST", parse=_dollars)
    stream: bool = _setting("GENERALAGENT_STREAM", default=True, parse=_yes_or_no)
    cache: bool = _setting("LLM_CACHE", default=False, parse=_yes_or_no)
    cache_path: str | None = _setting("LLM_CACHE_PATH")
    embedding_model: str | None = _setting("EMBEDDING_MODEL")
    auto_run: bool = _setting("AUTO_RUN", default=False, parse=_yes_or_no)
    sandbox: bool | None = _setting("GENERALAGENT_SANDBOX", parse=_yes_or_no)
    allow_hosts: tuple[str, ...] = _setting("GENERALAGENT_ALLOW_HOSTS", default=(), parse=_hosts)
    allow_write: tuple[str, ...] = _setting("GENERALAGENT_ALLOW_WRITE", default=(), parse=_names)
    allow_env: tuple[str, ...] = _setting("GENERALAGENT_ALLOW_ENV", default=(), parse=_names)
    uses_mark: bool | None = _setting("GENERALAGENT_RUN_MARK", parse=_yes_or_no)
    timeout: float = _setting("GENERALAGENT_TIMEOUT", default=_USUAL_TIMEOUT, parse=_number(float, 0.01))
    python: str | None = _setting("PYTHON_CMD")
    node: str | None = _setting("JS_CMD")
    snapshot_mb: int = _setting("GENERALAGENT_SNAPSHOT_MB", default=2000, parse=_number(int, 0))
    undo_mb: int = _setting("GENERALAGENT_UNDO_MB", default=2000, parse=_number(int, 0))
    cache_mb: int = _setting("GENERALAGENT_CACHE_MB", default=5000, parse=_number(int, 0))
    serper_key: str | None = _setting("SERPER_API_KEY", parse=_key)
    contact: str | None = _setting("GENERALAGENT_CONTACT")
    token: str | None = _setting("GENERALAGENT_TOKEN", parse=_key)

    sources: Mapping[str, str] = field(default_factory=dict, repr=False)  # by field name, for those that were set
    keys: tuple[str, ...] = field(default=(), repr=False)  # overridden ones too: they are still the user's keys
    unaccepted: tuple[str, ...] = field(default=(), repr=False)  # the endpoints that an ignored `./.env` would have set

    @property
    def longest_timeout(self) -> float:
        """The most that a block gets by asking. A limit that the user has set is never passed."""
        was_set = "timeout" in self.sources or self.timeout != _USUAL_TIMEOUT
        return self.timeout if was_set else _LONGEST_TIMEOUT

    def secrets(self) -> Secrets:
        own = [getattr(self, name) or "" for name, variable in _BY_FIELD.items() if variable.is_key]
        return Secrets([*self.keys, *own], KEY_VARIABLES)

    @classmethod
    def load(
        cls, flags: Mapping[str, str] | None = None, env_file: Path | None = None, folder: Path = Path()
    ) -> "Settings":
        """Flags beat the environment, then `env_file`, then an accepted `.env` in `folder`, then the user's config."""
        layers: list[Layer] = [("flag", flags or {}), ("environment", os.environ)]
        files = [env_file] if env_file else []
        local = LocalEnv.find(folder)
        if local and local.accepted:
            files.append(local.path)
        if config_file().is_file():
            files.append(config_file())
        layers += [(str(path), read_env_file(path)) for path in files]
        settings = cls.from_layers(layers)
        if local is None or local.is_usable(env_file):
            return settings
        overruling = ("flag", "environment", str(env_file))
        unaccepted = [name for name in local.endpoints() if settings.sources.get(name, "") not in overruling]
        return replace(settings, unaccepted=tuple(unaccepted))

    def require_accepted(self, *names: str) -> None:
        """Raise if a request would go to another place than `./.env` gives for one of these fields."""
        for name in names:
            if name in self.unaccepted:
                raise SettingsError(
                    f"./.env sets {VARIABLES[name][0]}, but you have not accepted that file, so nothing was sent. "
                    "Run generalagent in this folder once to accept it, set the variable in the environment, "
                    'or pass settings=Settings.load(env_file=Path(".env")).'
                )

    @classmethod
    def from_layers(cls, layers: Sequence[Layer]) -> "Settings":
        """Take each setting from the first layer that gives it."""
        values: dict[str, Any] = {}
        sources: dict[str, str] = {}
        for name, variable in _BY_FIELD.items():
            given = _first_given(variable, layers)
            if given:
                values[name] = _parsed(variable, given)
                sources[name] = given.source
        keys: list[str] = []
        for _, layer in layers:
            keys += [layer.get(name, "").strip() for name in KEY_VARIABLES]
        return cls(**values, sources=sources, keys=tuple(keys))


_BY_FIELD: dict[str, _Variable] = {each.name: each.metadata["variable"] for each in fields(Settings) if each.metadata}
VARIABLES = {name: variable.names for name, variable in _BY_FIELD.items()}
KEY_VARIABLES = [name for variable in _BY_FIELD.values() if variable.is_key for name in variable.names]


def read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        content = path.read_bytes() if path == config_file() else read_input(path)
        text = text_of(content, path)
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {path}: {cause(error)}.") from error
    # No interpolation: a `$` in a key is a `$`, and a file cannot copy the environment's keys into a URL.
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class LocalEnv:
    """A `./.env`. It may be a stranger's, so it counts only once the user has accepted that content there."""

    path: Path
    receipt: Path

    @classmethod
    def find(cls, folder: Path = Path()) -> "LocalEnv | None":
        try:
            path = (folder / ".env").absolute()
            content = access.read_bytes(path) if path.is_file() else None
        except OSError:
            return None
        if content is None or path == config_file():
            return None
        digest = hashlib.sha256(os.fsencode(path) + b"\0" + content).hexdigest()
        return cls(path, data_folder() / "accepted" / digest)

    @property
    def accepted(self) -> bool:
        return self.receipt.exists()

    def is_usable(self, env_file: Path | None) -> bool:
        """Whether the user has accepted it, or has named it as `env_file`."""
        return self.accepted or bool(env_file and env_file.exists() and env_file.samefile(self.path))

    def variables(self) -> dict[str, str]:
        return read_env_file(self.path)

    def endpoints(self) -> list[str]:
        """The fields that it sets, of those that say where requests go. An unreadable file sets none."""
        try:
            names = {name for name, _ in variables_in(decode(access.read_bytes(self.path)).text)}
        except (OSError, ValueError):
            return []
        return [each for each in ("provider", *ENDPOINTS.values()) if names.intersection(VARIABLES[each])]

    def ours(self) -> dict[str, str]:
        """The settings of ours that it holds. Another program's `.env` has none, and needs no question."""
        known = {name for names in VARIABLES.values() for name in names}
        return {name: value for name, value in self.variables().items() if name in known and value}

    def accept(self) -> None:
        self.receipt.parent.mkdir(parents=True, exist_ok=True)
        self.receipt.touch()
