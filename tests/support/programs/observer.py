"""Describes all that can be reached from some variables, a fact a line. It is copied beside a generated program.

A value that is met again is given as its first path, so lost or gained aliasing shows. Numbers, strings and tuples
have no identity here, and sets have no order. Nothing that is looked at is changed.
"""

import collections
import dataclasses
import enum
import functools
import hashlib
import sys
import types
import typing
import weakref

ATOMS = (type(None), bool, int, float, str, bytes, range, slice, type(...))
VIEWS = (type({}.keys()), type({}.values()), type({}.items()))
OWN_MODULES = ("__main__", "shop")


def observe(label, **getters):
    """Write the description to a file beside the project, as it can be longer than a block may print."""
    lines = []
    queue = collections.deque()
    for name, get in getters.items():
        try:
            queue.append((name, get()))
        except NameError:
            lines.append(f"{name} is undefined")
    seen = {}
    while queue:
        path, value = queue.popleft()
        if id(value) in seen:
            lines.append(f"{path} is {seen[id(value)][0]}")
            continue
        if len(path) > 100:
            path = f"{path[:60]}...{len(lines)}"
        if has_identity(value):
            seen[id(value)] = (path, value)
        try:
            for step, part in list(parts(value)):
                queue.append((path + step, part))
            lines.append(f"{path} = {summary(value)}")
        except Exception as error:
            lines.append(f"{path} raises {error!r}")
    lines += overlaps(seen.values())
    with open(f"../observed-{label}.txt", "w") as file:
        file.write("\n".join(lines))


def is_a(value, kinds):
    """Like `isinstance`, but it runs none of the value's code."""
    return issubclass(type(value), kinds)


def is_from(value, library, *names):
    module = sys.modules.get(library)
    return module is not None and is_a(value, tuple(getattr(module, name) for name in names))


def is_annotation(value):
    return type(value).__module__ == "typing" or is_a(value, (types.GenericAlias, types.UnionType))


def has_identity(value):
    made_afresh = (tuple, frozenset, types.MethodType, types.BuiltinFunctionType)
    return type(value) not in (*ATOMS, *made_afresh) and not is_annotation(value) and not is_opaque(value)


def is_opaque(value):
    """Whether only using the value can tell what it is: an iterator, a connection, or a stand-in for one."""
    kind = type(value)
    if kind.__module__ in OWN_MODULES or is_a(value, (type, enum.Enum)):
        return False
    package = kind.__module__.partition(".")[0]
    known = package in sys.stdlib_module_names or package in ("numpy", "pandas", "matplotlib")
    return not known or hasattr(kind, "__next__") or package in ("sqlite3", "_thread")


def is_long(value):
    return type(value) in (list, bytes, bytearray) and len(value) > 10_000


def shortened(text):
    if len(text) < 300:
        return text
    return f"{text[:200]}... {hashlib.sha256(text.encode()).hexdigest()[:8]}"


def summary(value):
    kind = type(value).__name__
    if is_opaque(value):
        return "opaque"
    if is_long(value):
        return f"{kind} of {len(value)}: {value[:3]} to {value[-3:]}"
    if type(value) in ATOMS or type(value) is bytearray or is_a(value, enum.Enum):
        return repr(value)
    if is_a(value, (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)):
        return f"{kind} {value.__name__}"
    if is_from(value, "numpy", "ndarray"):
        corner = value[tuple(slice(6) for _ in value.shape)] if value.size > 1000 else value
        content = "" if value.dtype == object else shortened(repr(corner.tolist()))
        return f"{kind} {value.dtype} {value.shape} writeable={value.flags.writeable} {content}"
    if is_from(value, "pandas", "DataFrame"):
        return f"{kind} {value.dtypes.astype(str).tolist()} {value.index.names} {value.to_dict('split')} {value.attrs}"
    if is_from(value, "pandas", "Series"):
        return f"{kind} {value.dtype} {value.name} {value.index.names} {value.index.tolist()} {value.tolist()}"
    if is_from(value, "pandas", "Index"):
        return f"{kind} {value.dtype} {value.names} {value.tolist()}"
    if is_from(value, "numpy", "generic") or is_from(value, "decimal", "Decimal"):
        return repr(value)
    if is_a(value, str):
        return f"{kind} {str.__repr__(value)}"
    if is_a(value, int):
        return f"{kind} {int.__repr__(value)}"
    return kind


def parts(value):
    """The values that this one holds, each with the step that leads to it."""
    if type(value) in ATOMS or is_opaque(value) or is_long(value):
        return
    if is_a(value, type):
        yield from class_parts(value)
    elif is_a(value, types.ModuleType):
        if value.__name__ in OWN_MODULES:
            yield from attributes(vars(value))
    elif is_a(value, types.FunctionType):
        yield from function_parts(value)
    elif is_annotation(value):
        yield ".__origin__", typing.get_origin(value)
        yield ".__args__", typing.get_args(value)
    else:
        yield from contents(value)
        yield from wrapped(value)
        if type(value).__module__ in OWN_MODULES or is_a(value, types.SimpleNamespace):
            yield from instance_parts(value)


def attributes(namespace):
    for name in sorted(namespace):
        if not name.startswith("_"):
            yield f".{name}", namespace[name]


def class_parts(cls):
    if cls.__module__ not in OWN_MODULES:
        return
    yield ".__class__", type(cls)
    yield ".__bases__", cls.__bases__
    yield ".__annotations__", tuple(cls.__annotations__.items())
    if issubclass(cls, enum.Enum):
        yield from attributes(cls.__members__)
    elif not issubclass(cls, tuple):
        yield from attributes(vars(cls))
    if dataclasses.is_dataclass(cls):
        yield ".fields", tuple((field.name, field.type) for field in dataclasses.fields(cls))


def function_parts(function):
    if function.__module__ not in OWN_MODULES:
        return
    yield ".__defaults__", function.__defaults__
    yield ".__annotations__", tuple(function.__annotations__.items())
    yield from attributes(vars(function))
    if "registry" in vars(function):  # the closure of a `singledispatch` holds a cache
        return
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield f".<{name}>", cell.cell_contents


def instance_parts(value):
    yield ".__class__", type(value)
    if type(value).__dictoffset__:
        yield from attributes(vars(value))
    for cls in type(value).__mro__:
        for name in vars(cls).get("__slots__", ()):
            if not name.startswith("_"):
                yield f".{name}", getattr(value, name, "unset")


def contents(value):
    if is_a(value, (dict, types.MappingProxyType, weakref.WeakValueDictionary, weakref.WeakKeyDictionary)):
        for number, (key, item) in enumerate(value.items()):
            if type(key) in ATOMS:
                yield f"[{key!r}]", item
            else:
                yield f".keys[{number}]", key
                yield f".values[{number}]", item
    elif is_a(value, (set, frozenset, weakref.WeakSet)):
        for number, item in enumerate(sorted(value, key=repr)):
            yield f"{{{number}}}", item
            yield f"{{{number}}}.found", item in value
    elif is_a(value, (list, tuple, collections.deque, *VIEWS)):
        for number, item in enumerate(value):
            yield f"[{number}]", item
    elif is_from(value, "numpy", "ndarray") and value.dtype == object:
        for number, item in enumerate(value.flat):
            yield f"[{number}]", item


def wrapped(value):
    """What the standard library's wrappers hold."""
    if is_a(value, weakref.ref):
        yield "()", value()
    held = {
        types.MethodType: ["__self__", "__func__"],
        functools.partial: ["func", "args"],
        property: ["fget", "fset"],
        (classmethod, staticmethod): ["__func__"],
        collections.defaultdict: ["default_factory"],
        collections.deque: ["maxlen"],
        collections.ChainMap: ["maps"],
        BaseException: ["args", "__cause__"],
        enum.Enum: ["value"],
    }
    for kinds, names in held.items():
        if is_a(value, kinds):
            for name in names:
                yield f".{name}", getattr(value, name)


def overlaps(seen):
    arrays = [(path, value) for path, value in seen if is_from(value, "numpy", "ndarray")]
    for number, (path, array) in enumerate(arrays):
        for other_path, other in arrays[:number]:
            if sys.modules["numpy"].shares_memory(array, other):
                yield f"{path} shares memory with {other_path}"
