"""Functions, the project's module, and the state of libraries."""

from tests.support.programs.pieces.classes import a_class
from tests.support.programs.pieces.common import CALL, DICT, LIST, indented
from tests.support.programs.pieces.containers import a_list


def indirect(builder):
    """Something to call, which changes a value that the calling block does not name."""
    thing = builder.pick()
    by_global = indented([builder.change(thing)])
    by_argument = indented([builder.change(thing, "held")])
    name = builder.variable("change")
    form = builder.random.choice(["global", "default", "closure", "partial", "method", "property"])
    use = "$it()"
    if form == "global":
        builder.write(f"def {name}():", *by_global)
    elif form == "default":
        builder.write(f"def {name}(held={thing.path}):", *by_argument)
    elif form == "closure":
        inner = indented(["def inner():", *by_argument, "return inner"])
        builder.write(f"def {name}(held):", *inner, f"{name} = {name}({thing.path})")
    elif form == "partial":
        builder.once("import functools")
        builder.write(f"def {name}(held):", *by_argument, f"{name} = functools.partial({name}, {thing.path})")
    elif form == "method":
        builder.write(f"class {name}:", *indented(["def run(self):", *by_global]), f"{name} = {name}().run")
    else:
        builder.write(f"class {name}:", *indented(["@property", "def now(self):", *by_global]), f"{name} = {name}()")
        use = "$it.now"
    builder.add(name, "action", [use])


def bound_method(builder):
    builder.assign("push", f"{builder.pick('list', otherwise=a_list).path}.append", "action", ["$it($n)"])


def global_counter(builder):
    total = builder.variable("total")
    name = builder.variable("add")
    builder.write(f"{total} = 0")
    builder.write(f"def {name}(n):", f"    global {total}", f"    {total} += n", f"    return {total}")
    builder.add(name, "function", CALL)


def closures(builder):
    """Two functions that share a cell."""
    add = builder.variable("add")
    get = builder.variable("get")
    builder.write(
        f"def {add}():",
        "    total = 0",
        "    def add(n):",
        "        nonlocal total",
        "        total += n",
        "        return total",
        "    return add, lambda n: total + n",
        f"{add}, {get} = {add}()",
    )
    builder.add(add, "function", CALL)
    builder.add(get, "function", CALL)


def decorated(builder):
    builder.once("import functools")
    inner = builder.pick("function", otherwise=global_counter)
    name = builder.variable("counted")
    builder.write(
        f"def {name}(function):",
        "    @functools.wraps(function, updated=())",
        "    def counting(n):",
        "        counting.calls.append(n)",
        "        return function(n) + len(counting.calls)",
        "    counting.calls = []",
        "    return counting",
        f"{name} = {name}({inner.path})",
    )
    builder.add(name, "function", CALL)


def cached(builder):
    """A cache over a function with effects, so that a forgotten entry shows."""
    builder.once("import functools")
    inner = builder.pick("function", otherwise=global_counter)
    decorator = builder.random.choice(["functools.cache", "functools.lru_cache(maxsize=2)"])
    name = builder.variable("cached")
    builder.write(f"@{decorator}", f"def {name}(n): return {inner.path}(n + 1)")
    builder.write(f"{name}(0)")
    builder.add(name, "cache", ["print($it($n % 3))", "print($it(0))"])


def dispatched(builder):
    builder.once("import functools")
    cls = builder.pick("class", otherwise=a_class)
    name = builder.variable("dispatch")
    builder.write("@functools.singledispatch", f"def {name}(value): return 0")
    builder.write(f"{name}.register({cls.path}, lambda value: 1)")
    builder.add(name, "dispatcher", [f"print($it({cls.path}()), $it(1))", "$it.register(int, lambda value: $n)"])


# The project's module, and the state of libraries


def project_module(builder):
    if not builder.once("import shop as store"):
        return
    changes = [
        "$it.RATE = $n",
        "$it.set_rate($n)",
        "print($it.price($n))",
        "$it.$key = $any",
        "$it.PRICES['$key'] = $n",
        "$it.register($any)",
        "$it.Cart.opened += $n",
        "$it.Cart.history.append($any)",
    ]
    builder.assign("module", "store", "module", changes)


def project_import(builder):
    imported, kind, changes = builder.random.choice(
        [
            ("PRICES", "dict", DICT),
            ("HOOKS", "list", LIST),
            ("price", "function", CALL),
            ("set_rate", "action", ["$it($n)"]),
            ("Cart", "imported", ["$it.opened += $n", "print($it().opened)"]),
        ]
    )
    name = builder.variable("imported")
    builder.write(f"from shop import {imported} as {name}")
    builder.add(name, kind, changes)


def project_instance(builder):
    builder.once("import shop")
    changes = ["$it.items.append($any)", "$it.history.append($n)", "print(type($it) is shop.Cart, $it.opened)"]
    builder.assign("cart", "shop.Cart()", "object", changes)


def random_state(builder):
    if builder.once("import random; random.seed(1)"):
        builder.add("random", "library", ["$it.seed($n)", "print($it.random())", "print($it.gauss(0, 1))"])
    name = builder.variable("randint")
    builder.write(f"from random import randint as {name}")
    builder.add(name, "action", ["print($it(0, 999))"])
    builder.assign("dice", "random.Random(2)", "library", ["print($it.random())"])


def decimal_context(builder):
    if builder.once("import decimal"):
        changes = ["$it.getcontext().prec = $n", "$it.getcontext().rounding = $it.ROUND_UP"]
        builder.add("decimal", "library", changes)
        builder.add("decimal.Decimal(1)", "library", ["print($it / 7)"])


def environment(builder):
    if builder.once("import os"):
        builder.add(
            "os.environ", "library", ["$it['ORACLE'] = '$n'", "print($it.get('ORACLE'))", "$it.pop('ORACLE', 0)"]
        )
