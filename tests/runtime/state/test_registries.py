"""What a block registers with a library is still registered after a restart."""

import pytest

from tests.support import act, python

ACCESSOR = """import pandas as pd
@pd.api.extensions.register_series_accessor('twice')
class Twice:
    def __init__(self, series): self.total = int(series.sum()) * 2"""
YAML = """import yaml
class Money: ...
yaml.add_representer(Money, lambda dumper, money: dumper.represent_str('five'))
yaml.SafeLoader.add_constructor('!up', lambda loader, node: node.value.upper())"""
COLORMAP = "import matplotlib as m; m.colormaps.register(m.colors.ListedColormap(['red']), name='mine')"
CASES = {
    "accessor": (ACCESSOR, "pd.Series([1, 2]).twice.total", "6"),
    "tqdm": (
        "import pandas as pd, tqdm; tqdm.tqdm.pandas(disable=True)",
        "pd.Series([-1]).progress_apply(abs).tolist()",
        "[1]",
    ),
    "yaml": (YAML, "yaml.dump([Money()]), yaml.safe_load('!up a')", "('- five\\n', 'A')"),
    "colormap": (COLORMAP, "m.colormaps['mine'].N", "1"),
    "xml": (
        "import xml.etree.ElementTree as E; E.register_namespace('g', 'urn:g')",
        "E.tostring(E.Element('{urn:g}a'))[:4]",
        "b'<g:a'",
    ),
    "mimetypes": (
        "import mimetypes as t; t.add_type('text/x-plum', '.plum')",
        "t.guess_type('a.plum')[0]",
        "'text/x-plum'",
    ),
}


@pytest.mark.parametrize(("registering", "using", "shown"), CASES.values(), ids=CASES)
def test_it_is_kept(agent, reopen, registering, using, shown):
    act(agent, python(registering))
    assert act(reopen(agent), python(using)) == shown


def test_looking_at_duckdbs_tables_leaves_a_pending_result(agent):
    act(agent, python("import duckdb; duckdb.execute('select 7'); None"))
    assert act(agent, python("duckdb.fetchall()")) == "[(7,)]"
