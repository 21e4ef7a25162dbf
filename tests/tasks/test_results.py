import io
import json
import random
from decimal import Decimal
from pathlib import Path

import pytest

from generalagent.tasks.python.child.values import portable
from generalagent.tasks.results import as_plain, as_typed
from tests.support.project import task, write_task

SETUP = """
import collections, dataclasses, enum, fractions, sqlite3, uuid
from datetime import *
from decimal import Decimal
from pathlib import Path
import numpy as np, pandas as pd, pydantic
Ripe = enum.Enum("Ripe", {"YES": "yes"})
Size = enum.IntEnum("Size", "SMALL")
Crate = dataclasses.make_dataclass("Crate", ["ripe"])
Bill = pydantic.create_model("Bill", total=(Decimal, ...), link=(pydantic.HttpUrl, ...))
db = sqlite3.connect(":memory:")
db.row_factory = sqlite3.Row
"""


@pytest.fixture(scope="module")
def names():
    found = {"__name__": __name__}
    exec(SETUP, found)
    yield found
    found["db"].close()


def line_for(value):
    return json.dumps(portable(value, "result"), allow_nan=False)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("pd.Series({'fig': 1, 'plum': 2})", {"fig": 1, "plum": 2}),
        (
            "pd.Series([1.5, None], index=pd.period_range('2026-01', periods=2, freq='M'))",
            {"2026-01": 1.5, "2026-02": None},
        ),
        ("pd.Series([1, 2], index=['a', 'a'])", [["a", 1], ["a", 2]]),
        ("pd.Series({('a', 1): 5})", [[["a", 1], 5]]),
        ("pd.Series([2**60 + 1, None], dtype='Int64')", {"0": 2**60 + 1, "1": None}),
        ("pd.DataFrame({'n': [1], 'day': [pd.NaT]}, index=['fig'])", {"n": {"fig": 1}, "day": {"fig": None}}),
        ("pd.DataFrame([[1, 2]], columns=['a', 'a'])", [["a", {"0": 1}], ["a", {"0": 2}]]),
        ("pd.date_range('2026-01-01', periods=2)", ["2026-01-01T00:00:00", "2026-01-02T00:00:00"]),
        ("pd.Timestamp('2026-01-01 00:00:00.000000001')", "2026-01-01T00:00:00.000000001"),
        ("np.array(['2026-01-01', 'NaT'], dtype='M8[ns]')", ["2026-01-01T00:00:00.000000000", None]),
        ("np.array([(1, 2.5)], dtype=[('a', 'i4'), ('b', 'f8')])", [{"a": 1, "b": 2.5}]),
        ("{np.int64(1): np.bool_(True), 2: np.array([[np.nan]])}", {"1": True, "2": [[None]]}),
        ("[1, float('nan'), float('inf'), float('-inf')]", [1, None, "Infinity", "-Infinity"]),
        ("{Ripe.YES: Size.SMALL}", {"yes": 1}),
        ("{1: 'a', '1': 'b'}", [[1, "a"], ["1", "b"]]),
        ("{None: 1, True: 2, date(2026, 1, 2): 3}", {"null": 1, "true": 2, "2026-01-02": 3}),
        ("{chr(0): ['date', 'x']}", {"\0": ["date", "x"]}),
        ("Decimal('12345678901234567.890')", "12345678901234567.890"),
        ("[timedelta(hours=1), fractions.Fraction(1, 3), Path('a/b'), 2j]", ["PT1H", "1/3", "a/b", "2j"]),
        ("datetime(2026, 1, 2, tzinfo=timezone.utc)", "2026-01-02T00:00:00+00:00"),
        ("[timedelta(days=400), -timedelta(days=365, seconds=1.5)]", ["P400D", "-P365DT1.5S"]),
        ("[reversed([1, 2]), db.execute('select 1 as n'), range(1)]", [[2, 1], [{"n": 1}], [0]]),
        ("Crate(Ripe.YES)", {"ripe": "yes"}),
        ("Bill(total='0.10', link='https://example.com/')", {"total": "0.10", "link": "https://example.com/"}),
        ("db.execute('select 1 as n').fetchall()", [{"n": 1}]),
        (
            "[{10, 9}, (n for n in range(2)), {'a': 1}.keys(), collections.Counter('aa')]",
            [[9, 10], [0, 1], ["a"], {"a": 2}],
        ),
    ],
)
def test_a_value_arrives_whole(names, source, expected):
    assert as_plain(line_for(eval(source, names))) == expected


def test_a_value_with_no_form_is_refused_by_its_place():
    with pytest.raises(ValueError, match=r"result\['rows'\]\[1\] is of type bytes"):
        line_for({"rows": [1, b"x"]})


def test_a_value_that_holds_itself_is_refused():
    rows = []
    rows.append(rows)
    with pytest.raises(ValueError, match="holds itself"):
        line_for(rows)


def test_standard_values_come_back_as_they_were():
    choose = random.Random(1)
    singles = [1, "1", "\0", None, 2.5, float("inf"), Decimal("0.10"), Path("a"), 10**30]

    def made(depth):
        kind = choose.randrange(3) if depth else 0
        if kind == 1:
            return [made(depth - 1) for _ in range(3)]
        return {choose.choice(singles): made(depth - 1) for _ in range(3)} if kind else choose.choice(singles)

    values = [made(4) for _ in range(100)]
    assert as_typed(line_for(values)) == values


def test_the_command_prints_strict_json(shop):
    write_task("odd", "def run(): return {'mean': float('nan'), 'keys': {1: 'a', '1': 'b'}}")
    assert task("run", "odd").stdout == '{"mean": null, "keys": [[1, "a"], ["1", "b"]]}\n'


def test_a_result_of_several_megabytes_arrives(shop):
    write_task("long", "def run(): return 'x' * 5_000_000")
    assert len(json.loads(task("run", "long").stdout)) == 5_000_000


def test_data_files_is_a_folder_as_text_and_in_the_environment(shop):
    ways = "f'{DATA_FILES}/stock.csv', DATA_FILES + '/stock.csv', os.environ['DATA_FILES'] + '/stock.csv'"
    write_task("read", f"import os\ndef run(): return [open(path).read(5) for path in ({ways})]")
    assert json.loads(task("run", "read").stdout) == ["fruit"] * 3


@pytest.fixture
def given(shop, tmp_path):
    folder = tmp_path / "given"
    folder.mkdir()
    (folder / "stock.csv").write_text("given")
    return folder


def test_data_files_as_text_holds_the_given_files_over_the_projects(given):
    write_task("read", "def run(): return [open(f'{DATA_FILES}/{n}.csv').read(2) for n in ('stock', 'orders')]")
    assert json.loads(task("run", "read", "--files", given).stdout) == ["gi", "id"]


def test_a_file_written_there_stays_in_the_projects_data(given):
    write_task("write", "def run():\n    with open(f'{DATA_FILES}/new.txt', 'w') as file: file.write('kept')")
    task("run", "write", "--files", given)
    assert Path("data/new.txt").read_text() == "kept"


def test_an_open_file_is_not_read_as_its_lines():
    with pytest.raises(ValueError, match="StringIO"):
        line_for(io.StringIO("a line"))
