"""Keeps the state that libraries hold out of sight: random generators, options, open figures and the like."""

from __future__ import annotations

import abc
import contextlib
import logging
import os
import sys
import types
import warnings
from typing import Any, Callable, Dict, NamedTuple

from . import classes, collector, finished, imported, registries

PREFIX = "the settings of "  # begins the name under which they are saved
BLOCKS_OWN = ("__annotations__", "__doc__")  # Python sets these among the variables, for `x: int` and a docstring
Values = Dict[str, Any]


class Setting(NamedTuple):
    """`read` and `write` get the module. Of what `read` gives, only what differs from the start is saved."""

    module: str
    read: Callable[[Any], Values]
    write: Callable[[Any, Values], object]
    always: bool = False  # save it though it is unchanged
    named_by: tuple[str, ...] = ()  # if there are any, it counts only once a block has mentioned one


def _by_accessors(module: str, getter: str, setter: str, always: bool = False) -> Setting:
    def read(library: Any) -> Values:
        return {"value": getattr(library, getter)()}

    def write(library: Any, values: Values) -> None:
        getattr(library, setter)(values["value"])

    return Setting(module, read, write, always)


def _read_numpy_random(random: Any) -> Values:
    return {"state": random.get_state(legacy=False)}


def _write_numpy_random(random: Any, values: Values) -> None:
    kind = values["state"]["bit_generator"]
    if kind != "MT19937":
        random.set_bit_generator(getattr(random, kind)())
    random.set_state(values["state"])


def _read_decimal_templates(decimal: Any) -> Values:
    return {name: getattr(decimal, name).copy() for name in ("DefaultContext", "BasicContext", "ExtendedContext")}


def _write_decimal_templates(decimal: Any, values: Values) -> None:
    for name, saved in values.items():
        for field in ("prec", "rounding", "Emin", "Emax", "capitals", "clamp", "flags", "traps"):
            setattr(getattr(decimal, name), field, getattr(saved, field))


def _read_pandas(pandas: Any) -> Values:
    with warnings.catch_warnings():  # some are deprecated
        warnings.simplefilter("ignore")
        return {name: pandas.get_option(name) for name in pandas._config.config._registered_options}


def _write_pandas(pandas: Any, values: Values) -> None:
    for name, value in values.items():
        pandas.set_option(name, value)


def _read_rc(matplotlib: Any) -> Values:
    return {name: value for name, value in dict.items(matplotlib.rcParams) if name != "backend"}


def _read_figures(pyplot: Any) -> Values:
    managers = sys.modules["matplotlib._pylab_helpers"].Gcf.get_all_fig_managers()  # the current one is last
    return {"open": [(manager.num, manager.canvas.figure) for manager in managers]} if managers else {}


def _write_figures(pyplot: Any, values: Values) -> None:
    """Loading a figure has opened it already, though perhaps under another number."""
    registry = sys.modules["matplotlib._pylab_helpers"].Gcf
    registry.figs.clear()
    for number, figure in values["open"]:
        figure.canvas.manager.num = number
        registry.set_active(figure.canvas.manager)


def _read_logging(library: Any) -> Values:
    """A library's own logger keeps the handlers that importing it gives."""
    found: Values = {"": {"level": logging.root.level, "handlers": list(logging.root.handlers)}}
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if isinstance(logger, logging.Logger):
            package = name.partition(".")[0]
            is_librarys = package in imported.modules and not imported.is_projects(package)
            state: Values = {"level": logger.level, "propagate": logger.propagate, "disabled": logger.disabled}
            if not is_librarys:
                state.update(handlers=list(logger.handlers), filters=list(logger.filters))
            if not logger.propagate or any(value for part, value in state.items() if part != "propagate"):
                found[name] = state
    return found


def _write_logging(library: Any, values: Values) -> None:
    for name, state in values.items():
        vars(logging.getLogger(name)).update(state)
        logging.getLogger(name).setLevel(state["level"])


def _write_level_names(library: Any, values: Values) -> None:
    for name, level in values.items():
        logging.addLevelName(level, name)


def _read_listed_modules(library: Any) -> Values:
    """What has been put into `sys.modules` by hand, such as a stub or a second name."""
    unimported = {name: value for name, value in list(sys.modules.items()) if name not in imported.modules}
    return {name: value for name, value in unimported.items() if _is_put_by_hand(value)}


def _is_put_by_hand(value: Any) -> bool:
    if not issubclass(type(value), types.ModuleType):
        return value is None or imported.is_users(type(value))
    names = imported.globals_of(value)
    return value is not sys.modules["__main__"] and (id(names) in imported.module_of_globals or "__file__" not in names)


def _write_filters(library: Any, values: Values) -> None:
    warnings.resetwarnings()
    library.filters.extend(values["filters"])


def _read_registrations(library: Any) -> Values:
    """Which of the blocks' classes are registered with an imported abstract class."""
    pairs = []
    for record in list(imported.modules.values()):
        for value in record.as_imported.values():
            if issubclass(type(value), abc.ABCMeta) and imported.home_of.get(id(value)) is record:
                pairs += [(value, each) for each in classes.registered_with(value) if each.__module__ == "__main__"]
    return {"pairs": pairs} if pairs else {}


def _write_registrations(library: Any, values: Values) -> None:
    for abstract, member in values["pairs"]:
        abstract.register(member)


def _read_umask(library: Any) -> Values:
    mask = os.umask(0o077)
    os.umask(mask)
    return {"mask": mask}


def _read_dialects(csv: Any) -> Values:
    return {name: finished.options_of(csv.get_dialect(name)) for name in csv.list_dialects()}


def _write_dialects(csv: Any, values: Values) -> None:
    for name, options in values.items():
        csv.register_dialect(name, **options)


def _read_signals(signal: Any) -> Values:
    handlers = {str(int(number)): signal.getsignal(number) for number in signal.valid_signals()}
    del handlers[str(int(signal.SIGUSR2))]  # the worker's own
    return handlers


def _write_signals(signal: Any, values: Values) -> None:
    for number, handler in values.items():
        signal.signal(int(number), handler)


def _read_adapters(sqlite3: Any) -> Values:
    return {kind: adapter for (kind, _), adapter in sqlite3.adapters.items()}


def _write_adapters(sqlite3: Any, values: Values) -> None:
    for kind, adapter in values.items():
        sqlite3.register_adapter(kind, adapter)


def _read_reducers(copyreg: Any) -> Values:
    """Libraries register their own again when they are imported."""
    table = copyreg.dispatch_table
    return {kind: reducer for kind, reducer in table.items() if imported.is_users(kind) or imported.is_users(reducer)}


def _read_blocks_own(library: Any) -> Values:
    variables = imported.block_variables()
    return {name: variables[name] for name in BLOCKS_OWN if variables.get(name) is not None}


_SETTINGS = {
    "random": _by_accessors("random", "getstate", "setstate", always=True),
    "decimal": _by_accessors("decimal", "getcontext", "setcontext", always=True),
    "decimal templates": Setting("decimal", _read_decimal_templates, _write_decimal_templates),
    "recursion": _by_accessors("sys", "getrecursionlimit", "setrecursionlimit"),
    "long integers": _by_accessors("sys", "get_int_max_str_digits", "set_int_max_str_digits"),
    "sockets": _by_accessors("socket", "getdefaulttimeout", "setdefaulttimeout"),
    "calendar": _by_accessors("calendar", "firstweekday", "setfirstweekday"),
    "csv fields": _by_accessors("csv", "field_size_limit", "field_size_limit"),
    "csv": Setting("csv", _read_dialects, _write_dialects),
    "sqlite3 adapters": Setting("sqlite3", _read_adapters, _write_adapters),
    "sqlite3 converters": Setting(
        "sqlite3", lambda sqlite3: dict(sqlite3.converters), lambda sqlite3, values: sqlite3.converters.update(values)
    ),
    "copyreg": Setting(
        "copyreg", _read_reducers, lambda copyreg, values: copyreg.dispatch_table.update(values), always=True
    ),
    "gc": Setting(
        "gc", lambda gc: {"on": collector.is_enabled()}, lambda gc, values: collector.set_enabled(values["on"])
    ),
    "gc thresholds": Setting(
        "gc", lambda gc: {"all": gc.get_threshold()}, lambda gc, values: gc.set_threshold(*values["all"])
    ),
    "gc debugging": _by_accessors("gc", "get_debug", "set_debug"),
    "the blocks' module": Setting(
        "sys", _read_blocks_own, lambda _, values: imported.block_variables().update(values), always=True
    ),
    "locale": Setting(
        "locale",
        lambda locale: {"all": locale.setlocale(locale.LC_ALL)},
        lambda locale, values: locale.setlocale(locale.LC_ALL, values["all"]),
    ),
    "the time zone": Setting("time", lambda time: {"names": time.tzname}, lambda time, values: time.tzset()),
    "umask": Setting("os", _read_umask, lambda _, values: os.umask(values["mask"]), named_by=("umask",)),
    "signals": Setting("signal", _read_signals, _write_signals, named_by=("signal",)),
    "logging": Setting("logging", _read_logging, _write_logging),
    "logging levels": Setting("logging", lambda library: dict(library._nameToLevel), _write_level_names),
    "logging.disable": Setting(
        "logging",
        lambda library: {"level": library.root.manager.disable},
        lambda library, values: library.disable(values["level"]),
    ),
    "multiprocessing": Setting(
        "multiprocessing",
        lambda library: {"method": library.get_start_method(allow_none=True)},
        lambda library, values: library.set_start_method(values["method"], force=True),
        named_by=("set_start_method",),
    ),
    "sys.modules": Setting(
        "sys", _read_listed_modules, lambda library, values: library.modules.update(values), named_by=("modules",)
    ),
    "warnings": Setting(
        "warnings",
        lambda library: {"filters": list(library.filters)},
        _write_filters,
        named_by=("filterwarnings", "simplefilter", "resetwarnings"),
    ),
    "abstract classes": Setting("abc", _read_registrations, _write_registrations, True, ("register",)),
    "numpy.random": Setting("numpy.random", _read_numpy_random, _write_numpy_random, always=True),
    "numpy printing": Setting(
        "numpy", lambda numpy: numpy.get_printoptions(), lambda numpy, values: numpy.set_printoptions(**values)
    ),
    "numpy errors": Setting("numpy", lambda numpy: numpy.geterr(), lambda numpy, values: numpy.seterr(**values)),
    "numpy error handler": _by_accessors("numpy", "geterrcall", "seterrcall"),
    "numpy polynomials": Setting(
        "numpy.polynomial",
        lambda library: {"style": "unicode" if library.Polynomial._use_unicode else "ascii"},
        lambda library, values: library.set_default_printstyle(values["style"]),
    ),
    "pandas": Setting("pandas", _read_pandas, _write_pandas),
    "matplotlib": Setting("matplotlib", _read_rc, lambda matplotlib, values: matplotlib.rcParams.update(values)),
    "pyplot": Setting("matplotlib.pyplot", _read_figures, _write_figures, always=True),
    "colormaps": Setting(
        "matplotlib", registries.read_colormaps, registries.write_colormaps, True, ("register", "register_cmap")
    ),
    "pandas accessors": Setting(
        "pandas", registries.read_accessors, registries.write_accessors, True, registries.ACCESSOR_CALLS
    ),
    "tqdm": Setting("tqdm", registries.read_progress_methods, registries.write_progress_methods, always=True),
    "yaml": Setting("yaml", registries.read_yaml, registries.write_yaml, True, registries.YAML_CALLS),
    "XML namespaces": Setting(
        "xml.etree.ElementTree", lambda tree: dict(tree._namespace_map), registries.write_namespaces
    ),
    "mimetypes": Setting(
        "mimetypes", lambda mimetypes: dict(mimetypes.types_map), registries.write_media_types, named_by=("add_type",)
    ),
    "torch.random": _by_accessors("torch", "get_rng_state", "set_rng_state", always=True),
    "torch.dtype": _by_accessors("torch", "get_default_dtype", "set_default_dtype"),
    "torch.grad": _by_accessors("torch", "is_grad_enabled", "set_grad_enabled"),
    "sklearn": Setting(
        "sklearn", lambda sklearn: sklearn.get_config(), lambda sklearn, values: sklearn.set_config(**values)
    ),
}


class LibrarySettings:
    def __init__(self) -> None:
        self._at_start: dict[str, dict[str, str]] = {}  # by setting, the `repr` of each value
        self._named: set[str] = set()

    def note_starts(self) -> None:
        """Call after each import, and before any block has had the chance to change what it brought."""
        for name, setting in _SETTINGS.items():
            if name not in self._at_start and setting.module in imported.modules:
                values = {} if setting.always else _read(setting)
                self._at_start[name] = {key: repr(value) for key, value in values.items()}

    def note_mentions(self, names: set[str]) -> None:
        self._named.update(name for name, setting in _SETTINGS.items() if names.intersection(setting.named_by))

    def roots(self) -> dict[str, Values]:
        found = {}
        for name, at_start in self._at_start.items():
            setting = _SETTINGS[name]
            if setting.named_by and name not in self._named:
                continue
            values = _read(setting)
            if not setting.always:
                values = {key: value for key, value in values.items() if at_start.get(key) != repr(value)}
            if values:
                found[PREFIX + name] = values
        return found

    def apply(self, root: str, values: Values) -> None:
        name = root[len(PREFIX) :]
        setting = _SETTINGS[name]
        self._named.add(name)
        __import__(setting.module)
        setting.write(sys.modules[setting.module], values)


def _read(setting: Setting) -> Values:
    """Nothing, where this version of the library lacks it, or a module of the project has taken its name."""
    with contextlib.suppress(AttributeError, KeyError):
        return setting.read(sys.modules[setting.module])
    return {}
