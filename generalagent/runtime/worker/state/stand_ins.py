"""What takes the place of a part that could not be saved, so that the rest of the value comes back."""

from __future__ import annotations

from typing import Any, NoReturn

_USES = (
    *("call", "bool", "len", "iter", "next", "contains", "getitem", "setitem", "delitem", "enter", "exit", "await"),
    *("aiter", "anext", "aenter", "aexit", "int", "float", "index", "lt", "le", "gt", "ge", "add", "radd"),
)


class NotKeptError(AttributeError):
    """It is an AttributeError so that code which only probes a value, to print it say, carries on."""


class StandIn:
    def __init__(self, reason: str, place: str = "This value") -> None:
        vars(self).update(_reason=reason, _place=place)

    def __repr__(self) -> str:
        return f"<not kept: {self._reason}>"

    def _explain(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise NotKeptError(f"{self._place} was not kept when Python restarted: {self._reason}. Make it again.")

    def __getattr__(self, name: str) -> Any:
        self._explain()

    def __setattr__(self, name: str, value: Any) -> None:
        self._explain()


for _use in _USES:
    setattr(StandIn, f"__{_use}__", StandIn._explain)


def make_stand_in(reason: str, place: str = "This value") -> StandIn:
    return StandIn(reason, place)


def fill_place(stand_in: Any, place: str) -> None:
    if type(stand_in) is StandIn:
        vars(stand_in)["_place"] = place


def reduce_stand_in(stand_in: StandIn) -> tuple[Any, ...]:
    return make_stand_in, (stand_in._reason, stand_in._place)
