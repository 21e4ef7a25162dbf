"""The pieces of a program. Each adds a few statements, built on whatever the program holds by then."""

from tests.support.programs.pieces.arrays import (
    a_series,
    an_array,
    an_index,
    array_view,
    buffer_view,
    derived_frame,
    frame_values,
    masked_array,
    numpy_state,
    object_array,
    pandas_options,
    read_only_view,
    structured_array,
)
from tests.support.programs.pieces.classes import (
    a_class,
    a_dataclass,
    a_named_tuple,
    a_subclass,
    an_enum,
    an_instance,
    annotated,
    builtin_subclass,
    hashed_nodes,
    patched_method,
    redefined,
    weak,
    wrapper,
)
from tests.support.programs.pieces.containers import (
    a_collection,
    a_dict,
    a_list,
    alias,
    by_name,
    chain,
    cycle,
    deletion,
    dict_iterator,
    dict_view,
    iterator,
    large,
    stored,
)
from tests.support.programs.pieces.functions import (
    bound_method,
    cached,
    closures,
    decimal_context,
    decorated,
    dispatched,
    environment,
    global_counter,
    indirect,
    project_import,
    project_instance,
    project_module,
    random_state,
)

# What cannot be saved

UNSAVEABLE = [
    ("(n for n in range(1000))", "next({})"),
    ("__import__('sqlite3').connect(':memory:')", "{}.execute('select 1')"),
]


def unsaveable(builder):
    """Put something that cannot be saved in a place called `lost_N`. Gives a statement that uses it."""
    expression, use = builder.random.choice(UNSAVEABLE)
    key = builder.name("lost")
    owners = [thing for thing in builder.things if thing.kind in ("dict", "object") and thing.path in builder.variables]
    place = key
    if owners and builder.random.random() < 0.8:
        owner = builder.random.choice(owners)
        builder.keep(owner.path)
        place = f"{owner.path}['{key}']" if owner.kind == "dict" else f"{owner.path}.{key}"
    builder.write(f"{place} = {expression}")
    return use.format(place)


JOINING = [a_list, a_dict, alias, stored, indirect]
PLAIN = [
    *(a_collection, large, by_name, cycle, chain, deletion, iterator, dict_iterator, dict_view),
    *(a_class, a_subclass, an_instance, patched_method, redefined, wrapper, hashed_nodes, builtin_subclass),
    *(annotated, a_dataclass, a_named_tuple, an_enum, weak),
    *(bound_method, global_counter, closures, decorated, cached, dispatched),
    *(project_module, project_import, project_instance, random_state, decimal_context, environment),
]
NUMPY = [an_array, array_view, read_only_view, buffer_view, object_array, structured_array, masked_array, numpy_state]
PANDAS = [derived_frame, a_series, an_index, frame_values, pandas_options]
