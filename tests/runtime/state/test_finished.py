"""What finished work leaves in variables raises no alarm, and comes back finished."""

import pytest

from tests.runtime.state.test_unsaveable import warnings_from
from tests.support import act, python

CASES = {
    "csv writer": (
        "import csv\nwith open('f', 'w') as f: w = csv.writer(f, delimiter=';')",
        "w.dialect.delimiter",
        "';'",
    ),
    "csv reader": (
        "import csv; open('f', 'w').write('a,b\\n1,2')\nwith open('f') as f: r = csv.DictReader(f); list(r)",
        "r.fieldnames, r.line_num",
        "(['a', 'b'], 2)",
    ),
    "csv reader of a list": ("import csv; r = csv.reader(['a', 'b']); next(r)", "list(r)", "[['b']]"),
    "connection": (
        "import sqlite3; db = sqlite3.connect('f'); db.close()",
        "db.execute('select 1')",
        "closed database.",
    ),
    "generator": ("numbers = (n for n in 'a'); list(numbers)", "list(numbers)", "[]"),
    "process": ("import subprocess; p = subprocess.Popen(['false']); p.wait()", "p.wait()", "1"),
    "temporary file": (
        "import tempfile\nwith tempfile.NamedTemporaryFile(delete=False, dir='.') as t: t.write(b'a')",
        "open(t.name).read()",
        "'a'",
    ),
    "thread": (
        "import threading\nclass T(threading.Thread):\n runs = 0\n def run(s): s.runs += 1\n"
        "t = T(); t.start(); t.join()",
        "t.join(), t.runs",
        "(None, 1)",
    ),
    "pool": (
        "import concurrent.futures as c\nwith c.ThreadPoolExecutor() as pool: job = pool.submit(len, 'a')",
        "pool.submit(len, job.result())",
        "after shutdown",
    ),
}


@pytest.mark.parametrize(("before", "check", "ending"), CASES.values(), ids=CASES)
def test_it_comes_back_finished(agent, reopen, before, check, ending):
    act(agent, python(before))
    agent = reopen(agent)
    act(agent, python("globals() and None"))  # so that what was loaded is saved again
    assert act(reopen(agent), python(check)).endswith(ending)


def test_none_is_named(agent):
    assert warnings_from(agent, python("\n".join(before for before, _, _ in CASES.values()))) == ""


AT_WORK = {
    "csv writer": ("import csv; w = csv.writer(open('f', 'w'))", "w (it holds an open file)"),
    "csv reader": ("import csv; r = csv.reader(open('f', 'w+'))", "r (it holds an open file)"),
    "process": ("import subprocess; p = subprocess.Popen(['sleep', '100'])", "p (it is a process)"),
    "temporary file": ("import tempfile; t = tempfile.NamedTemporaryFile()", "t (it is a temporary file)"),
    "thread": ("import threading; t = threading.Thread()", "t (it is a thread)"),
    "pool": ("import concurrent.futures as c; pool = c.ThreadPoolExecutor()", "pool (it is a pool of workers)"),
}


@pytest.mark.parametrize(("code", "told"), AT_WORK.values(), ids=AT_WORK)
def test_one_that_is_not_finished_is_named(agent, code, told):
    assert told in warnings_from(agent, python(code))
