"""The example bots, as a user would run them."""

import json

import pytest


@pytest.mark.parametrize(
    ("name", "library"),
    [("alpaca_504", "alpaca"), ("ccxt_retries", "ccxt"), ("urllib3_retry", "requests")],
)
def test_a_resend_inside_a_library_is_found_and_its_twin_passes(fuzz_example, name, library):
    output = fuzz_example(name, breaks="one-order-per-request")
    assert f"resent inside {library} ({name}.py:" in output
    fuzz_example(f"{name}_fixed", breaks=None)


HTTPX = """
import httpx
from orderproof.models import Adapter

class Bot(Adapter):
    waived = {{"retry-after-honored": "only its timeouts are of interest"}}

    def start(self, env):
        self.client = httpx.{client}(base_url=env.url, timeout=7, verify=False)

    async def submit(self, request):
        order = dict(symbol=request.symbol, side=request.side, price=str(request.price))
        order["quantity"] = str(request.quantity)
        for _ in range(2):
            try:
                return {wait} self.client.post("/orders", json=order)
            except httpx.ReadTimeout:
                pass
"""


@pytest.mark.parametrize(("client", "wait"), [("Client", ""), ("AsyncClient", "await")])
def test_httpx_raises_its_own_timeout_on_virtual_time(run, tmp_path, client, wait):
    (tmp_path / "bot.py").write_text(HTTPX.format(client=client, wait=wait))
    done = run("orderproof", "fuzz", "bot.py:Bot", "--runs=60", "--seed=1", "--json=out.json")
    [violation] = json.loads((tmp_path / "out.json").read_text())["violations"]
    assert violation["invariant"] == "one-order-per-request"
    assert "9 s  wire      <- no reply" in done.stdout
