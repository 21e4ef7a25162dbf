"""One line of a `read` block, as it is kept."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Entry:
    """A source on an agent's list."""

    name: str  # a URL, or a path or a glob, relative to the starting folder if it lies inside it
    encoding: str | None = None
    by_model: bool = False  # it then stands only for files that the model may read unasked

    def saved(self) -> Any:
        return self.name if self == Entry(self.name) else asdict(self)

    @classmethod
    def loaded(cls, saved: Any) -> "Entry":
        return cls(saved) if isinstance(saved, str) else cls(**saved)
