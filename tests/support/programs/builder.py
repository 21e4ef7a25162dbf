"""Keeps track of what a program has made so far, so that new statements can build on it."""

import re
from dataclasses import dataclass, replace
from string import Template

NAME = re.compile(r"\b[A-Za-z]+_\d+\b")
LITERALS = ["None", "2.5", "'text'", "(1, 'a')", "[0]", "{'z': 1}", "b'raw'", "float('nan')", "range(3)"]


@dataclass(frozen=True)
class Thing:
    """A value that the program can reach by the expression `path`.

    `changes` are statements that change it, or print a little of it. In them, `$it` is the value, `$n` a number,
    `$key` a new identifier, and `$any` some other value. `instances` has the changes for a class's instances.
    """

    path: str
    kind: str
    changes: tuple = ()
    instances: tuple = ()


class Builder:
    def __init__(self, random):
        self.random = random
        self.things = []
        self.variables = []
        self._statements = []
        self._imports = set()
        self._needed = set()  # variables that must not be deleted
        self._count = 0

    def name(self, stem):
        self._count += 1
        return f"{stem}_{self._count}"

    def variable(self, stem):
        """A new name, whose value will be observed."""
        self.variables.append(self.name(stem))
        return self.variables[-1]

    def write(self, *lines):
        """Add one statement."""
        statement = "\n".join(lines)
        if re.search(r"\b(def|lambda|class|weakref)\b", statement):
            self.keep(statement)
        self._statements.append(statement)

    def once(self, statement):
        """Add a statement unless the program has it already. Says whether it was added."""
        if statement in self._imports:
            return False
        self._imports.add(statement)
        self.write(statement)
        return True

    def take_statements(self):
        statements = tuple(self._statements)
        self._statements.clear()
        return statements

    def add(self, path, kind, changes=(), instances=()):
        self.keep(" ".join([*changes, *instances]))
        self.things.append(Thing(path, kind, tuple(changes), tuple(instances)))
        return self.things[-1]

    def assign(self, stem, expression, kind, changes=()):
        """Put a new value in a new variable."""
        name = self.variable(stem)
        self.write(f"{name} = {expression}")
        return self.add(name, kind, changes)

    def alias(self, thing, path):
        """Note another way to reach a value."""
        self.things.append(replace(thing, path=path))

    def keep(self, code):
        self._needed.update(NAME.findall(code))

    def delete_a_variable(self):
        free = [name for name in self.variables if name not in self._needed]
        if len(free) < 4:
            return
        name = self.random.choice(free)
        self._needed.add(name)
        self.things = [thing for thing in self.things if name not in NAME.findall(thing.path)]
        self.write(f"del {name}")

    def pick(self, *kinds, otherwise=None):
        """A value of one of these kinds, or of any. If there is none, the piece `otherwise` makes one."""
        found = [thing for thing in self.things if not kinds or thing.kind in kinds]
        if found:
            return self.random.choice(found)
        if otherwise is None:
            return self.assign("items", "[1]", "list", ["$it.append($n)"])
        otherwise(self)
        return self.pick(*kinds, otherwise=otherwise)

    def anything(self):
        """An expression for some value, most often one that the program already holds."""
        if self.things and self.random.random() < 0.7:
            return self.pick().path
        return self.random.choice(LITERALS)

    def change(self, thing, path=None):
        """A statement that changes `thing`, reaching it by `path` if that is given."""
        template = Template(self.random.choice(thing.changes or ("$it",)))
        number = self.random.randrange(2, 100)
        return template.substitute(it=path or thing.path, n=number, key=self.name("key"), any=self.anything())
