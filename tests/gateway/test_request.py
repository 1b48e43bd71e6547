from decimal import Decimal

import pytest

from orderproof.gateway import ConfigurationError, InvalidRequest, Limits, OrderRequest, Policy
from orderproof.gateway.values.identity import Identity

VALID = {"request_id": "r", "symbol": "S", "side": "buy", "quantity": "1", "limit_price": 2}


@pytest.mark.parametrize(
    "amount",
    [0.5, True, 0, "-1", "NaN", Decimal("sNaN"), "inf", "", "1,5", "\u0661", "1e999999999", None],
)
def test_a_bad_amount_is_refused_by_field(amount):
    with pytest.raises(InvalidRequest, match=r"^quantity: ") as refusal:
        OrderRequest(**VALID | {"quantity": amount})
    assert refusal.value.field == "quantity"


def test_an_amount_keeps_every_digit():
    text = "1." + "0" * 40 + "1"
    assert str(OrderRequest(**VALID | {"quantity": text}).quantity) == text


def test_one_amount_written_two_ways_is_one_request():
    assert OrderRequest(**VALID | {"quantity": "1.0"}) == OrderRequest(**VALID)


@pytest.mark.parametrize(
    ("data", "field"),
    [
        ([], "request"),
        (VALID | {"note": 1}, "note"),
        ({"request_id": "r"}, "symbol"),
        (VALID | {"request_id": "\ud800"}, "request_id"),
    ],
)
def test_a_mapping_must_have_exactly_the_fields_of_a_request(data, field):
    with pytest.raises(InvalidRequest) as refusal:
        OrderRequest.from_mapping(data)
    assert refusal.value.field == field


def test_the_client_order_id_is_the_published_one():
    identity = Identity("reference", "gw", 64)
    assert identity.client_order_id("demo-5") == "gw1b17e0de431d9bba9a01b13aaa4e4d"


def test_an_id_is_cut_to_the_venues_length_and_is_ours_only_at_that_length():
    identity = Identity("reference", "gw", 30)
    assert identity.client_order_id("demo-5") == "gw1b17e0de431d9bba9a01b13aaa4e"
    assert identity.is_ours("gw1b17e0de431d9bba9a01b13aaa4e")
    assert not identity.is_ours("gw1b17e0de431d9bba9a01b13aaa4e4d")


@pytest.mark.parametrize("prefix", ["g", "ga", "GW", "g1x", "toolongprefix"])
def test_a_prefix_that_could_read_as_another_is_refused(prefix):
    with pytest.raises(ConfigurationError, match="prefix"):
        Identity("reference", prefix, 64)


@pytest.mark.parametrize(
    "change", [{"symbols": "AAPL"}, {"symbols": []}, {"max_position": None}, {"max_notional": 1.5}]
)
def test_limits_have_no_defaults_and_take_no_floats(change):
    whole = {"symbols": {"AAPL"}, "max_quantity": 1, "max_notional": 1, "max_position": 1}
    with pytest.raises(ConfigurationError, match=next(iter(change))):
        Limits(**whole | change)


@pytest.mark.parametrize("change", [{"max_sends": 0}, {"deadline_seconds": float("nan")}])
def test_a_policy_that_could_never_send_is_refused(change):
    with pytest.raises(ConfigurationError, match=next(iter(change))):
        Policy(**change)
