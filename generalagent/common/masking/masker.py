"""The one masker. It knows two kinds of secret.

The agent's own keys are masked, kept from child processes, and never stored. Other programs' secrets are only masked:
commands get them, and the files and variables that hold them are saved like any others.
"""

import copy
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from generalagent.common.masking import private_keys, shapes
from generalagent.common.masking.env_files import EnvFiles, folders_with_env_files
from generalagent.common.masking.masks import MASK, mask_of, merged, replaced
from generalagent.common.masking.shapes import Span
from generalagent.common.masking.variables import Naming, is_credential, is_distinctive, naming

# Anything shorter is a dummy such as "ollama", and masking it would mangle ordinary text.
SHORTEST_KEY = 16
_SHORTEST_ARGUMENT = 4
_CANNOT_BE_CODE = r"[\w+/=.-]+"


class Secrets:
    """`keys` are the agent's own, and `variables` the names that carry those. It finds the others by itself."""

    def __init__(self, keys: Iterable[str] = (), variables: Iterable[str] = ()) -> None:
        self.keys: list[str] = []
        self._variables = frozenset(variables)
        self._others: frozenset[str] = frozenset()  # replaced and never changed, since threads read it
        self._folders: list[Path] = []
        self._env_files = EnvFiles()
        self._is_fresh = False
        self.add(keys)

    def add(self, keys: Iterable[str]) -> None:
        """Note more keys of the agent's own."""
        real = {key for key in keys if len(key) >= SHORTEST_KEY}
        self.keys = sorted(real.union(self.keys), key=len, reverse=True)  # one key may contain another

    def learn(self, variables: Iterable[tuple[str, str]]) -> None:
        """Note the secrets among some variables. One stays a secret after its variable has changed."""
        self._others = self._others.union(*(_secrets_of(name, value) for name, value in variables))

    def watch(self, folder: Path) -> None:
        """Mask the secrets of a folder's `.env` files too."""
        if folder not in self._folders:
            self._folders.append(folder)
            self._is_fresh = False

    def watch_below(self, root: Path) -> None:
        """Watch those of its subfolders that have `.env` files now."""
        for folder in folders_with_env_files(root):
            self.watch(folder)

    def refresh(self, *also_in: Path) -> None:
        """Look for new secrets in the environment, and in the `.env` files of the watched folders and of these."""
        self.learn(os.environ.copy().items())
        self.learn(self._env_files.changed_variables({*self._folders, *also_in}))
        self._is_fresh = True

    @property
    def count(self) -> int:
        """How many are known by their values. It only grows."""
        return len(self._known())

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Secrets":
        """A copy for one call, which also masks the arguments that are named like a password or a token."""
        self.refresh()
        copied = copy.copy(self)
        copied._env_files = copy.deepcopy(self._env_files)
        for name, value in _named_values("", arguments):
            copied.learn([(name, value)])
            if naming(name) >= Naming.TOKEN and len(value) >= _SHORTEST_ARGUMENT:
                copied._others |= _spellings(value)
        return copied

    def mask(self, text: str) -> str:
        return replaced(text, self._spans(text), self.replacement)

    def mask_json(self, value: Any) -> Any:
        """Mask each string of a JSON value."""
        if isinstance(value, dict):
            return {self.mask_json(name): self.mask_json(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_json(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value

    def any_in(self, value: Any) -> bool:
        """Whether a JSON value holds a secret of either kind."""
        return any(self.mask(text) != text for _, text in _named_values("", value))

    def mask_keys(self, text: str) -> str:
        """Mask only the agent's own keys, in what a program needs exact."""
        for key in self.keys:
            text = text.replace(key, MASK)
        return text

    def mask_others(self, text: str, replacement: Callable[[str], str] = mask_of) -> str:
        """Mask all but the agent's own keys."""
        return replaced(text, self._spans(text), lambda found: found if self.found_in(found) else replacement(found))

    def mask_for_approval(self, preview: str, written: str) -> str:
        """Hide nothing that the model has `written`, nor anything that could be code, whatever it is named."""

        def shown(secret: str) -> str:
            is_harmless = secret not in written and re.fullmatch(_CANNOT_BE_CODE, secret)
            return mask_of(secret) if is_harmless else secret

        return self.mask_keys(self.mask_others(preview, shown))

    def spans(self, text: str) -> list[Span]:
        """Where its secrets are, in order."""
        return merged(self._spans(text))

    def replacement(self, secret: str) -> str:
        return MASK if self.found_in(secret) else mask_of(secret)

    def undecided_from(self, text: str) -> int:
        """Where a stream's text ends in what more text could make into a secret. Its length, if it does not."""
        unfinished = _start_of_unfinished(text, self._known())
        return min(unfinished, shapes.undecided_from(text), private_keys.undecided_from(text))

    def found_in(self, data: str | bytes) -> bool:
        """Whether it holds one of the agent's own keys."""
        if isinstance(data, str):
            return any(key in data for key in self.keys)
        return any(key.encode() in data for key in self.keys)

    def scrub(self, environment: Mapping[str, str]) -> dict[str, str]:
        """An environment without the agent's own keys, for a child process."""
        return {
            name: value
            for name, value in environment.items()
            if name not in self._variables and not self.found_in(value)
        }

    def without_any(self, environment: Mapping[str, str], keep: Collection[str] = ()) -> dict[str, str]:
        """An environment with nobody's secrets, except other programs' that are named in `keep`."""
        return {
            name: value
            for name, value in self.scrub(environment).items()
            if name in keep or not (is_credential(name, value) or _shows_a_secret(value))
        }

    def _known(self) -> list[str]:
        if not self._is_fresh:
            self.refresh()
        return [*self.keys, *self._others]

    def _spans(self, text: str) -> Iterator[Span]:
        if not text:
            return
        for value in self._known():
            start = text.find(value)
            while start >= 0:
                yield start, start + len(value)
                start = text.find(value, start + len(value))
        yield from shapes.spans(text)
        yield from private_keys.spans(text)


def _shows_a_secret(value: str) -> bool:
    return shapes.has_login(value) or any(shapes.spans(value)) or any(private_keys.spans(value))


@lru_cache(4096)
def _secrets_of(name: str, value: str) -> frozenset[str]:
    """The texts to mask for a variable's sake. None spans lines, so that masking moves no line."""
    from urllib.parse import unquote

    value = value.strip()
    passwords = [value[start:end] for start, end in shapes.url_passwords(value)]
    passwords += [unquote(password) for password in passwords]
    found = [password for password in passwords if is_distinctive(password, Naming.PASSWORD)]
    key_lines = [value[start:end] for start, end in private_keys.spans(value)]
    found += [line for line in key_lines if len(line) >= SHORTEST_KEY]
    if not passwords and not key_lines and is_distinctive(value, naming(name)):
        lines = [line.strip() for line in value.splitlines()]
        found += lines if len(lines) == 1 else [line for line in lines if len(line) >= SHORTEST_KEY]
    return frozenset().union(*map(_spellings, found))


def _spellings(secret: str) -> set[str]:
    """As it is, and as JSON, `repr`, bash's `export -p` and a URL have it."""
    from urllib.parse import quote

    in_bash = re.sub(r'["$`\\]', r"\\\g<0>", secret)
    return {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], in_bash, quote(secret, safe="", errors="replace")}


def _named_values(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for inner_name, item in value.items():
            yield from _named_values(str(inner_name), item)
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _named_values(name, item)
    elif isinstance(value, str):
        yield name, value


def _start_of_unfinished(text: str, values: Iterable[str]) -> int:
    """Where the text ends in the beginning of a value. Its length, if it does not."""
    first = len(text)
    for value in values:
        earliest = max(len(text) - len(value) + 1, 0)  # any earlier, and the value would be complete
        start = text.find(value[0], earliest)
        while start >= 0 and not value.startswith(text[start:]):
            start = text.find(value[0], start + 1)
        if start >= 0:
            first = min(first, start)
    return first
