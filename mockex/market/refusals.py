"""Why the exchange turns an order down. The answer's detail names the rule, for a dialect."""

from orderproof.mockex.market.funds import Funds
from orderproof.mockex.market.matching import Matcher
from orderproof.mockex.market.operations import Answer
from orderproof.mockex.market.orders import EXACT, Order, Terms
from orderproof.mockex.market.records import Records
from orderproof.mockex.market.set_prices import SetMatcher


def of_its_form(records: Records, terms: Terms) -> Answer | None:
    """What is checked before anything is done, such as the cancel in a replacement."""
    instruments = records.rules.instruments
    if terms.symbol not in instruments:
        return _refused("symbol", f"symbols here: {', '.join(instruments)}")
    broken = instruments[terms.symbol].broken_rule(terms, records.price(terms.symbol))
    return _refused(*broken) if broken else None


def of_the_moment(
    records: Records,
    matcher: Matcher | SetMatcher,
    funds: Funds,
    terms: Terms,
    added: int,
    leaving: Order | None,
) -> Answer | None:
    """Only a market has these. The call adds so many orders, or changes the `leaving` one."""
    symbol, rules, instrument = terms.symbol, records.rules, records.instrument(terms.symbol)
    if not (records.is_open(symbol) or rules.takes_orders_when_closed):
        return _refused("closed", "the market is closed")
    if (most := instrument.most_orders) and records.working_count(symbol) + added > most:
        return _refused("most_orders", f"at most {most} orders may work")
    most = instrument.most_stops if terms.is_stop and added else None
    if most and records.working_count(symbol, stops=True) >= most:
        return _refused("most_stops", f"at most {most} stops may work")
    if terms.is_stop and rules.refuses_met_stops and matcher.is_triggered(terms):
        return _refused("would_trigger", "the price is past its stop already")
    best = next(matcher.offered(terms), None)
    if terms.post_only and best and not terms.is_stop:
        return _refused("would_take", "it would trade at once")
    wanted = EXACT.subtract(terms.quantity, leaving.filled if leaving else 0)
    is_whole_or_none = (
        terms.time_in_force == "fok" and not terms.is_stop and rules.refuses_unmet_fok
    )
    if is_whole_or_none and sum(each for _, each in matcher.offered(terms)) < wanted:
        return _refused("would_not_fill", "it cannot fill at once")
    if terms.reduce_only and wanted > funds.closable(terms) and not terms.is_stop:
        return _refused("reduce_only", "there is not that much of a position to close")
    price = terms.cap or terms.price or (best[0] if best else records.price(symbol))
    if (possible := funds.affordable(terms, price, leaving)) < wanted:
        lacks = "cash" if terms.side == "buy" else "holding"
        return _refused(lacks, f"requested: {wanted:f}, available: {possible:f}")
    return None


def _refused(rule: str, message: str) -> Answer:
    return Answer("refused", message=message, detail=rule)
