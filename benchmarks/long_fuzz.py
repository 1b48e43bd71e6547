"""A long swarm search in one process on a fresh seed, with its peak memory early and at the end."""

import argparse
import resource
import secrets
import sys
import time

from orderproof.models import Subject
from orderproof.models.search import Plan, Result, batches, run_batch
from orderproof.reports.failure import describe_filed, file_failure


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venue", default="reference")
    parser.add_argument("--steps", type=int, default=2_000_000)
    options = parser.parse_args()
    subject, plan = (
        Subject(venue=options.venue),
        Plan("swarm", secrets.randbelow(2**32), runs=10**9),
    )
    result, early = Result(), 0.0
    for batch in batches(plan):
        result.add(run_batch(subject, plan, batch))
        if result.tally.steps <= options.steps / 10:
            early = peak_megabytes()
        if result.tally.steps >= options.steps:
            break
    tally = result.tally
    print(
        f"{options.venue}, seed {plan.seed}: {tally.steps:,} steps, {len(result.found)} broken, "
        f"{tally.steps / time.process_time():,.0f} steps a second; peak memory "
        f"{early:.0f} MB after a tenth, {peak_megabytes():.0f} MB at the end"
    )
    for failure in result.failures:
        print(describe_filed(file_failure(subject, failure), None))
    sys.exit(bool(result.found))


if __name__ == "__main__":
    main()
