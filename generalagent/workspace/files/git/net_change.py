"""Joins the records of a turn's actions into one change, from where things should be now to where they should go."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from generalagent.workspace.files.git.state import Head, LogEntry


class GitStep(NamedTuple):
    source: Any
    target: Any
    is_broken: bool = False  # someone else changed it between two of the turn's actions

    def starts_at(self, value: Any) -> bool:
        return not self.is_broken and value == self.source


class NetChange(NamedTuple):
    source_head: Head
    target_head: Head
    head: GitStep | None  # of the branch's name, or of the commit when detached
    refs: dict[str, GitStep]
    settings: dict[str, GitStep]
    entries: dict[str, GitStep]  # of the index
    operation: GitStep
    stash: list[GitStep]
    made: set[str]  # commits that must stay once they have been pushed
    began: float | None  # of the turn, if it is being undone
    pushes: list[str]  # its `git push` commands, if it is being undone


def join(records: Sequence[dict[str, Any]], backwards: bool) -> NetChange | None:
    """None if no record has anything that can be moved."""
    changes = [record for record in records if "head" in record]
    if not changes:
        return None
    ordered = changes[::-1] if backwards else changes

    def step(pair: Sequence[Any]) -> GitStep:
        return GitStep(pair[1], pair[0]) if backwards else GitStep(pair[0], pair[1])

    def by_name(kind: str) -> dict[str, GitStep]:
        steps: dict[str, list[GitStep]] = {}
        for change in ordered:
            for name, pair in change[kind].items():
                steps.setdefault(name, []).append(step(pair))
        chains = {name: _chain(each) for name, each in steps.items()}
        return {name: chain for name, chain in chains.items() if chain.source != chain.target}

    heads = [step([Head(**side) for side in change["head"]]) for change in ordered]
    switches = [
        GitStep(each.source.value, each.target.value) for each in heads if each.source.value != each.target.value
    ]
    stashes = [change["stash"] for change in ordered if "stash" in change]
    return NetChange(
        source_head=heads[0].source,
        target_head=heads[-1].target,
        head=_chain(switches) if switches else None,
        refs=by_name("refs"),
        settings=by_name("settings"),
        entries=by_name("index"),
        operation=_chain(step(change["operation"]) for change in ordered),
        stash=[step([[LogEntry(**entry) for entry in side] for side in pair]) for pair in stashes],
        made={commit for change in changes for commit in change["made"]} if backwards else set(),
        began=changes[0]["began"] if backwards else None,
        pushes=[command for record in records for command in record.get("pushes", [])] if backwards else [],
    )


def _chain(steps: Iterable[GitStep]) -> GitStep:
    whole, *rest = steps
    for each in rest:
        whole = GitStep(whole.source, each.target, whole.is_broken or whole.target != each.source)
    return whole
