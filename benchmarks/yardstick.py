"""H: the CPU time of one step of an empty Hypothesis machine with ten one-integer rules."""

import time
from pathlib import Path
from typing import NamedTuple

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test


class Row(NamedTuple):
    """A ratio, beside its target if it has one."""

    name: str
    ratio: float
    unit: str = "times"
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        verdict = "reported"
        if self.at_most is not None:
            verdict = f"{'met' if self.ratio <= self.at_most else 'MISSED'}: at most {self.at_most}"
        if self.at_least is not None:
            verdict = (
                f"{'met' if self.ratio >= self.at_least else 'MISSED'}: at least {self.at_least}"
            )
        return f"{self.name:<50}{self.ratio:>8.2f} {self.unit:<6}{verdict:<22}{self.detail}"


def peak_megabytes() -> float:
    """Of this process alone. `ru_maxrss` would begin at its parent's peak."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def step_seconds(examples: int = 300) -> float:
    steps = 0

    def new_rule(number: int) -> object:
        def take(self: RuleBasedStateMachine, value: int) -> None:
            nonlocal steps
            steps += 1

        take.__name__ = f"rule_{number}"
        return rule(value=st.integers())(take)

    rules = {f"rule_{number}": new_rule(number) for number in range(10)}
    machine = type("Empty", (RuleBasedStateMachine,), rules)
    quiet = settings(database=None, deadline=None, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(machine, settings=settings(quiet, max_examples=10))  # warm up
    steps, start = 0, time.process_time()
    run_state_machine_as_test(machine, settings=settings(quiet, max_examples=examples))
    return (time.process_time() - start) / steps
