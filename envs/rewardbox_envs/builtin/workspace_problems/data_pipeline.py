"""`orders.csv` has the columns id, region, quantity, cents and status. Write `totals.csv`, with the
header `region,cents` and one row for each region, in alphabetical order: the sum of quantity times
cents over its orders whose status is `paid`. Regions differ in case and in the spaces around them,
so write them stripped and in lower case. Skip an order that has no quantity, and count an id once.
"""

import csv
import json
import os
import random
from collections import Counter


def orders():
    rng = random.Random(os.environ["SEED"])
    spellings = [str.lower, str.upper, str.title, " {} ".format]
    rows = [
        [
            number,
            rng.choice(spellings)(rng.choice(["north", "south", "east", "west", "hub, main"])),
            rng.choice(["", *range(1, 9)]),
            rng.randrange(50, 5000),
            rng.choice(["paid", "paid", "paid", "refunded"]),
        ]
        for number in range(120)
    ]
    return rows, rng.sample(rows, 20)


def set_up():
    rows, repeats = orders()
    with open("orders.csv", "w", newline="") as file:
        header = ["id", "region", "quantity", "cents", "status"]
        csv.writer(file).writerows([header, *rows, *repeats])


def verify():
    totals = Counter()
    for _, region, quantity, cents, status in orders()[0]:
        if quantity and status == "paid":
            totals[region.strip().lower()] += quantity * cents
    wanted = [[region, str(total)] for region, total in sorted(totals.items())]
    lines = []
    if os.path.isfile("totals.csv"):
        with open("totals.csv", newline="", errors="replace") as file:
            lines = [row for row in csv.reader(file) if row]
    rows = lines[1:] if lines[:1] == [["region", "cents"]] else []
    right = sum(row == expected for row, expected in zip(rows, wanted, strict=False))
    score = right / max(len(wanted), len(rows))
    print(json.dumps({"score": score, "details": f"{right} of {len(wanted)} rows are right"}))


# The reference.
def solve():
    import csv
    from collections import Counter

    with open("orders.csv", newline="") as file:
        by_id = {row["id"]: row for row in csv.DictReader(file)}
    totals = Counter()
    for row in by_id.values():
        if row["quantity"] and row["status"] == "paid":
            totals[row["region"].strip().lower()] += int(row["quantity"]) * int(row["cents"])
    with open("totals.csv", "w", newline="") as file:
        csv.writer(file).writerows([["region", "cents"], *sorted(totals.items())])
