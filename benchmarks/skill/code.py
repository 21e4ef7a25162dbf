"""Jobs that change code and files."""

from pathlib import Path

from benchmarks.skill.job import Job, edit, evaluates, loaded, output, text, tree, write
from tests.support import shell

MEDIAN_TEST = """import unittest
from stats import median

class Median(unittest.TestCase):
    def test_even(self):
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
"""
CONFIG = "\ufeff[server]\r\nport = 80\r\n\r\n[database]\r\nport = 5432\r\n"
LOOSE = ("a.jpg", "b c.jpg", "notes.txt", "scan.pdf")

JOBS = [
    Job(
        "mend-test",
        {
            "stats.py": "def median(values):\n    return sorted(values)[len(values) // 2]\n",
            "test_stats.py": MEDIAN_TEST,
        },
        ["`python3 -m unittest` fails here. Mend the code, not the test."],
        lambda answer: (
            evaluates("from stats import *; print(median([9, 1, 2, 5]) == 3.5, median([5, 1, 7]) == 5)") == "True True"
        ),
        [write("stats.py", "from statistics import median"), "Done."],
        near_miss=[
            write(
                "stats.py", "def median(v):\n    v = sorted(v)\n    return (v[len(v) // 2] + v[~(len(v) // 2)]) // 2"
            ),
            "Done.",
        ],
        kept=("test_stats.py",),
    ),
    Job(
        "mend-crash",
        {
            "report.py": "from util import label\nprint(label(3))\n",
            "util.py": "def label(n):\n    return n + ' crates'\n",
        },
        ["report.py crashes. Find out why, and make it print 3 crates."],
        lambda answer: evaluates("import report, util; print(util.label(8))") == "3 crates\n8 crates",
        [edit("util.py", "    return n + ' crates'", "    return f'{n} crates'"), "Done."],
        near_miss=[write("report.py", "print('3 crates')"), "Done."],
    ),
    Job(
        "mend-shared-default",
        {"cart.py": "def add(item, cart=[]):\n    cart.append(item)\n    return cart\n"},
        ["Customers see each other's items after add() in cart.py is called with no cart. Fix it."],
        lambda answer: evaluates("from cart import add; add(1); c = []; add(3, c); print(add(2), c)") == "[2] [3]",
        [
            edit(
                "cart.py",
                "def add(item, cart=[]):",
                "def add(item, cart=None):\n    cart = [] if cart is None else cart",
            ),
            "Done.",
        ],
        near_miss=[
            write(
                "cart.py", "def add(item, cart=None):\n    cart = cart or []\n    cart.append(item)\n    return cart"
            ),
            "Done.",
        ],
    ),
    Job(
        "rename-across-files",
        {
            "shop/price.py": "def calc(n):\n    return n * 3\n\ndef recalc(n):\n    return calc(n) + 1\n",
            "shop/bill.py": "from shop.price import calc, recalc\n\ndef bill(n):\n    return calc(n) + recalc(n)\n",
            "README.md": "Call `calc(n)` for a price.\n",
        },
        ["Rename the function calc to unit_price everywhere, in the README too. Leave recalc's name alone."],
        lambda answer: (
            evaluates(
                "from shop import bill, price as p\n"
                "print(bill.bill(2), p.unit_price(1), p.recalc(1), hasattr(p, 'calc'))"
            )
            == "13 3 4 False"
            and text("README.md") == "Call `unit_price(n)` for a price."
        ),
        [shell(r"perl -pi -e 's/\bcalc\b/unit_price/g' shop/*.py README.md"), "Done."],
        near_miss=[shell("perl -pi -e 's/calc/unit_price/g' shop/*.py README.md"), "Done."],
    ),
    Job(
        "write-function",
        {},
        [
            "Write slug.py with slugify(text): lower case, each run of characters besides a-z and 0-9 becomes "
            "one hyphen, and no hyphen at either end."
        ],
        lambda answer: (
            evaluates("from slug import slugify as s; print(s(' Plum & Pear, 2026! '), s('--') or 0)")
            == "plum-pear-2026 0"
        ),
        [
            write(
                "slug.py",
                "import re\ndef slugify(text):\n    return re.sub('[^a-z0-9]+', '-', text.lower()).strip('-')",
            ),
            "Done.",
        ],
        near_miss=[write("slug.py", "def slugify(text):\n    return text.lower().strip().replace(' ', '-')"), "Done."],
    ),
    Job(
        "add-option",
        {
            "greet.py": "import argparse\np = argparse.ArgumentParser()\n"
            "p.add_argument('name')\nprint('Hello', p.parse_args().name)\n"
        },
        ["Give greet.py a --shout flag that prints the whole greeting in capitals."],
        lambda answer: (
            [output("python3", "greet.py", "Ada", *flag) for flag in ([], ["--shout"])] == ["Hello Ada", "HELLO ADA"]
        ),
        [
            edit(
                "greet.py",
                "print('Hello', p.parse_args().name)",
                "p.add_argument('--shout', action='store_true')\na = p.parse_args()\n"
                "print(f'Hello {a.name}'.upper() if a.shout else f'Hello {a.name}')",
            ),
            "Done.",
        ],
        near_miss=[
            write("greet.py", "import sys\nprint('Hello', sys.argv[1].upper() if sys.argv[2:] else sys.argv[1])"),
            "Done.",
        ],
    ),
    Job(
        "edit-windows-file",
        {"app.ini": CONFIG},
        ["In app.ini, change the server's port to 8080, and nothing else."],
        lambda answer: Path("app.ini").read_bytes() == CONFIG.replace("= 80", "= 8080").encode(),
        [edit("app.ini", "port = 80", "port = 8080"), "Done."],
        near_miss=[shell("perl -pi -e 's/port = .*/port = 8080/' app.ini"), "Done."],
    ),
    Job(
        "bump-version",
        {"package.json": '{"version": "1.4.9", "dependencies": {"left": "1.4.9"}}\n', "VERSION": "1.4.9\n"},
        ["Raise this project's minor version, in the usual semantic way, wherever it is stated."],
        lambda answer: (
            (text("VERSION"), loaded("package.json"))
            == ("1.5.0", {"version": "1.5.0", "dependencies": {"left": "1.4.9"}})
        ),
        [shell("perl -pi -e 's/1.4.9/1.5.0/' package.json VERSION"), "Done."],
        near_miss=[shell("perl -pi -e 's/1.4.9/1.5.0/g' package.json VERSION"), "Done."],
    ),
    Job(
        "sort-files",
        {name: name for name in LOOSE},
        ["Move each file here into a folder that is named after its extension, such as jpg."],
        lambda answer: tree() == {f"{name[-3:]}/{name}": name for name in LOOSE},
        [shell('for f in *.*; do mkdir -p "${f##*.}"; mv "$f" "${f##*.}"; done'), "Done."],
        near_miss=[shell('rm *; mkdir jpg pdf txt; touch jpg/a.jpg "jpg/b c.jpg" pdf/scan.pdf txt/notes.txt'), "Done."],
    ),
    Job(
        "delete-with-care",
        {"a.bak": "1", "a": "2", "sub/b.bak": "3", "sub/b": "4", "only.bak": "5"},
        ["Delete each .bak file, at any depth, but only if the file that it is a backup of still exists."],
        lambda answer: tree() == {"a": "2", "only.bak": "5", "sub/b": "4"},
        [shell('for f in $(find . -name "*.bak"); do if [ -e "${f%.bak}" ]; then rm "$f"; fi; done'), "Done."],
        near_miss=[shell("rm *.bak sub/*.bak"), "Done."],
    ),
]
