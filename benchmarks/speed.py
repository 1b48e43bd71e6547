"""Every speed target, measured side by side in one run. Give it an idle machine.

It takes earlier releases from git.
Some rows need `pip install ccxt alpaca-py`, and others freqtrade or Node.
"""

import argparse
import gc
from collections.abc import Callable, Iterator

import speed_of_finding
import speed_of_programs
import speed_of_search
import speed_of_submit
import speed_of_the_box
from yardstick import Row

from orderproof.cli import GC_THRESHOLDS

GROUPS: dict[str, Callable[[], Iterator[Row]]] = {
    "mutants": speed_of_finding.the_65,
    "bots": speed_of_finding.bots,
    "by_hand": speed_of_finding.by_hand,
    "programs": speed_of_programs.against_real_time,
    "adapters": speed_of_the_box.adapters,
    "symbols": speed_of_the_box.symbols,
    "workers": speed_of_search.workers,
    "length": speed_of_search.length,
    "submit": speed_of_submit.against_its_floor,
    "release": speed_of_submit.against_the_last_release,
    "sdks": speed_of_submit.against_the_sdks,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="default: all")
    gc.set_threshold(*GC_THRESHOLDS)
    for name in parser.parse_args().only or GROUPS:
        for row in GROUPS[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
