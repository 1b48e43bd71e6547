"""A long swarm search in one process on a fresh seed, with its peak memory early and at the end."""

import argparse
import gc
import secrets
import sys
import time
from itertools import count

from yardstick import peak_megabytes

from orderproof.cli import GC_THRESHOLDS
from orderproof.models import Subject
from orderproof.models.engines.swarm import play_drawn_run
from orderproof.models.search.failures import failures_of
from orderproof.models.search.searching import Result
from orderproof.reports.failure import describe_filed, file_failure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venue", default="reference")
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(2**32))
    parser.add_argument("--length", type=int, help="steps in a run (default: the swarm's own mix)")
    options = parser.parse_args()
    gc.set_threshold(*GC_THRESHOLDS)
    subject, seed = Subject(venue=options.venue), options.seed
    print(f"{options.venue}, seed {seed}", flush=True)
    result, early = Result(), 0.0
    for number in count():
        world = play_drawn_run(subject, seed, number, tally=result.tally, length=options.length)
        if world.breaches:
            print(f"run {number} broke {', '.join(world.breaches)}", flush=True)
            for failure in failures_of(world, real=False):
                result.note(number, failure)
        if result.tally.steps <= options.steps / 10:
            early = peak_megabytes()
        if result.tally.steps >= options.steps:
            break
    tally = result.tally
    print(
        f"{options.venue}, seed {seed}: {tally.steps:,} steps, {len(result.found)} broken, "
        f"{tally.steps / time.process_time():,.0f} steps a second; peak memory "
        f"{early:.0f} MB after a tenth, {peak_megabytes():.0f} MB at the end"
    )
    for failure in result.failures:
        print(describe_filed(file_failure(subject, failure), None))
    sys.exit(bool(result.found))


if __name__ == "__main__":
    main()
