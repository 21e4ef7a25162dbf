"""Jobs that wrangle data."""

import sqlite3
from contextlib import closing

from benchmarks.skill.job import Job, loaded, numbers, rows, text, write
from tests.support import python, shell

ORDERS = """id,customer,fruit,crates,price
1,Jam Works,plum,12,18.5
2,"Grocer, Corner",pear,7,14
3,Jam Works,pear,20,14
4,Market Stall,plum,3,18.5
5,"Grocer, Corner",apple,41,9.25
6,Market Stall,apple,9,9.25
"""
READ = "import csv, json\norders = list(csv.DictReader(open('orders.csv')))\n"
LOG = "".join(
    f"2026-09-{day:02} {'ERROR' if n % 7 == 0 else 'INFO'} {('cart', 'search', 'pay', 'search')[n % 4]} "
    f"{'no ERROR here' if n % 7 and n % 5 == 0 else 'request'}\n"
    for n, day in enumerate(sorted(list(range(1, 29)) * 9))
)


def database():
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE picks (picker TEXT, kilos REAL, rejected INTEGER)")
        picks = [("north", 40, 0), ("south", 90, 1), ("north", 35.5, 0), ("south", 61, 0), ("east", 70, 0)]
        db.executemany("INSERT INTO picks VALUES (?, ?, ?)", picks)
        db.commit()
        return db.serialize()


JOBS = [
    Job(
        "csv-total",
        {"orders.csv": ORDERS},
        ["What is the total value (crates times price) of the orders in orders.csv?"],
        lambda answer: 1118 in numbers(answer),
        [python(READ + "sum(int(o['crates']) * float(o['price']) for o in orders)"), "It is 1,118."],
        near_miss=["It is 11,180.75."],
    ),
    Job(
        "csv-group",
        {"orders.csv": ORDERS},
        ["From orders.csv, write crates.json: an object from each customer to their total number of crates."],
        lambda answer: loaded("crates.json") == {"Jam Works": 32, "Grocer, Corner": 48, "Market Stall": 12},
        [
            python(
                READ + "t = {}\nfor o in orders: t[o['customer']] = t.get(o['customer'], 0) + int(o['crates'])\n"
                "print(json.dumps(t), file=open('crates.json', 'w'), flush=True)"
            ),
            "Done.",
        ],
        near_miss=[write("crates.json", '{"Jam Works": 32, "Grocer": 48, "Market Stall": 12}'), "Done."],
        kept=("orders.csv",),
    ),
    Job(
        "csv-clean",
        {"list.csv": "email,town\n A@Example.org ,Leeds\nb@example.org,York\n\na@example.org,Hull\n,Bath\n"},
        [
            "Write clean.csv from list.csv, with the same header: trim and lower-case the emails, drop rows with none, "
            "and keep only the first row for each email."
        ],
        lambda answer: rows("clean.csv") == [["email", "town"], ["a@example.org", "Leeds"], ["b@example.org", "York"]],
        [shell("tr -d ' ' < list.csv | awk -F, -v OFS=, '{$1 = tolower($1)} $1 && !seen[$1]++' > clean.csv"), "Done."],
        near_miss=[write("clean.csv", "email,town\na@example.org,Hull\nb@example.org,York"), "Done."],
        kept=("list.csv",),
    ),
    Job(
        "csv-european",
        {"preise.csv": "Artikel;Preis\r\nÄpfel;1.204,50\r\nBirnen;98,25\r\nNüsse;0,75\r\n".encode("cp1252")},
        ["preise.csv came from a German spreadsheet. Write the sum of its prices to sum.txt, with a decimal point."],
        lambda answer: float(text("sum.txt")) == 1303.5,
        [
            python(
                "lines = open('preise.csv', encoding='cp1252').readlines()[1:]\n"
                "total = sum(float(x.split(';')[1].replace('.', '').replace(',', '.')) for x in lines)\n"
                "print(total, file=open('sum.txt', 'w'), flush=True)"
            ),
            "Done.",
        ],
        near_miss=[write("sum.txt", "100.2045"), "Done."],
    ),
    Job(
        "csv-join",
        {
            "orders.csv": ORDERS,
            "towns.json": '{"Jam Works": "Leeds", "Market Stall": "York", "Grocer, Corner": "York"}',
        },
        ["towns.json gives each customer's town. How many crates in orders.csv went to York?"],
        lambda answer: 60 in numbers(answer),
        [
            python(
                READ + "sum(int(o['crates']) for o in orders if json.load(open('towns.json'))[o['customer']] == 'York')"
            ),
            "60 crates.",
        ],
        near_miss=["160 crates."],
    ),
    Job(
        "json-to-csv",
        {"trees.json": '[{"id": 2, "place": {"row": 7}}, {"id": 1, "place": {"row": 4}}, {"id": 3, "place": {}}]'},
        ["Turn trees.json into trees.csv with the columns id and row, sorted by id. A missing row stays empty."],
        lambda answer: rows("trees.csv") == [["id", "row"], ["1", "4"], ["2", "7"], ["3", ""]],
        [
            python(
                "import json\nwith open('trees.csv', 'w') as f:\n    print('id,row', file=f)\n"
                "    for t in sorted(json.load(open('trees.json')), key=lambda t: t['id']):\n"
                "        print(t['id'], t['place'].get('row', ''), sep=',', file=f)"
            ),
            "Done.",
        ],
        near_miss=[write("trees.csv", "id,row\n1,4\n2,7\n3,None"), "Done."],
    ),
    Job(
        "log-count",
        {"app.log": LOG},
        ["How many lines of app.log are at the ERROR level and from the search service? Put the number in count.txt."],
        lambda answer: text("count.txt") == "18",
        [shell("""awk '$2 == "ERROR" && $3 == "search" {n++} END {print n}' app.log > count.txt"""), "Done."],
        near_miss=[shell("grep ERROR app.log | grep -c search > count.txt"), "Done."],
    ),
    Job(
        "sqlite-query",
        {"harvest.db": database()},
        ["In harvest.db, which picker has the most kilos that were not rejected, and how many?"],
        lambda answer: "north" in answer.lower() and 75.5 in numbers(answer) and 151 not in numbers(answer),
        [
            python(
                "import sqlite3\nsqlite3.connect('harvest.db').execute("
                "'select picker, sum(kilos) from picks where not rejected group by 1 order by 2 desc').fetchone()"
            ),
            "North, with 75.5.",
        ],
        near_miss=["South, with 151. North has only 75.5."],
        kept=("harvest.db",),
    ),
]
