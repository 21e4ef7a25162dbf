"""A custom interpreter: the model writes sql blocks, and they run against your database."""

import asyncio
import re
import sqlite3

from generalagent import Agent
from generalagent.interpreter import Interpreter

db = sqlite3.connect(":memory:")
db.executescript("""
    CREATE TABLE orders (fruit TEXT, crates INTEGER);
    INSERT INTO orders VALUES ('plum', 12), ('pear', 5), ('plum', 30);
""")


class Sql(Interpreter):
    match_template = r"```sql\n(.*?)\n```"

    def prompt(self, messages):
        return "Query the SQLite table orders(fruit, crates) with a ```sql block."

    def parse(self, string):
        query = re.search(self.match_template, string, re.DOTALL)[1]
        return str(db.execute(query).fetchall()), False


asyncio.run(Agent(output_interpreters=[Sql()]).run("How many crates of plums were ordered?"))
