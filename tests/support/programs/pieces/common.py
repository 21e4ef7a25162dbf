"""What the pieces share: the ways to change each kind of value."""

LIST = ["$it.append($n)", "$it.append($any)", "$it.insert(0, $n)", "print(len($it))"]
DICT = ["$it['$key'] = $n", "$it['$key'] = $any", "$it.update(n=$n)", "print(len($it))"]
OBJECT = ["$it.n = $n", "$it.$key = $any"]
INSTANCE = ["$it.n += $n", "$it.parts.append($any)", "$it.link = $any", "print($it.bump())"]
CLASS = ["$it.made += $n", "$it.shared.append($any)", "$it.$key = $any", "print($it.made)"]
CALL = ["print($it($n))"]


def indented(lines):
    return ["    " + line for text in lines for line in text.splitlines()]
