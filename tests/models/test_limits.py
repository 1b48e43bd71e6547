"""The harness judges limits by what it asked for, and not by what the gateway made of them."""

from decimal import Decimal

import pytest

from orderproof.gateway import ConfigurationError
from orderproof.gateway.values import limits
from orderproof.models import Violation, World
from orderproof.models.subjects.gateway import host


@pytest.fixture(autouse=True)
def no_limits_from_other_tests():
    host._limits.cache_clear()
    yield
    host._limits.cache_clear()


def test_a_limit_that_is_misread_is_caught(monkeypatch):
    monkeypatch.setattr(limits, "parse_amount", lambda value: Decimal(value) * 10)
    with World() as world, pytest.raises(Violation, match="despite max_quantity"):
        world.submit("a", quantity="11", price="1")


def test_a_refusal_of_valid_limits_is_a_violation(monkeypatch):
    def refuse(value):
        raise ConfigurationError("no")

    monkeypatch.setattr(limits, "parse_amount", refuse)
    with World() as world, pytest.raises(Violation, match="open raised ConfigurationError"):
        world.submit("a")
