"""Classes and their instances."""

from tests.support.programs.pieces.common import CALL, CLASS, INSTANCE, OBJECT, indented
from tests.support.programs.pieces.containers import a_list

FEATURES = [
    (
        ["@property", "def size(self): return self.n * 2", "@size.setter", "def size(self, value): self.n = value"],
        ["$it.size = $n", "print($it.size)"],
    ),
    (["@classmethod", "def count(cls): cls.made += 1; return cls.made"], ["print($it.count())"]),
    (["@staticmethod", "def double(n): return n * 2"], ["print($it.double($n))"]),
    (
        ["def __init_subclass__(cls, **options):", "    super().__init_subclass__()", "    cls.shared.append(cls)"],
        [],
    ),
    (["def __call__(self, n): self.n += n; return self.n"], CALL),
    (["def __eq__(self, other): return type(other) is type(self)"], ["print($it == type($it)())"]),
]


def a_class(builder):
    base = builder.random.choice(["", "", "list", "dict", "set", "Exception"])
    body = ["made = 0", "shared = []"]
    if not base and builder.random.random() < 0.4:
        body.append("__slots__ = ('n', 'parts', 'link', '__weakref__')")
    body += [
        "def __init__(self):",
        "    super().__init__()",
        "    type(self).made += 1",
        "    self.n = 0",
        "    self.parts = []",
        "def bump(self): self.n += 1; return self.n + self.made",
    ]
    inherited = {"list": ["$it.append($any)"], "dict": ["$it['$key'] = $any"], "set": ["$it.add($n)"]}
    bases = [base] if base else []
    if builder.random.random() < 0.3:
        bases.append(f"metaclass={builder.pick('metaclass', otherwise=a_metaclass).path}")
    define_class(builder, ", ".join(bases), body, [*INSTANCE, *inherited.get(base, [])])


def a_subclass(builder):
    base = builder.pick("class", otherwise=a_class)
    define_class(builder, base.path, ["def bump(self): return super().bump() * 2"], base.instances)


def define_class(builder, bases, body, changes):
    for lines, more in builder.random.sample(FEATURES, builder.random.randrange(3)):
        body = [*body, *lines]
        changes = [*changes, *more]
    if builder.random.random() < 0.3:
        body = [*body, f"held = [{builder.anything()}]"]
    name = builder.variable("Class")
    builder.write(f"class {name}({bases}):", *indented(body))
    builder.add(name, "class", CLASS, changes)


def a_metaclass(builder):
    name = builder.variable("Meta")
    builder.write(
        f"class {name}(type):",
        "    known = []",
        "    def __init__(cls, *arguments):",
        "        super().__init__(*arguments)",
        "        type(cls).known.append(cls)",
    )
    builder.add(name, "metaclass", ["print(len($it.known))", "$it.known.append($n)"])


def an_instance(builder):
    cls = builder.pick("class", otherwise=a_class)
    builder.keep(cls.path)
    made = builder.assign(
        "instance", f"{cls.path}()", "instance", [*cls.instances, f"print(isinstance($it, {cls.path}))"]
    )
    builder.alias(cls, f"type({made.path})")


def patched_method(builder):
    cls = builder.pick("class", otherwise=a_class)
    builder.write(f"{cls.path}.bump = lambda self: self.n - {builder.random.randrange(100)}")


def redefined(builder):
    """An instance outlives its class's name, as when a block is corrected and run again."""
    name = builder.variable("Draft")
    builder.write(f"class {name}:", "    def version(self): return 1")
    builder.assign("old", f"{name}()", "object", [*OBJECT, f"print($it.version(), isinstance($it, {name}))"])
    builder.write(f"class {name}:", "    def version(self): return 2")


def wrapper(builder):
    inner = builder.pick("list", otherwise=a_list)
    name = builder.variable("Wrapper")
    builder.write(
        f"class {name}:",
        "    def __init__(self, inner): self.inner = inner",
        "    def __getattr__(self, name): return getattr(self.inner, name)",
    )
    builder.assign("wrapper", f"{name}({inner.path})", "wrapper", ["$it.append($n)"])


def hashed_nodes(builder):
    name = builder.variable("Node")
    builder.write(
        f"class {name}:",
        "    def __init__(self, key): self.key = key; self.near = set(); self.costs = {}",
        "    def __hash__(self): return hash(self.key)",
        "    def __eq__(self, other): return self.key == getattr(other, 'key', None)",
        "    def __repr__(self): return f'Node({self.key})'",
        "    def join(self, other): self.near.add(other); other.near.add(self); other.costs[self] = 1",
    )
    changes = ["$it.join(type($it)($n))", "print(type($it)(1) in $it.near)", "$it.link = $any"]
    node = builder.assign("node", f"{name}(0)", "node", changes)
    builder.write(f"{node.path}.join({name}(1))")


def builtin_subclass(builder):
    base, argument = builder.random.choice([("int", "7"), ("str", "'seven'"), ("tuple", "[[7]]"), ("frozenset", "[7]")])
    name = builder.variable("Tagged")
    builder.write(
        f"class {name}({base}):",
        "    def __new__(cls, value, tag):",
        "        made = super().__new__(cls, value)",
        "        made.tag = tag",
        "        return made",
    )
    builder.assign("tagged", f"{name}({argument}, {builder.anything()})", "object", OBJECT)


def annotation(builder):
    builder.once("import typing")
    cls = builder.pick("class", otherwise=a_class)
    forms = ["{}", "typing.List[{}]", "typing.Optional[{}]", "list[{}]", "{} | None", "typing.Dict[str, list[{}]]"]
    return builder.random.choice(forms).format(cls.path)


def annotated(builder):
    hint = annotation(builder)
    name = builder.variable("typed")
    if builder.random.random() < 0.3:
        builder.write(f"{name} = {hint}")
    else:
        builder.write(f"def {name}(value: {hint}) -> int: return value + 1")
        builder.add(name, "function", CALL)


def a_dataclass(builder):
    builder.once("import dataclasses")
    hint = annotation(builder) if builder.random.random() < 0.5 else "object"
    held = builder.anything()
    options = builder.random.choice(["", "frozen=True", "slots=True", "order=True", "kw_only=True"])
    name = builder.variable("Record")
    builder.write(
        f"@dataclasses.dataclass({options})",
        f"class {name}:",
        "    n: int = 1",
        f"    link: {hint} = None",
        "    parts: list = dataclasses.field(default_factory=list)",
    )
    changes = ["$it.parts.append($any)", "print(dataclasses.replace($it, n=$n).n)", f"print({name}(), $it.n)"]
    builder.assign("record", f"{name}(link={held})", "record", changes)


def a_named_tuple(builder):
    builder.once("import collections, types")
    hint = annotation(builder) if builder.random.random() < 0.5 else None
    thing = builder.pick()
    name = builder.variable("Pair")
    if hint:
        builder.write(f"class {name}(typing.NamedTuple):", f"    held: {hint}", "    n: int = 3")
    else:
        builder.write(f"{name} = collections.namedtuple('{name}', 'held n', defaults=[3])")
    pair = builder.assign(
        "pair", f"{name}({thing.path})", "pair", [f"print($it._replace(n=$n).n, type($it) is {name})"]
    )
    builder.alias(thing, f"{pair.path}.held")


def an_enum(builder):
    builder.once("import enum")
    base = builder.random.choice(["enum.Enum", "enum.IntEnum", "enum.Flag"])
    name = builder.variable("Colour")
    builder.write(
        f"class {name}({base}):",
        "    RED = 1",
        "    BLUE = 2",
        "    CRIMSON = 1",
        "    def label(self): return self.name.lower()",
    )
    builder.assign("colour", f"{name}.BLUE", "member", [f"print($it is {name}(2), $it.label())", "$it.note = $any"])


def weak(builder):
    builder.once("import weakref")
    name = builder.variable("Target")
    builder.write(f"class {name}:", "    def __repr__(self): return 'target'")
    owner = builder.assign(
        "owner", f"[{name}()]", "owner", ["for each in $it: each.n = $n\neach = None", "$it.clear()"]
    )
    form, probe = builder.random.choice(
        [
            ("weakref.ref({}[0])", "print($it())"),
            ("weakref.WeakValueDictionary(k={}[0])", "print(len($it))"),
            ("weakref.WeakKeyDictionary({{{}[0]: [1]}})", "print(len($it))"),
            ("weakref.WeakSet({})", "print(len($it))"),
        ]
    )
    builder.assign("weak", form.format(owner.path), "weak", [probe])
