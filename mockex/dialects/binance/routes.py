"""Binance Spot's endpoints, and how those about existing orders are read."""

from msgspec.structs import replace

from orderproof.mockex.dialects.base import Dialect
from orderproof.mockex.dialects.binance import account, placements
from orderproof.mockex.dialects.binance import market_data as data
from orderproof.mockex.dialects.binance import wording as words
from orderproof.mockex.dialects.binance.signing import (
    CLIENT_ID,
    Detail,
    Endpoint,
    amount,
    asking,
    paging,
)
from orderproof.mockex.dialects.parsing import Complaint, Parameters, Routes
from orderproof.mockex.market import refusals
from orderproof.mockex.market.operations import Answer, Operation
from orderproof.mockex.market.orders import Group, Terms


def order_id(parameters: Parameters, dialect: Dialect, symbol: str) -> str | None:
    number = parameters.whole_number("orderId")
    return None if number is None else dialect.full_id(symbol, str(number))


def lookup(parameters: Parameters, dialect: Dialect, weight: int = 4) -> Operation:
    symbol = parameters.text("symbol")
    known_as = order_id(parameters, dialect, symbol)
    client_id = parameters.optional_text("origClientOrderId", CLIENT_ID)
    if known_as is None and client_id is None:
        raise Complaint("orderId or origClientOrderId: required", detail="missing")
    return Operation("status", client_id, known_as, weight=weight, detail=Detail((symbol,)))


def cancel(parameters: Parameters, dialect: Dialect) -> Operation:
    found = lookup(parameters, dialect)
    name = parameters.optional_text("newClientOrderId", CLIENT_ID)
    detail = replace(found.detail, new_name=name, more=placements.restriction(parameters))
    return Operation("cancel", found.client_id, found.order_id, detail=detail)


def cancel_all(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol = parameters.text("symbol")
    ends = tuple(each.id for each in dialect.exchange.working if each.terms.symbol == symbol)
    return Operation("cancel", ends=ends, detail=Detail((symbol,), form="all"))


def open_orders(parameters: Parameters, dialect: Dialect) -> Operation:
    if symbol := parameters.optional_text("symbol"):
        return Operation("listing", weight=6, detail=Detail((symbol,)))
    return Operation("listing", weight=80, detail=Detail())


def _all_orders(parameters: Parameters, dialect: Dialect) -> Operation:
    detail = Detail((parameters.text("symbol"),), paging=paging(parameters, "orderId"))
    return Operation("listing", history=True, weight=20, detail=detail)


def _trades(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol = parameters.text("symbol")
    of_order = order_id(parameters, dialect, symbol)
    detail = Detail((symbol,), paging=paging(parameters, "fromId"))
    return Operation("trades", order_id=of_order, weight=5 if of_order else 20, detail=detail)


def _amend(parameters: Parameters, dialect: Dialect) -> Operation:
    found = cancel(parameters, dialect)
    return replace(
        found, kind="amend", changes=(("quantity", amount(parameters, "newQty")),), weight=4
    )


def _group(parameters: Parameters, dialect: Dialect, name_field: str) -> Group | None:
    number = parameters.whole_number("orderListId")
    name = parameters.optional_text(name_field, CLIENT_ID)
    if number is None and name is None:
        raise Complaint(f"orderListId or {name_field}: required", detail="missing")
    for group in reversed(dialect.exchange.groups):
        if number in (None, group.number) and name in (None, group.client_id):
            return group
    return None


def _cancel_list(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol, group = parameters.text("symbol"), _group(parameters, dialect, "listClientOrderId")
    working = [each.id for each in group.orders if each.working] if group else []
    detail = Detail(
        (symbol,), form="list", new_name=parameters.optional_text("newClientOrderId", CLIENT_ID)
    )
    return Operation("cancel", order_id=working[0] if working else "", detail=detail)


def _look_up_list(parameters: Parameters, dialect: Dialect) -> Operation:
    group = _group(parameters, dialect, "origClientOrderId")
    return asking(_one_list, group and group.number, weight=4)


def _one_list(dialect: Dialect, as_of: float, number: int | None) -> object:
    found = words.order_list(dialect.exchange.groups[number - 1], as_of) if number else None
    return found or Answer("not_found", message="Order list does not exist.")


def _lists(dialect: Dialect, as_of: float, ended_too: bool) -> object:
    found = filter(None, (words.order_list(each, as_of) for each in dialect.exchange.groups))
    return [each for each in found if ended_too or each["listOrderStatus"] == "EXECUTING"][-1000:]


def _test_order(parameters: Parameters, dialect: Dialect) -> Operation:
    parameters.only("computeCommissionRates", "false")
    return asking(tested, placements.one_order(parameters, dialect).terms)


def tested(dialect: Dialect, as_of: float, terms: Terms) -> object:
    return refusals.of_its_form(dialect.exchange, terms) or {}


def _account(parameters: Parameters, dialect: Dialect) -> Operation:
    return asking(account.account, parameters.flag("omitZeroBalances"), weight=20)


def _instruments(parameters: Parameters, dialect: Dialect) -> Operation:
    parameters.ignore("permissions", "showPermissionSets", "symbolStatus")
    symbols = data.symbols_of(parameters)
    return asking(account.exchange_info, symbols, weight=20, symbols=symbols)


def _commission(parameters: Parameters, dialect: Dialect) -> Operation:
    symbol = parameters.text("symbol")
    return asking(account.commission, symbol, weight=20, symbols=(symbol,))


def _trade_fees(parameters: Parameters, dialect: Dialect) -> Operation:
    symbols = data.symbols_of(parameters)
    return asking(account.trade_fees, symbols, symbols=symbols)


def always(body: object, *, is_signed: bool = False) -> Endpoint:
    operation = asking(lambda dialect, as_of: body)
    return Endpoint(lambda *_: operation, is_signed)


def _time(dialect: Dialect, as_of: float) -> object:
    return {"serverTime": words.ms(dialect.clock.now())}


TIME = Endpoint(lambda *_: asking(_time), is_signed=False)
ROUTES = Routes(
    {
        "POST /api/v3/order": Endpoint(placements.one_order),
        "POST /api/v3/order/test": Endpoint(_test_order),
        "GET /api/v3/order": Endpoint(lookup),
        "DELETE /api/v3/order": Endpoint(cancel),
        "POST /api/v3/order/cancelReplace": Endpoint(placements.in_place_of_another),
        "PUT /api/v3/order/amend/keepPriority": Endpoint(_amend),
        "GET /api/v3/openOrders": Endpoint(open_orders),
        "DELETE /api/v3/openOrders": Endpoint(cancel_all),
        "GET /api/v3/allOrders": Endpoint(_all_orders),
        "POST /api/v3/order/oco": Endpoint(placements.older_oco),
        "POST /api/v3/orderList/oco": Endpoint(placements.oco),
        "POST /api/v3/orderList/oto": Endpoint(placements.oto),
        "POST /api/v3/orderList/otoco": Endpoint(placements.otoco),
        "POST /api/v3/orderList/opoco": Endpoint(placements.opoco),
        "GET /api/v3/orderList": Endpoint(_look_up_list),
        "DELETE /api/v3/orderList": Endpoint(_cancel_list),
        "GET /api/v3/openOrderList": Endpoint(lambda *_: asking(_lists, False, weight=6)),
        "GET /api/v3/allOrderList": Endpoint(lambda *_: asking(_lists, True, weight=20)),
        "GET /api/v3/myTrades": Endpoint(_trades),
        "GET /api/v3/account": Endpoint(_account),
        "GET /api/v3/account/commission": Endpoint(_commission),
        "GET /api/v3/rateLimit/order": Endpoint(lambda *_: asking(account.order_counts, weight=40)),
        "GET /api/v3/exchangeInfo": Endpoint(_instruments, False),
        "GET /api/v3/ping": always({}),
        "GET /api/v3/time": TIME,
        "GET /api/v3/avgPrice": data.for_symbols(data.average_price, 2, 4),
        "GET /api/v3/ticker/price": data.for_symbols(data.last_price, 2, 4),
        "GET /api/v3/ticker/bookTicker": data.for_symbols(data.best_prices, 2, 4),
        "GET /api/v3/ticker/24hr": data.for_symbols(data.last_day, 2, 80),
        "GET /api/v3/depth": Endpoint(data.read_depth, False),
        "GET /api/v3/klines": Endpoint(data.read_candles, False),
        "GET /api/v3/uiKlines": Endpoint(data.read_candles, False),
        "GET /api/v3/trades": data.for_trades(data.plain_trade, 25),
        "GET /api/v3/historicalTrades": data.for_trades(data.plain_trade, 25),
        "GET /api/v3/aggTrades": data.for_trades(data.aggregate_trade, 4),
        "GET /sapi/v1/asset/tradeFee": Endpoint(_trade_fees),
        "GET /sapi/v1/system/status": always({"status": 0, "msg": "normal"}),
        # ccxt asks for these as it loads its markets. The mock lists nothing in them.
        "GET /sapi/v1/capital/config/getall": always([], is_signed=True),
        "GET /sapi/v1/margin/allPairs": always([], is_signed=True),
        "GET /sapi/v1/margin/isolated/allPairs": always([], is_signed=True),
        "GET /fapi/v1/exchangeInfo": always({"symbols": []}),
        "GET /dapi/v1/exchangeInfo": always({"symbols": []}),
    }
)
