"""Ten service logs around one incident, made from a seed. `python make_logs.py` prints what is in them."""

import random

SEED = 7
DAY = "2026-10-09"
ROUTINE_LINES = 140

ROUTES = {
    "auth": ("POST /sessions", "POST /tokens/refresh", "GET /keys"),
    "billing": ("GET /invoices", "POST /invoices", "GET /tax/rates"),
    "gateway": ("GET /shop/deals", "POST /shop/checkout", "GET /shop/cart"),
    "inventory": ("GET /stock", "POST /stock/holds", "GET /warehouses"),
    "notifications": ("POST /email", "POST /push", "GET /templates"),
    "orders": ("POST /orders", "GET /orders", "PUT /orders/items"),
    "payments": ("POST /charges", "GET /charges", "POST /refunds"),
    "search": ("GET /products", "GET /suggestions", "POST /index/batch"),
    "shipping": ("GET /quotes", "POST /labels", "GET /tracking"),
    "users": ("GET /profile", "PUT /addresses", "GET /preferences"),
}

# The service, when it first fails (milliseconds after 14:00), how often, and what it logs.
FAULTS = {
    "inventory": (461_204, 7, "db pool exhausted: all 20 connections busy, stock query refused"),
    "orders": (463_870, 5, "order not placed: inventory answered 500"),
    "gateway": (466_015, 4, "checkout returned 502: orders gave no answer"),
    "payments": (489_442, 2, "charge voided: its order was never confirmed"),
}


def log_of(service: str, seed: int = SEED) -> str:
    """One service's log from 14:00 to 14:30."""
    rng = random.Random(f"{seed} {service}")
    events = [
        (
            rng.randrange(1_800_000),
            "WARN" if (took := rng.randrange(4, 420)) > 400 else "INFO",
            f"{rng.choice(ROUTES[service])} status=200 duration={took}ms node=eu-{rng.randint(1, 4)}",
        )
        for _ in range(ROUTINE_LINES)
    ]
    start, count, text = FAULTS.get(service, (0, 0, ""))
    events += [(start + n * rng.randrange(15_000, 25_000), "ERROR", text) for n in range(count)]
    return "".join(
        f"{DAY}T14:{ms // 60_000:02}:{ms // 1000 % 60:02}.{ms % 1000:03}Z {level} {service} "
        f"req={rng.randrange(16**6):06x} {text}\n"
        for ms, level, text in sorted(events)
    )


if __name__ == "__main__":
    for name in ROUTES:
        log = log_of(name)
        print(f"{name:<14}{len(log):>7,} characters {log.count(' ERROR '):>3} ERROR lines")
