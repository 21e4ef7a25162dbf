from datetime import date
from decimal import Decimal

from libs.tables import read_table


def load_orders() -> list[dict]:
    """Every order: id, day (a date), customer, fruit, crates (int), total (Decimal) and status.

    The status is "paid", "unpaid" or "cancelled".
    """
    return [
        row | {"day": date.fromisoformat(row["day"]), "crates": int(row["crates"]), "total": Decimal(row["total"])}
        for row in read_table("orders.csv")
    ]
