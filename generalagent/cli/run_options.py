"""The options of a chat or a one-shot, as one value. `run.py` declares them and has their help."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AgentOptions:
    """Those that `acp` has too."""

    trust: bool
    # What becomes settings
    provider: str | None
    model: str | None
    context_tokens: int | None
    timeout: float | None
    max_cost: float | None
    auto_run: bool
    sandbox: bool | None
    allow_host: tuple[str, ...]
    allow_write: tuple[str, ...]
    allow_env: tuple[str, ...]
    env_file: Path | None
    debug: bool
    # What the agent is made of
    max_steps: int
    system_prompt: Path | None
    full_prompt: Path | None
    tools: tuple[Path, ...]
    interpreters: tuple[str, ...]
    mcp: tuple[Path, ...]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunOptions(AgentOptions):
    """With those that only a chat or a one-shot has."""

    # Which workspace to open
    workspace: Path | None
    new: bool
    latest: bool  # --continue
    pick: bool  # --resume
    no_save: bool
    # How a one-shot prints
    as_json: bool
