"""Checks that the API counts visits."""

import os
from urllib.request import urlopen


def fetch_visit_count() -> int:
    with urlopen(f"http://127.0.0.1:{os.environ['PORT']}/") as response:
        return int(response.read())


first_count = fetch_visit_count()
assert fetch_visit_count() == first_count + 1, "the second visit was not counted"
print("the API counts")
