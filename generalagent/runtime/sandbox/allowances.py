"""What the user has allowed a sandbox beyond its usual bounds."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Allowances:
    """What the user has let a sandbox reach."""

    hosts: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # writable; absolute
    variables: tuple[str, ...] = ()  # secrets in the environment that are passed in

    @classmethod
    def from_dict(cls, stored: Mapping[str, Iterable[str]]) -> "Allowances":
        return cls(**{kind: tuple(names) for kind, names in stored.items()})

    def to_dict(self) -> dict[str, list[str]]:
        return {kind: list(names) for kind, names in asdict(self).items()}

    def each(self) -> list["Allowances"]:
        """One for each thing that is allowed."""
        return [self.from_dict({kind: [name]}) for kind, names in self.to_dict().items() for name in names]

    @property
    def label(self) -> str:
        words = {"hosts": "reach", "folders": "write in", "variables": "read"}
        return ", ".join(f"{words[kind]} {name}" for kind, names in self.to_dict().items() for name in names)

    def __or__(self, other: "Allowances") -> "Allowances":
        theirs = other.to_dict()
        return self.from_dict({kind: dict.fromkeys(names + theirs[kind]) for kind, names in self.to_dict().items()})
