from libs.tables import read_table


def stock_levels(stream_writer) -> dict[str, int]:
    """The crates in the barn, by fruit."""
    rows = read_table("stock.csv")
    stream_writer({"counted": len(rows)})
    return {row["fruit"]: int(row["crates"]) for row in rows}
