"""The gateway under asyncio, and its stream over a real socket."""

import asyncio
import threading
from decimal import Decimal

import pytest
from msgspec.structs import replace

from orderproof.gateway import AsyncGateway, Gateway, Limits, UnknownRequest
from orderproof.gateway.system import system_ports
from orderproof.gateway.venues import Reference

LIMITS = Limits(symbols={"DEMO-USD"}, max_quantity=10, max_notional=1000, max_position=1000)
SLOW_SUBMITS = 40  # more than asyncio's own pool has threads


class HeldPlacements:
    def __init__(self, transport):
        self.close, self._send = transport.close, transport.send
        self.arrived, self.released = threading.Semaphore(0), threading.Event()

    def send(self, request, timeout_seconds):
        if request.method == "POST":
            self.arrived.release()
            self.released.wait()
        return self._send(request, timeout_seconds)


def test_it_has_every_call_of_the_blocking_gateway():
    names = {name for name in vars(Gateway) if not name.startswith("_")}
    assert names - set(vars(AsyncGateway)) == {"listener", "expecting"}


def test_slow_submits_hold_up_nothing_and_a_canceled_task_makes_one_order(server, folder, buy):
    ports = system_ports(folder, server.url)
    held = HeldPlacements(ports.transport)

    async def trade():
        options = {"venue": Reference(server.url), "ports": replace(ports, transport=held)}
        async with await AsyncGateway.open(folder, limits=LIMITS, **options) as gateway:
            await gateway.reconcile()
            tasks = [asyncio.create_task(gateway.submit(buy(f"r{n}"))) for n in range(SLOW_SUBMITS)]
            for _ in tasks:
                await asyncio.to_thread(held.arrived.acquire)
            assert await gateway.poll()
            with pytest.raises(UnknownRequest):
                await gateway.cancel("nobody")
            tasks[0].cancel()
            held.released.set()
            await asyncio.gather(*tasks[1:])
            while (await gateway.submit(buy("r0"))).state != "OPEN":
                await asyncio.sleep(0.01)
            return (await gateway.reconcile()).clean, len((await gateway.status()).working)

    assert asyncio.run(trade()) == (True, SLOW_SUBMITS)


def test_a_streamed_change_reaches_a_coroutine_that_uses_the_gateway(server, folder, buy):
    async def trade():
        heard = asyncio.Queue()

        async def on_order(order):
            await heard.put((order.state, await gateway.position(order.symbol)))

        options = {"venue": Reference(server.url), "limits": LIMITS, "on_order": on_order}
        async with await AsyncGateway.open(folder, **options) as gateway:
            await gateway.start(3600)
            while not (await gateway.status()).streaming:
                await asyncio.sleep(0.01)
            await gateway.submit(buy("a"))
            assert [(await heard.get())[0] for _ in range(2)] == ["SUBMITTING", "OPEN"]
            with server.lock:
                server.exchange.fill(server.exchange.orders[0], Decimal(2))
            return await heard.get()

    assert asyncio.run(trade()) == ("FILLED", 2)


def test_a_submit_that_was_given_up_before_the_journal_had_it_can_be_canceled(server, folder, buy):
    class HeldPrices(HeldPlacements):
        def send(self, request, timeout_seconds):
            if "price" in request.target:
                self.arrived.release()
                self.released.wait()
            return self._send(request, timeout_seconds)

    ports = system_ports(folder, server.url)
    held = HeldPrices(ports.transport)
    limits = Limits(
        symbols={"DEMO-USD"},
        max_quantity=10,
        max_notional=1000,
        max_position=10,
        price_collar="0.5",
    )

    async def trade():
        options = {"venue": Reference(server.url), "ports": replace(ports, transport=held)}
        async with await AsyncGateway.open(folder, limits=limits, **options) as gateway:
            await gateway.reconcile()
            task = asyncio.create_task(gateway.submit(buy("a")))
            await asyncio.to_thread(held.arrived.acquire)
            task.cancel()
            order = await gateway.cancel("a")
            held.released.set()
            return order.state, (await gateway.submit(buy("a"))).state

    assert asyncio.run(trade()) == ("BLOCKED", "BLOCKED")
    assert server.exchange.orders == []
