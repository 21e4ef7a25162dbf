"""Makes a program from a seed: blocks that build and change values, with breaks between them."""

import copy
from dataclasses import dataclass
from random import Random

from tests.support.programs import pieces
from tests.support.programs.builder import Builder

BREAKS = ["restart", "redo", "undone", "fork"]


@dataclass(frozen=True)
class Step:
    """One step of a program. What `lines` holds depends on `kind`.

    run: statements. observe: the variables to describe. use_lost: a statement that must fail, as it uses what could
    not be saved. undone: the statements of a turn that is then undone. restart, redo and fork: nothing.
    """

    kind: str
    lines: tuple = ()


def generate(seed):
    random = Random(seed)
    builder = Builder(random)
    palette = palette_for(seed, random)
    steps = []
    uses_of_lost = []
    for blocks in (7, 3, 2):
        for _ in range(blocks):
            steps.append(building_block(builder, palette))
        if seed % 3 == 0:
            uses_of_lost.append(pieces.unsaveable(builder))
            steps.append(Step("run", builder.take_statements()))
        for _ in range(random.randint(2, 5)):
            steps.append(quiet_block(builder))
        steps.append(a_break(builder, palette))
        if random.random() < 0.3:
            steps.append(Step("observe", tuple(builder.variables)))
        steps.append(quiet_block(builder))
    steps.append(Step("observe", tuple(builder.variables)))
    steps += [Step("use_lost", (use,)) for use in uses_of_lost]
    # Some faults show only when a value is used: a cache, an iterator, a frame that shares another's memory.
    for _ in range(2):
        steps.append(Step("run", tuple(builder.change(thing) for thing in builder.things)))
    steps.append(Step("observe", tuple(builder.variables)))
    return steps


def palette_for(seed, random):
    """The pieces of one program. They are few, so that they meet each other often. Most programs import no library."""
    palette = pieces.JOINING + random.sample(pieces.PLAIN, random.randint(4, 12))
    if seed % 4 == 1:
        palette += random.sample(pieces.NUMPY, 4) + [pieces.array_view] * 2
    if seed % 8 == 2:
        palette += random.sample(pieces.PANDAS, 3) * 2 + [pieces.derived_frame] * 2
    return palette


def building_block(builder, palette):
    for _ in range(builder.random.randint(1, 4)):
        builder.random.choice(palette)(builder)
        if builder.random.random() < 0.4:
            builder.write(builder.change(builder.pick()))
    return Step("run", builder.take_statements())


def quiet_block(builder):
    """A block with one change, which gives the worker no other reason to save a value again."""
    builder.write(builder.change(builder.pick()))
    if builder.random.random() < 0.1:
        builder.write("1 / 0")
    return Step("run", builder.take_statements())


def a_break(builder, palette):
    kind = builder.random.choice(BREAKS)
    if kind != "undone":
        return Step(kind)
    spare = copy.deepcopy(builder)
    statements = building_block(spare, palette).lines
    changes = [spare.change(thing) for thing in spare.things]
    return Step(kind, (*statements, *spare.random.sample(changes, min(5, len(changes)))))


def as_source(steps):
    """The program as Python, to paste into a test and give to `judge`."""
    lines = ["["]
    for step in steps:
        if step.kind in ("run", "undone"):
            lines.append(f"    Step({step.kind!r}, (")
            lines += [f"        {line!r}," for line in step.lines]
            lines.append("    )),")
        elif step.lines:
            lines.append(f"    Step({step.kind!r}, {step.lines!r}),")
        else:
            lines.append(f"    Step({step.kind!r}),")
    return "\n".join([*lines, "]"])
