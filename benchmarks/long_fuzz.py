"""A long swarm search in one process on a fresh seed, with its peak memory early and at the end."""

import argparse
import gc
import secrets
import sys
import time
from itertools import cycle

from yardstick import peak_megabytes

from orderproof.cli import GC_THRESHOLDS
from orderproof.models import Subject
from orderproof.models.engines.failures import Result, failures_of
from orderproof.models.engines.swarm import Colony
from orderproof.models.tally import Tally
from orderproof.models.venues import DEFAULT_VENUE, VENUES
from orderproof.reports.failure import describe_filed, file_failures


def print_checks(tally: Tally) -> None:
    for name, count in (*sorted(tally.judged.items()), *sorted(tally.classes.items())):
        print(f"{name:<36}{count:>12,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venue", choices=VENUES, default=DEFAULT_VENUE)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(2**32))
    parser.add_argument("--length", type=int, default=48, help="steps drawn for each run")
    options = parser.parse_args()
    gc.set_threshold(*GC_THRESHOLDS)
    subject, seed = Subject(venue=options.venue), options.seed
    print(f"{options.venue}, seed {seed}", flush=True)
    colonies = [
        Colony(seed, number, real=False, length=options.length)
        for number in range(len(subject.focuses))
    ]
    result, early = Result(), peak_megabytes()
    tally = result.tally
    for colony in cycle(colonies):
        for world in colony.advance(subject, 1, tally):
            if world.breaches:
                print(f"run {tally.runs} broke {', '.join(world.breaches)}", flush=True)
            for failure in failures_of(world, real=False):
                result.note(tally.runs, failure)
        if tally.steps <= options.steps / 10:
            early = peak_megabytes()
        if tally.steps >= options.steps:
            break
    print_checks(tally)
    print(
        f"{options.venue}, seed {seed}: {tally.steps:,} steps, {len(result.found)} broken, "
        f"{tally.steps / time.process_time():,.0f} steps a second; peak memory "
        f"{early:.0f} MB after a tenth, {peak_megabytes():.0f} MB at the end"
    )
    for filed in file_failures(subject, result.failures, None):
        print(describe_filed(filed, None))
    sys.exit(bool(result.found))


if __name__ == "__main__":
    main()
