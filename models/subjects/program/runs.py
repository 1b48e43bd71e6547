"""Runs cases of one program, each in a box of its own, several at a time."""

import math
import select
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from orderproof import mockex
from orderproof.fault_injection.box.isolation import Box
from orderproof.fault_injection.box.limits import NoBox, free_memory
from orderproof.fault_injection.box.self_test import why_time_is_real
from orderproof.fault_injection.box.venue_names import Authority
from orderproof.models.cases import Case
from orderproof.models.errors import CannotJudge
from orderproof.models.history import Call
from orderproof.models.record import Record
from orderproof.models.subjects.program.program import Program, Settings
from orderproof.models.subjects.program.setting import Setting
from orderproof.models.subjects.program.supervisor import run_in_the_box
from orderproof.models.tally import Tally

REAL_TIME_JOBS = 16  # such runs mostly sleep
_SUPERVISOR_BYTES = 50 * 2**20


class OutOfTime(Exception):
    """The search's budget has ended."""


class Runs:
    def __init__(self, program: Program, jobs: int, tally: Tally) -> None:
        settings = program.settings
        self.program, self.tally = program, tally
        try:
            self.why_real_time = "real_time is set" if settings.real_time else why_time_is_real()
        except NoBox as error:
            raise _no_box(error) from None
        self.jobs = max(jobs, REAL_TIME_JOBS) if self.why_real_time else jobs
        self.virtual_seconds = 0.0
        self.stop_at = math.inf  # on the monotonic clock
        self.setting = Setting(
            program,
            _authority(),
            candles=_candles(settings),
            is_virtual=not self.why_real_time,
        )
        try:
            self.setting.dialect(Case(), mockex.RealClock()).check_balances()
        except mockex.BadMarket as error:
            raise CannotJudge(str(error)) from None
        self._untroubled: dict[Case, Record] = {}

    def learn(self, **facts: object) -> None:
        self.setting = replace(self.setting, **facts)  # type: ignore[arg-type]

    @property
    def with_no_fault(self) -> list[Record]:
        """Those so far in which it traded."""
        return [each for each in self._untroubled.values() if each.has_traded]

    def one(self, case: Case, *, afresh: bool = False) -> Record:
        if afresh:
            return self._counted(self._start(case))
        [record] = self.each([case])
        return record

    def each(self, cases: Iterable[Case]) -> Iterator[Record]:
        """In their order. A case with no trouble is run once, since others are compared with it."""
        waiting: deque[Box[Record] | Record] = deque()
        try:
            for case in cases:
                waiting.append(self._untroubled.get(case) or self._start(case))
                while sum(isinstance(each, Box) for each in waiting) > self.jobs - 1:
                    yield self._kept(waiting.popleft())
            while waiting:
                yield self._kept(waiting.popleft())
        finally:
            for each in waiting:
                if isinstance(each, Box):
                    each.close()

    def fit_into_memory(self, record: Record) -> bool:
        """Returns whether fewer runs must now go side by side."""
        most = max(free_memory() // (_SUPERVISOR_BYTES + record.peak_bytes * 5 // 4), 1)
        is_short, self.jobs = most < self.jobs, min(self.jobs, most)
        return is_short

    def _start(self, case: Case) -> Box[Record]:
        if time.monotonic() >= self.stop_at:
            raise OutOfTime
        return Box(partial(run_in_the_box, self.setting, case))

    def _kept(self, started: Box[Record] | Record) -> Record:
        record = self._counted(started) if isinstance(started, Box) else started
        if record.case == record.case.plain:
            self._untroubled.setdefault(record.case, record)
        return record

    def _counted(self, box: Box[Record]) -> Record:
        left_seconds = None if self.stop_at == math.inf else self.stop_at - time.monotonic()
        try:
            if (
                left_seconds is not None
                and not select.select([box], [], [], max(left_seconds, 0))[0]
            ):
                raise OutOfTime
            record = box.result()
        except NoBox as error:
            raise _no_box(error) from None
        finally:
            box.close()
        if (timers := record.real_timers - {"SO_RCVTIMEO"}) and record.has_traded:
            raise CannotJudge(
                f"the program waits on {min(timers)}, which virtual time does not reach; "
                "use --real-time"
            )
        tally = self.tally
        tally.runs += 1
        tally.steps += len(record.troubled)
        tally.exchange_calls += sum(1 for _ in record.of(Call))
        tally.faults.update(each.trouble.name for each in record.troubled)
        self.virtual_seconds += record.seconds
        return record


def _no_box(error: Exception) -> CannotJudge:
    advice = "; on macOS or Windows, use a Linux virtual machine"
    if sys.platform == "linux":
        advice = ", with user namespaces allowed; `orderproof doctor` says how"
    return CannotJudge(
        f"this system cannot make the box ({error}), and a program may hold live keys. "
        f"It needs Linux 5.12 or later{advice}"
    )


_authority = cache(Authority)


def _candles(settings: Settings) -> mockex.Market | None:
    market = settings.market
    if market is None or market.lower() in mockex.PATHS:
        if settings.market_from is not None:
            raise CannotJudge("--market-from needs a file of candles as the --market")
        return None
    if not (path := Path(settings.folder, market)).exists():
        raise CannotJudge(
            f"the market {market!r} is no file, and not one of {', '.join(mockex.PATHS)}"
        )
    try:
        return mockex.market_named(str(path), 0, settings.market_from)
    except mockex.BadMarket as error:
        raise CannotJudge(str(error)) from None
