"""The model checker and the mutants, each against its budget in H (see yardstick.py)."""

import argparse
import os
import subprocess
import sys
import tempfile

from yardstick import step_seconds

JOBS = {
    "explore": (1_000_000, ["explore", "--orders=2", "--faults=2", "--kills=1"]),
    "mutants": (750_000, ["mutants", "--seed=1", *(f"M{number:02}" for number in range(1, 66))]),
}


def cpu_seconds(arguments: list[str]) -> float:
    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "orderproof", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    after = os.times()
    print(*(line for line in done.stdout.splitlines() if " states, " in line or "The 65" in line))
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS)
    only = parser.parse_args().only
    for name, (budget, arguments) in JOBS.items():
        if only in (None, name):
            before = step_seconds()
            seconds = cpu_seconds(arguments)
            yardstick = (before + step_seconds()) / 2
            print(
                f"{name}: {seconds:.1f} s of CPU = {seconds / yardstick:,.0f} H of {budget:,}, "
                f"ratio {seconds / yardstick / budget:.2f} (H = {yardstick * 1e6:.0f} us)"
            )


if __name__ == "__main__":
    main()
