"""One result for a pytest session, over all its workers, wherever they ran."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from orderproof.models.tally import Tally

REACH_NEEDS_RUNS = 9600
# Properties of a test's report.
TALLY, VIOLATIONS, NO_VERDICT = "orderproof_tally", "orderproof_violations", "orderproof_no_verdict"
_CANNOT_JUDGE = 2


class Summary:
    def __init__(self, config: pytest.Config, seed: int) -> None:
        self._config = config
        self._seed = seed
        self._began = time.monotonic()
        self._tally: Tally | None = None
        self._violations: dict[str, dict[str, Any]] = {}
        self._tests: set[str] = set()
        self._fell_short = False
        self._errors: list[str] = []  # of the tests that had no verdict

    def pytest_sessionstart(self) -> None:
        self._write_json("error")  # so that an earlier "passed" cannot be taken for this session's

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties if report.when == "call" else ():
            if name == TALLY and isinstance(value, dict):
                from orderproof.models.tally import Tally

                self._tests.add(report.nodeid.partition("[")[0])
                self._tally = self._tally or Tally()
                self._tally.add(Tally(**value))
            elif name == NO_VERDICT:
                self._errors.append(str(value))
            elif name == VIOLATIONS and isinstance(value, list):
                for violation in value:
                    self._keep(dict(violation))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._errors and len(self._errors) == session.testsfailed:
            session.exitstatus = _CANNOT_JUDGE
        if self._tally is None:
            self._write_json("error")
            return
        from orderproof.models.search import census

        if self._config.getini("fuzz_require_reach") and self._tally.runs >= REACH_NEEDS_RUNS:
            self._fell_short = bool(
                census.never_fired(self._tally) + census.never_reached(self._tally)
            )
        if self._fell_short and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        passed = session.exitstatus == pytest.ExitCode.OK
        self._write_json("failed" if self._violations else "passed" if passed else "error")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._tally is None:
            return
        from orderproof.reports import summary

        terminalreporter.section("orderproof")
        terminalreporter.line(f"{summary.totals(self._tally)}, from --fuzz-seed {self._seed}")
        for line in summary.coverage(self._tally, in_full=self._config.option.verbose > 0):
            terminalreporter.line(line)
        if cut_short := summary.plan_cut_short(**summary.plan_json(self._tally)):
            terminalreporter.line(cut_short.strip(" ()"))
        if self._fell_short:
            terminalreporter.line("FAILED: a pass counts only if all of those happened", red=True)

    def _keep(self, violation: dict[str, Any]) -> None:
        from orderproof.reports.failure import FOLDER, write_files

        texts = violation["trace_text"], violation.pop("timeline_text")
        trace, page = write_files(violation["invariant"], *texts, self._config.rootpath / FOLDER)
        violation |= {"trace": str(trace), "timeline": page and str(page)}
        known = self._violations.setdefault(violation["invariant"], violation)
        if violation["steps"] < known["steps"]:
            self._violations[violation["invariant"]] = violation

    def _write_json(self, verdict: str) -> None:
        option = self._config.option
        if option.fuzz_json is None:
            return
        from orderproof.models.search import census
        from orderproof.models.tally import Tally
        from orderproof.reports import summary

        tally, seconds = self._tally or Tally(), time.monotonic() - self._began
        content = summary.search_json(tally, [], self._seed, seconds, census.not_checked(tally))
        content |= {
            "verdict": verdict,
            "violations": list(self._violations.values()),
            "shard": option.fuzz_shard,
            "search": {"pytest": sorted(self._tests), "runs": option.fuzz_runs},
        }
        content |= {"error": self._errors[0]} if self._errors else {}
        summary.write_json(Path(option.fuzz_json), content)
