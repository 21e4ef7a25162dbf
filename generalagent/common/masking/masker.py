"""Keeps the agent's own keys out of results, requests, the workspace and child processes."""

from collections.abc import Collection, Iterable, Mapping

from generalagent.common.masking import private_keys, shapes
from generalagent.common.masking.variables import is_credential

MASK = "[masked-api-key]"
# Anything shorter is a dummy such as "ollama", and masking it would mangle ordinary text.
SHORTEST_KEY = 16


class Secrets:
    """The keys to hide, and the variables that carry them."""

    def __init__(self, keys: Iterable[str] = (), variables: Iterable[str] = ()) -> None:
        self.keys: list[str] = []
        self._variables = frozenset(variables)
        self.add(keys)

    def add(self, keys: Iterable[str], shortest: int = SHORTEST_KEY) -> None:
        real = {key for key in keys if len(key) >= shortest}
        self.keys = sorted(real.union(self.keys), key=len, reverse=True)  # one key may contain another

    def mask(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, MASK)
        return text

    def found_in(self, data: str | bytes) -> bool:
        if isinstance(data, str):
            return any(key in data for key in self.keys)
        return any(key.encode() in data for key in self.keys)

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a stream's text could be the start of a key."""
        longest = 0
        for key in self.keys:
            earliest = max(len(text) - len(key) + 1, 0)  # any earlier, and the key would be complete
            start = text.find(key[0], earliest)
            while start >= 0 and not key.startswith(text[start:]):
                start = text.find(key[0], start + 1)
            if start >= 0:
                longest = max(longest, len(text) - start)
        return longest

    def scrub(self, environment: Mapping[str, str]) -> dict[str, str]:
        """An environment without the keys, for a child process."""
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


def _shows_a_secret(value: str) -> bool:
    return shapes.has_login(value) or any(shapes.spans(value)) or any(private_keys.spans(value))
