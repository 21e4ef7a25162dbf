# Compiled by generalagent from: {"description": "99b54fce74bc4201", "functions": {"load_orders": "0c954f3fde01ff91"}, "code": "7ade29b9ce6830c9", "fixes": []}
from decimal import Decimal


def run(month: str) -> dict[str, Decimal]:
    """Revenue by fruit in one month."""
    totals = {}
    for order in load_orders():
        if order["status"] != "cancelled" and f"{order['day']:%Y-%m}" == month:
            totals[order["fruit"]] = totals.get(order["fruit"], Decimal(0)) + order["total"]
    return dict(sorted(totals.items()))
