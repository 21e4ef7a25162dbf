"""numpy and pandas."""


# numpy

ARRAY = ["$it[...] += $n", "$it.flat[0] = $n", "$it.flat[-1] = $n", "print($it.sum())"]


def an_array(builder):
    builder.once("import numpy as np")
    forms = ["np.arange(24.0).reshape(4, 6)", "np.arange(12)", "np.ones((3, 4), order='F')", "np.zeros(200_000)"]
    builder.assign("array", builder.random.choice(forms), "array", ARRAY)


def array_view(builder):
    base = builder.pick("array", otherwise=an_array)
    forms = ["{}[::2]", "{}[::-1]", "{}.T", "{}[..., -2:]", "{}[None]", "{}.view()", "{}[:2]", "{}.copy()"]
    builder.assign("view", builder.random.choice(forms).format(base.path), "array", ARRAY)


def read_only_view(builder):
    base = builder.pick("array", otherwise=an_array)
    forms = ["np.lib.stride_tricks.sliding_window_view({0}, 1, axis=0)", "np.broadcast_to({0}, (2, *{0}.shape))"]
    builder.assign("window", builder.random.choice(forms).format(base.path), "window", ["print($it.sum())"])


def buffer_view(builder):
    builder.once("import numpy as np")
    base = builder.assign("buffer", "bytearray(8)", "bytes", ["$it[0] = $n"])
    builder.assign("view", f"np.frombuffer({base.path}, dtype='u1')", "array", ARRAY)


def object_array(builder):
    builder.once("import numpy as np")
    thing = builder.pick("list", "dict", "instance", "object")
    base = builder.assign("objects", "np.empty(4, dtype=object)", "objects", ["$it[1] = $any"])
    builder.write(f"{base.path}[0] = {thing.path}")
    builder.alias(thing, f"{base.path}[0]")
    builder.assign("view", f"{base.path}[1:]", "objects", ["$it[0] = $any"])


def structured_array(builder):
    builder.once("import numpy as np")
    base = builder.assign("rows", "np.zeros(4, dtype=[('a', 'i4'), ('b', 'f8')])", "rows", ["$it['b'] += $n"])
    builder.assign("field", f"{base.path}['b']", "array", ARRAY)


def masked_array(builder):
    base = builder.pick("array", otherwise=an_array)
    builder.assign("masked", f"np.ma.masked_array({base.path})", "masked", ["$it[...] = $n", "print($it.sum())"])


def numpy_state(builder):
    builder.once("import numpy as np")
    if builder.once("np.random.seed(1)"):
        builder.add("np.random", "library", ["$it.seed($n)", "print($it.rand())"])
        builder.add("np", "library", ["$it.set_printoptions(precision=$n % 7)", "$it.seterr(under='raise')"])
        builder.add("np", "library", ["print($it.array([1 / 3]), $it.geterr())"])
    builder.assign("generator", "np.random.default_rng(3)", "library", ["print($it.random())"])


# pandas

FRAME = [
    "$it.loc[$it.index[0], 'n'] = $n",
    "$it.loc[$it.index[-1], 'city'] = '$key'",
    "$it.loc[$it.city.isna(), 'city'] = 'x'",
    "$it.loc[:, 'x'] += $n",
    "$it.index.name = '$key'",
]
SERIES = ["$it.iloc[0] = $it.iloc[-1]", "$it.iloc[:] = $it.iloc[::-1].to_numpy(copy=True)", "$it.name = '$key'"]


def a_frame(builder):
    builder.once("import pandas as pd")
    columns = "{'n': [1, 2, 3], 'x': [0.5, 1.5, 2.5], 'city': ['Oslo', None, 'Rome']}"
    index = builder.random.choice(["None", "list('abc')", "pd.date_range('2020', periods=3)"])
    builder.assign("frame", f"pd.DataFrame({columns}, index={index})", "frame", FRAME)


def derived_frame(builder):
    base = builder.pick("frame", otherwise=a_frame)
    forms = [
        "{0}.assign(twice={0}.n * 2)",
        "{0}.rename(columns=str)",
        "{0}.reset_index(drop=True)",
        "{0}[['n', 'x', 'city']]",
        "{0}.iloc[:2]",
        "{0}[::-1]",
        "{0}.copy(deep=False)",
        "{0}.astype({{'x': float}})",
        "pd.DataFrame({0})",
        "pd.concat([{0}], axis=1)",
    ]
    builder.assign("derived", builder.random.choice(forms).format(base.path), "frame", FRAME)


def a_series(builder):
    base = builder.pick("frame", otherwise=a_frame)
    form = builder.random.choice(["{}['n']", "{}.city", "{}.x.iloc[:2]", "{}.n.rename('m')", "{}.n.astype('category')"])
    builder.assign("series", form.format(base.path), "series", SERIES)


def an_index(builder):
    base = builder.pick("frame", otherwise=a_frame)
    form = builder.random.choice(["{}.index", "{}.columns", "pd.Index({}.n)", "{}.set_index(['n', 'x']).index"])
    builder.assign("index", form.format(base.path), "index", ["$it.names = ['$key', 'second'][: $it.nlevels]"])


def frame_values(builder):
    """An array that looks into a frame."""
    base = builder.pick("frame", otherwise=a_frame)
    builder.assign("values", f"{base.path}['x'].to_numpy()", "window", ["print($it.sum())"])


def pandas_options(builder):
    builder.once("import pandas as pd")
    builder.add("pd", "library", ["$it.set_option('display.precision', $n)", "print($it.options.display.precision)"])
