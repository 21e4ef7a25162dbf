"""Stores one group of values, trying more careful ways until all that can be saved is."""

from __future__ import annotations

import collections
import dataclasses
import warnings
from typing import Any, Iterator, NamedTuple

from . import chunks, instances, places, stand_ins, trial
from .calls import Call, reason_of
from .chunks import ChunkStore, ChunkWriter, DiskError, HoldsKeyError
from .graph import Group
from .pickler import Gap, NeedsOrderError, Pickler, PicklingPlan, holds_key, new_pickler

_MOST_NAMED = 5  # places in one value
_LARGEST_TRIAL = 100_000_000  # bytes
_RETRIES_UNDER_THREADS = 3
_TOO_DEEP = "it is nested too deeply"


class Dumped(NamedTuple):
    stored: dict[str, Any]  # where the pickle is
    lost: list[str]  # the values that are not in it at all
    losses: dict[str, dict[str, str]]  # by value, each place that is not kept, and why
    unseen: list[Any]  # classes that are in the pickle, though the walk did not come to them


class Dumper:
    def __init__(self, values: dict[str, Any], group: Group, store: ChunkStore, plan: PicklingPlan) -> None:
        self._values = values
        self._group = group
        self._store = store
        self._plan = plan
        self._retries = _RETRIES_UNDER_THREADS

    def dump(self, passed_trial: set[str]) -> Dumped:
        """`passed_trial` describes the pickles that are known to load."""
        while True:
            writer = ChunkWriter(self._store, self._plan.key_ends)
            pickler = new_pickler(writer, self._group, self._plan)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    dumped = self._attempt(pickler, writer)
                if dumped and self._loads(dumped.stored, pickler, passed_trial):
                    return dumped
            except DiskError:
                writer.discard()
                raise
            except Exception as error:
                self._replan(error)
            except BaseException:
                writer.discard()
                raise
            writer.discard()

    def _attempt(self, pickler: Pickler, writer: ChunkWriter) -> Dumped | None:
        """None if it has to be done again, with more left out."""
        pickler.write_values(self._values)
        faults = {**pickler.differences, **pickler.gaps}
        routes = self._routes_to(faults) if faults else []
        if self._refuse_spoilt(routes, pickler.gaps):
            return None
        lost = [name for name, value in self._values.items() if id(value) in pickler.gaps]
        losses, labels = self._name(routes, faults, pickler.gaps)
        if labels:
            pickler.dump(labels)
        pickler.dump(self._values)
        unseen = [kind for key, (kind, _) in pickler.classes.items() if key not in self._group.objects]
        return Dumped(writer.finish(), lost, losses, unseen)

    def _routes_to(self, faults: dict[int, Gap]) -> list[places.ObjectRoute]:
        """Not through an object whose own pickling does without the fault, as a picture's does without its pen's."""
        whole: set[int] = set()
        tried: set[int] = set()
        while True:
            routes = list(places.routes_to(faults, self._values, self._group, closed=whole))
            holders = {id(holder): holder for holder in map(places.spoilt_on, routes) if holder is not None}
            found = {key for key in holders.keys() - tried if self._pickles_itself_whole(holders[key])}
            if not found:
                return routes
            tried.update(holders)
            whole |= found

    def _pickles_itself_whole(self, value: Any) -> bool:
        layout = instances.layout_of(type(value))
        if layout is None or not layout.has_hooks:
            return False
        pickler = new_pickler(chunks.MemoryWriter(), self._group, self._plan)
        try:
            pickler.write_values({"": value})
        except RecursionError:
            return False
        return not (pickler.gaps or pickler.differences)

    def _refuse_spoilt(self, routes: list[places.ObjectRoute], gaps: dict[int, Gap]) -> bool:
        before = len(self._plan.refused)
        for route in routes:
            gap = gaps.get(id(route.objects[-1]))
            spoilt = places.spoilt_on(route) if gap else None
            if gap and spoilt is not None:
                reason = (
                    gap.reason.replace("it is ", "it holds ", 1) if gap.reason.startswith("it is a") else gap.reason
                )
                self._plan.refused.setdefault(id(spoilt), Gap(spoilt, reason))
        return len(self._plan.refused) > before

    def _name(
        self, routes: list[places.ObjectRoute], faults: dict[int, Gap], gaps: dict[int, Gap]
    ) -> tuple[dict[str, dict[str, str]], list[Call]]:
        """What to tell the user, and calls that teach each stand-in where it stands."""
        losses: dict[str, dict[str, str]] = collections.defaultdict(dict)
        counts: collections.Counter[str] = collections.Counter()
        labels = []
        for route in routes:
            fault = faults[id(route.objects[-1])]
            counts[route.root] += 1
            if counts[route.root] > _MOST_NAMED:
                losses[route.root][f"more parts of {route.root}"] = self._safe(fault.reason, "likewise")
                continue
            place = self._safe(places.describe(route), f"a part of {route.root}")
            losses[route.root][place] = self._safe(fault.reason, str(HoldsKeyError()))
            if id(fault.value) in gaps:
                labels.append(Call(stand_ins.fill_place, fault.value, place))
        found = {id(route.objects[-1]) for route in routes}
        for key in faults.keys() - found:  # only a pickling hook knows the way to it
            names = " or ".join(list(self._values)[:_MOST_NAMED])
            losses[next(iter(self._values))][f"a part of {names}"] = self._safe(faults[key].reason, "unknown")
        return dict(losses), labels

    def _safe(self, text: str, instead: str) -> str:
        return instead if holds_key(text, self._plan.key_ends) else text[:200]

    def _replan(self, error: Exception) -> None:
        plan = self._plan
        if isinstance(error, (NeedsOrderError, RecursionError)) and not plan.ordered:
            plan.ordered = True
        elif isinstance(error, RecursionError) and not plan.deep:
            plan.deep = True
        elif isinstance(error, HoldsKeyError) and not plan.masks_keys:
            plan.masks_keys = True
        elif isinstance(error, RuntimeError) and "changed size" in str(error) and self._retries:
            self._retries -= 1
        else:
            self._refuse_values(self._failing_alone() or dict.fromkeys(self._values, _reason(error)), error)

    def _refuse_values(self, reasons: dict[str, str], error: Exception) -> None:
        before = len(self._plan.refused)
        for name, reason in reasons.items():
            self._plan.refused.setdefault(id(self._values[name]), Gap(self._values[name], reason))
        if len(self._plan.refused) == before:
            raise error

    def _failing_alone(self) -> dict[str, str]:
        """One bad value must not cost the others in its group."""
        reasons = {}
        for name, value in self._values.items():
            writer = ChunkWriter(self._store, self._plan.key_ends)
            try:
                new_pickler(writer, self._group, self._plan).write_values({name: value})
                writer.finish()
            except DiskError:
                raise
            except Exception as error:
                reasons[name] = _reason(error)
            finally:
                writer.discard()
        return reasons

    def _loads(self, stored: dict[str, Any], pickler: Pickler, passed_trial: set[str]) -> bool:
        """False if part of it does not load, in which case the plan has been changed."""
        has_inner_gaps = pickler.gaps.keys() - set(map(id, self._values.values()))
        has_hashes = pickler.runs_users_hash or self._plan.ordered or self._plan.allows_any_hash
        is_doubtful = pickler.doubtful or has_inner_gaps or has_hashes
        if not is_doubtful or stored["size"] > _LARGEST_TRIAL or str(stored) in passed_trial:
            return True
        suspects = [*reversed(pickler.doubtful), *self._values.values()]
        failures = trial.failures(lambda: self._try_loading(stored, suspects))
        culprits = {id(suspects[number]): Gap(suspects[number], reason) for number, reason in failures.items()}
        if culprits.keys() <= self._plan.refused.keys():
            passed_trial.add(str(stored))
            return True
        if not self._try_other_order():
            self._plan.refused.update(culprits)
        return False

    def _try_other_order(self) -> bool:
        """A hash may need a part that the order puts off. So pickle's own order is tried once, and then left."""
        plan = self._plan
        if plan.ordered and not plan.deep and not plan.allows_any_hash:
            plan.ordered = False
            plan.allows_any_hash = True
            return True
        if plan.allows_any_hash and not plan.ordered:
            plan.ordered = True
            return True
        return False

    def _try_loading(self, stored: dict[str, Any], suspects: list[Any]) -> Iterator[tuple[int, str | None]]:
        """In the fork. If the whole fails, each suspect is tried alone, the innermost first."""
        with trial.without_variables(self._values) as variables:
            whole = trial.why_not(lambda: self._store.load(stored, variables.__setitem__))
        if whole is None:
            return
        plan = dataclasses.replace(self._plan, refused=dict(self._plan.refused))
        for number, suspect in enumerate(suspects):
            if len(plan.refused) > len(self._plan.refused) and number >= len(suspects) - len(self._values):
                return  # the parts were at fault, so the values that hold them get another chance
            reason = self._why_not_alone(suspect, plan)
            if reason:
                plan.refused[id(suspect)] = Gap(suspect, reason)
            yield number, reason
        if len(plan.refused) == len(self._plan.refused):
            yield from ((number, whole) for number in range(len(suspects) - len(self._values), len(suspects)))

    def _why_not_alone(self, suspect: Any, plan: PicklingPlan) -> str | None:
        memory = chunks.MemoryWriter()
        pickler = new_pickler(memory, self._group, plan)
        values = {"": suspect}
        pickler.write_values(values)
        pickler.dump(values)
        return trial.why_not(memory.load)


def _reason(error: Exception) -> str:
    return _TOO_DEEP if isinstance(error, RecursionError) else reason_of(error)
