"""Requests and openings that a gateway must refuse."""

from decimal import Decimal
from functools import partial
from typing import Any

from orderproof import gateway
from orderproof.models import steps
from orderproof.models.history import Misused
from orderproof.models.subjects.gateway.host import Opening, SpareFolder
from orderproof.models.subjects.gateway.process import GatewayProcess

_FOLDERS: dict[str, SpareFolder] = {
    "second_writer": "own",
    "other_namespace": "copy",
    "other_starting_position": "copy",
}
_GOOD_LIMITS = {"symbols": ["S"], "max_quantity": 1, "max_notional": 1, "max_position": 1}
_BAD_LIMITS: dict[str, list[dict[str, Any]]] = {
    "partial_limits": [{name: None} for name in _GOOD_LIMITS],
    "float_limit": [{"max_notional": 0.5}, {"max_quantity": 2.0}, {"max_position": "-1"}],
    "float_starting_position": [
        {"starting_positions": each} for each in ({"S": 0.5}, {"T": 1}, [("S", 1)])
    ],
    "no_orders_a_minute": [{"max_orders_per_minute": each} for each in (0, -1, 2.5, True)],
    "no_symbols": [{"symbols": each} for each in ([], [7], ["S", None], 7)],
    "text_as_symbols": [{"symbols": "DEMO"}],
}
_ABSENT = "nothing"
_BAD_AMOUNTS = (
    *(0.5, 0, "-1", Decimal("NaN"), Decimal("Infinity"), 2.0, 0.1, True, None, "0.0", -3),
    *("", "1,5", "one", " 1", "1_0", "1e60", "1e-61", "1e999999999", 10**60, [1], _ABSENT),
)
_BAD_TEXTS = ("", " ", 7, None, "a\0b", "x" * 201, _ABSENT)
BAD_VALUES: dict[str, tuple[object, ...]] = {
    "quantity": _BAD_AMOUNTS,
    "limit_price": _BAD_AMOUNTS,
    "side": ("hold", "", None, 1, _ABSENT),
    "time_in_force": ("DAY", "fok", 1),
    "stop_price": ("1", 1),
    "symbol": _BAD_TEXTS,
    "request_id": _BAD_TEXTS,
    "request": ({"leverage": "5"}, None, 7, "text", ["side"], {"price": "1"}),
}


def malformed_request(process: GatewayProcess, step: steps.Malformed) -> None:
    values = BAD_VALUES[step.field]
    value = values[step.variant % len(values)]
    valid = {"request_id": "r", "symbol": "S", "side": "buy", "quantity": 1, "limit_price": "1"}
    field: str = step.field
    data: object = valid | {field: value}
    what = f"a request with {value!r:.40} as its {field}"
    if field == "request" and isinstance(value, dict):
        field, data = next(iter(value)), valid | value
        what = f"a request with the unknown field {field!r}"
    elif field == "request":
        data, what = value, f"{value!r} in place of a request"
    elif value is _ABSENT:
        data = {key: good for key, good in valid.items() if key != field}
        what = f"a request with no {field}"
    error = None
    try:
        gateway.OrderRequest.from_mapping(data)
    except Exception as raised:
        error = raised
    process.stage.emit(Misused(process.clock.now, what, gateway.InvalidRequest, field, error))


def clashing_replacement(process: GatewayProcess, step: steps.Malformed) -> None:
    """Replace a request under the ID of one that is not its replacement, such as its own."""
    stored = [
        each
        for each in process.ledger.requests.values()
        if each.stored and each.offered and not process.stage.is_unsettled
    ]
    pairs = [(old, new) for old in stored for new in stored if new.replaces is not old]
    pairs = [
        (old, new)
        for old, new in pairs
        if old.stored and old.stored.kind == "limit" and not old.group
    ]
    if not pairs:
        return
    old, new = pairs[step.variant % len(pairs)]
    price = new.offered[0].price

    def attempt() -> None:
        invoke = partial(process.host.invoke, "replace", old.id, new.id, price)
        error = process.act("misuse", None, invoke).error
        what = f"a replacement of request {old.id!r} under the ID {new.id!r}"
        process.stage.emit(
            Misused(process.clock.now, what, gateway.RequestConflict, "request_id", error)
        )

    process.run(None, attempt)


def misopen(process: GatewayProcess, code: type[gateway.Gateway], step: steps.Misopen) -> None:
    if process.life is None:
        return
    main = process.stage.symbol("main")
    if step.how == "other_starting_position" and not any(
        each.stored and each.stored.filled and each.stored.symbol == main
        for each in process.ledger.requests.values()
        if main in process.stage.limits.symbols
    ):
        return  # until the journal has traded, the start may be corrected
    process.faults[step.how] += 1
    second = step.how == "second_writer"
    what = "a second gateway" if second else f"a gateway opened with {step.how.replace('_', ' ')}"
    expected = gateway.FolderInUse if second else gateway.ConfigurationError
    for changes in _changes(process, step.how):
        error = None
        try:
            _open_with(process, code, _FOLDERS.get(step.how, "empty"), changes)
        except Exception as raised:
            error = raised
        detail = f", {changes}," if changes else ""
        process.stage.emit(Misused(process.clock.now, what + detail, expected, None, error))


def _changes(process: GatewayProcess, how: steps.Misopening) -> list[dict[str, Any]]:
    """Each is one wrong opening, by how it differs from the run's own."""
    if how in _BAD_LIMITS:
        return [{"limits": changes} for changes in _BAD_LIMITS[how]]
    others: dict[str, list[dict[str, Any]]] = {
        "second_writer": [{}],
        "no_limits": [{"limits": None}],
        "other_namespace": [{"namespace": "another"}],
        "bad_prefix": [{"prefix": "ga"}],
        "other_starting_position": [
            {"start": process.stage.config.starting_position + by} for by in (1, -1)
        ],
    }
    return others[how]


def _open_with(
    process: GatewayProcess,
    code: type[gateway.Gateway],
    folder: SpareFolder,
    changes: dict[str, Any],
) -> None:
    arguments = Opening.of(process.stage).arguments()
    arguments["on_alert"] = lambda alert: None
    if "start" in changes:
        start = {"starting_positions": {process.stage.symbol("main"): changes["start"]}}
        arguments["limits"] = gateway.Limits(**vars(arguments["limits"]) | start)
    elif changes.get("limits"):
        arguments["limits"] = gateway.Limits(**_GOOD_LIMITS | changes["limits"])
    elif "limits" in changes:
        del arguments["limits"]
    else:
        arguments |= changes
    with process.host.spare_ports(folder) as ports:
        code.open("state", ports=ports, **arguments).close()
