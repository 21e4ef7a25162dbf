"""Chooses the compiled tasks that the model sees as examples."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from generalagent.blocks.fences import Block
from generalagent.errors import AgentError
from generalagent.interpreter.retrieve.terms import indexed
from generalagent.tasks.project import Project

_STEM_LENGTH = 6


@dataclass(frozen=True)
class TaskExample:
    description: str
    block: Block
    words: set[str]


def most_similar(project: Project, description: str, besides: str) -> list[TaskExample]:
    """Pick the tasks that share the most words with the description. Rare words count for more."""
    examples = _usable(project, besides)
    uses = Counter(word for example in examples for word in example.words)
    wanted = _words(description)

    def likeness(example: TaskExample) -> float:
        shared = sum(1 / uses[word] for word in example.words & wanted)
        return shared / math.sqrt(len(example.words) + 1)

    examples.sort(key=likeness, reverse=True)
    return examples[: project.options.examples]


def _usable(project: Project, besides: str) -> list[TaskExample]:
    examples = {}
    for name in project.pinned_examples() or project.names():
        try:
            if name == besides or project.why_stale(name):
                continue
            description = project.description(name)
            source = project.runnable(name).source
        except AgentError:  # one broken task is no example, and no reason to stop
            continue
        examples[name] = TaskExample(description, Block(project.language.name, source), _words(description))
    return list(examples.values())


def _words(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in re.findall(r"\w+", indexed(text.lower()))}
