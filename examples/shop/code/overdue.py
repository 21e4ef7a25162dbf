# Compiled by generalagent from: {"description": "0e541581589b693e", "functions": {"load_orders": "0c954f3fde01ff91"}, "code": "03ff3639fd3f2049", "fixes": []}
from datetime import date


def run(today: date, days: int = 30) -> list[dict]:
    """Unpaid orders that are more than `days` old."""
    return [
        {"id": order["id"], "customer": order["customer"], "total": order["total"]}
        for order in load_orders()
        if order["status"] == "unpaid" and (today - order["day"]).days > days
    ]
