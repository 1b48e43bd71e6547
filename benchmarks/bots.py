"""Runs a second for a requests-based bot, against what the same runs would take in real time.

That is the time that passed in them, plus one cold start, measured here, for each life of the bot.
Needs `pip install requests`.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from orderproof.models import history, load_subject
from orderproof.models.engines.swarm import Colony
from orderproof.models.tally import Tally

RUNS = 300
EXAMPLES = Path(__file__).parent.parent / "examples"


def cold_start_seconds() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import requests, sqlite3"], check=True)
    return time.perf_counter() - began


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # children too: one core in all
    subject = load_subject(f"{EXAMPLES / 'urllib3_retry_fixed.py'}:Bot")
    Colony(0, 0, real=False).play_next(subject, Tally())  # starts the preloaded parent
    began, lives, waited = time.perf_counter(), 0, 0.0
    for world in Colony(1, 0, real=False).advance(subject, RUNS, Tally()):
        lives += sum(isinstance(e, history.Action) and e.kind == "open" for e in world.history)
        waited += world.now
    seconds = time.perf_counter() - began
    starting = lives * min(cold_start_seconds() for _ in range(5))
    print(
        f"{RUNS / seconds:.1f} runs a second on one core; {lives - RUNS} kills in {RUNS} runs. "
        f"In real time: {waited:,.0f} s of waiting and {starting:.0f} s of starting, "
        f"{(waited + starting) / seconds:,.0f} times as long."
    )


if __name__ == "__main__":
    main()
