"""Reads and writes what blocks register with a library, for `library_settings.py`."""

from __future__ import annotations

import sys
from typing import Any, Dict

from . import imported

Values = Dict[Any, Any]
YAML_CALLS = (
    *("add_representer", "add_multi_representer", "add_constructor", "add_multi_constructor"),
    *("add_implicit_resolver", "add_path_resolver", "YAMLObject"),
)
ACCESSOR_CALLS = ("register_dataframe_accessor", "register_series_accessor", "register_index_accessor")


def read_yaml(yaml: Any) -> Values:
    """A dumper or a loader gets a table of its own when something is first added to it."""
    kinds = {name: kind for name, kind in vars(yaml).items() if name.endswith(("Dumper", "Loader"))}
    return {
        (name, table): entries
        for name, kind in kinds.items()
        for table, entries in vars(kind).items()
        if table.startswith("yaml_")
    }


def write_yaml(yaml: Any, values: Values) -> None:
    for (name, table), entries in values.items():
        setattr(getattr(yaml, name), table, entries)


def read_accessors(pandas: Any) -> Values:
    found = {}
    for kind in (pandas.DataFrame, pandas.Series, pandas.Index):
        for name in kind._accessors & vars(kind).keys():
            if imported.is_users(getattr(kind, name)):
                found[kind.__name__, name] = getattr(kind, name)
    return found


def write_accessors(pandas: Any, values: Values) -> None:
    for (kind, name), accessor in values.items():
        if name not in vars(getattr(pandas, kind)):  # importing one of the project's modules may have done it
            getattr(pandas.api.extensions, f"register_{kind.lower()}_accessor")(name)(accessor)


def read_progress_methods(tqdm: Any) -> Values:
    """What `tqdm.pandas()` adds."""
    pandas = sys.modules["pandas"]
    groups = pandas.core.groupby
    windows = pandas.core.window
    kinds = [pandas.DataFrame, pandas.Series, groups.GroupBy, groups.DataFrameGroupBy, groups.SeriesGroupBy]
    kinds += [windows.Rolling, windows.Expanding]
    return {(kind, name): value for kind in kinds for name, value in vars(kind).items() if name.startswith("progress_")}


def write_progress_methods(tqdm: Any, values: Values) -> None:
    for (kind, name), method in values.items():
        setattr(kind, name, method)


def read_colormaps(matplotlib: Any) -> Values:
    registry = matplotlib.colormaps
    return {name: registry._cmaps[name] for name in registry if name not in registry._builtin_cmaps}


def write_colormaps(matplotlib: Any, values: Values) -> None:
    for name, colormap in values.items():
        if name not in matplotlib.colormaps:
            matplotlib.colormaps.register(colormap, name=name)


def write_namespaces(tree: Any, values: Values) -> None:
    for address, prefix in values.items():
        tree.register_namespace(prefix, address)


def write_media_types(mimetypes: Any, values: Values) -> None:
    for extension, media_type in values.items():
        if mimetypes.guess_type(f"a{extension}")[0] != media_type:
            mimetypes.add_type(media_type, extension)
