"""How a gateway's run ends: it rests, the price passes its stops, and an operator answers it."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from orderproof.gateway import Status
from orderproof.models import steps
from orderproof.models.history import Action, Healed, Probed, Rested
from orderproof.models.subjects.gateway import folder, person
from orderproof.models.subjects.gateway.process import GatewayProcess
from orderproof.models.world.driver import PROBE

_SETTLE_TIMES_TO_NOTICE = 2  # what others have done, and to act on it
_LAST_QUESTIONS = 3
_PAST_A_STOP = Decimal("0.97")


@dataclass
class Healer:
    process: GatewayProcess
    tend: Callable[[], None]
    finish_step: Callable[[], None]

    def rest(self) -> None:
        stage = self.process.stage
        if stage.is_elsewhere:
            folder.swap_account(self.process)
        self._catch_up_until(Rested)

    def heal(self) -> None:
        process, stage = self.process, self.process.stage
        self.rest()
        if self._pass_the_stops():
            self.rest()
        self._catch_up_until(Healed)
        self._open_the_way()
        limits = stage.limits
        quantity = min(Decimal(1), limits.max_quantity, limits.max_position, limits.max_notional)
        price = Decimal(30 if stage.config.market else 1)  # no venue takes less than a few dollars
        terms = replace(process.terms_for(steps.Submit("a", symbol="probe")), price=price)
        record = process.send_request(None, PROBE, replace(terms, quantity=quantity))
        self.finish_step()
        stage.emit(Probed(process.clock.now, record))

    def _catch_up_until(self, kind: type[Rested]) -> None:
        process, stage, clock = self.process, self.process.stage, self.process.clock
        rested, is_due_at = kind(clock.now, process.status()), None
        if (
            kind is Healed
            and not self._is_asked(rested.status)
            and stage.audience.is_content(rested)
        ):
            stage.emit(rested)
            return
        for _ in process.rounds():
            if kind is Healed:
                person.answer_the_status(process)
            self._catch_up()
            seconds = stage.is_unsettled * _SETTLE_TIMES_TO_NOTICE * stage.settle_seconds
            is_due_at = is_due_at or clock.now + seconds * (kind is Rested)
            rested = kind(clock.now, process.status())
            is_over = clock.now >= is_due_at and not process.ledger.in_transit
            has_a_question = kind is Healed and self._is_asked(rested.status)
            if is_over and not has_a_question and stage.audience.is_content(rested):
                break
        else:
            if kind is Healed:
                self._answer_the_last_questions()
                rested = kind(clock.now, process.status())
        if rested.status is not None:
            stage.emit(rested)

    def _answer_the_last_questions(self) -> None:
        """A question may have come in the last round, and one answer may lead to the next."""
        for _ in range(_LAST_QUESTIONS):
            if self._is_asked(self.process.status()):
                person.answer_the_status(self.process)
                self._catch_up()

    def _is_asked(self, seen: Status | None) -> bool:
        return bool(
            seen and (seen.doubtful or seen.orphans or seen.corrected or seen.venue_positions)
        )

    def _catch_up(self) -> None:
        """Each way must bring the books together alone, but for what only a comparison shows."""
        stage = self.process.stage
        if (
            stage.is_unsettled
            or stage.limits.max_daily_loss
            or stage.config.heals_by == "reconcile"
        ):
            self.process.call("reconcile")
        elif stage.config.heals_by == "runner":
            self.tend()
        else:
            self.process.call("poll")
        self.finish_step()

    def _pass_the_stops(self) -> bool:
        stage, symbol = self.process.stage, self.process.stage.symbol("main")
        is_long = stage.holdings.ours[symbol] > 0
        stops = [
            terms.worst_price or terms.trigger
            for record in self.process.ledger.requests.values()
            for terms in record.offered
            if terms.is_stop and terms.reduce_only and (terms.side == "sell") == is_long
        ]
        asked = (each.protection for each in stage.history if isinstance(each, Action))
        stops += [each[0] for each in asked if each and each[0]]
        if not (stage.config.market and stops and stage.holdings.ours[symbol]):
            return False
        now = stage.exchange.price(symbol)
        price = min(now, *stops) * _PAST_A_STOP if is_long else max(now, *stops) / _PAST_A_STOP
        stage.exchange.move_price(symbol, Decimal(round(price)), gaps=True)
        return True

    def _open_the_way(self) -> None:
        """Lift all that rightly keeps a fresh request out."""
        process, stage, clock = self.process, self.process.stage, self.process.clock
        if (seen := process.status()) and "kill_switch" in seen.closed_because:
            process.call("resume")
        if stage.old_rules_last_seconds is not None:
            process.pass_time(clock.now + stage.old_rules_last_seconds)
            process.call("reconcile")
        if stage.config.cash:
            stage.exchange.account.opening_cash[stage.dialect.cash_asset] = Decimal(10**6)
        if stage.limits.max_orders_per_minute:
            process.pass_time(clock.now + 61)
        for _ in process.rounds():
            seen = process.status()
            if seen is None or seen.open:
                break
            if seen.closed_because.keys() == {"max_daily_loss"}:
                process.pass_time(clock.now + steps.DAY_SECONDS)
            person.answer_the_status(process)
            if stage.config.heals_by == "runner":
                self.tend()
            else:
                process.call("reconcile")
            self.finish_step()
        else:
            self._answer_the_last_questions()
