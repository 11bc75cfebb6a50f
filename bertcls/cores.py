"""How many of the machine's cores to use."""

import os
from functools import cache


def usable_cores(neighbours: int = 1) -> int:
    """The share of one among `neighbours` processes. `OMP_NUM_THREADS` wins, unless it is a launcher's default of 1."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    by_launcher = "ACCELERATE_DYNAMO_BACKEND" in os.environ or "LOCAL_RANK" in os.environ
    if asked.isdecimal() and int(asked) > by_launcher:
        return int(asked)
    return max(1, _physical_cores() // neighbours)


@cache
def _physical_cores() -> int:
    from joblib import cpu_count

    return cpu_count(only_physical_cores=True)
