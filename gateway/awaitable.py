"""The gateway for asyncio: the same object, with each call on a thread of its own.

A pool would have a size, and that many slow submits would hold up a cancel. Canceling a task does
not stop its call, since an order on its way cannot be called back: repeat the request to learn its
outcome.
"""

import asyncio
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from orderproof.gateway.gateway import Gateway
from orderproof.gateway.store.callbacks import Alert
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.request import OrderRequest

_P = ParamSpec("_P")
_T = TypeVar("_T")
_LOOK_SECONDS = 0.01
_IS_IN_A_CALLBACK = ContextVar("is_in_a_callback", default=False)


def _on_a_thread(call: Callable[[], _T]) -> Future[_T]:
    outcome: Future[_T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="orderproof-call", daemon=True).start()
    return outcome


def _awaitable(
    method: Callable[Concatenate[Gateway, _P], _T],
) -> Callable[Concatenate["AsyncGateway", _P], Coroutine[Any, Any, _T]]:
    async def call(self: "AsyncGateway", /, *arguments: _P.args, **keywords: _P.kwargs) -> _T:
        bound = partial(getattr(self.blocking, method.__name__), *arguments, **keywords)
        outcome: Future[_T] = _on_a_thread(bound)
        self._under_way[outcome] = None
        outcome.add_done_callback(self._under_way.pop)
        return await asyncio.wrap_future(outcome)

    call.__name__, call.__doc__ = method.__name__, method.__doc__
    return call


def _on_the_loop(callback: Callable[[_T], object] | None) -> Callable[[_T], None] | None:
    """The gateway's thread waits for it, so that callbacks keep their order and their alerts."""
    if callback is None:
        return None
    loop = asyncio.get_running_loop()

    async def run(news: _T) -> None:
        _IS_IN_A_CALLBACK.set(True)
        if inspect.isawaitable(result := callback(news)):
            await result

    return lambda news: asyncio.run_coroutine_threadsafe(run(news), loop).result()


class AsyncGateway:
    """Has the methods of `Gateway`, to be awaited. Get one from `await AsyncGateway.open(...)`."""

    def __init__(self, blocking: Gateway) -> None:
        self.blocking = blocking
        self._under_way: dict[Future[Any], str | None] = {}  # with the request that each submits

    @classmethod
    async def open(
        cls,
        folder: str | os.PathLike[str],
        *,
        on_alert: Callable[[Alert], object] | None = None,
        on_order: Callable[[Order], object] | None = None,
        **options: Any,
    ) -> Self:
        """As `Gateway.open`. The callbacks run on this loop, and may be coroutine functions."""
        options |= {"on_alert": _on_the_loop(on_alert), "on_order": _on_the_loop(on_order)}
        opening = _on_a_thread(partial(Gateway.open, folder, **options))
        try:
            return cls(await asyncio.wrap_future(opening))
        except asyncio.CancelledError:  # or the folder would stay in use, by nobody
            opening.add_done_callback(lambda done: done.result().close())
            raise

    start = _awaitable(Gateway.start)
    protect = _awaitable(Gateway.protect)
    cancel = _awaitable(Gateway.cancel)
    replace = _awaitable(Gateway.replace)
    poll = _awaitable(Gateway.poll)
    reconcile = _awaitable(Gateway.reconcile)
    receive = _awaitable(Gateway.receive)
    halt = _awaitable(Gateway.halt)
    cancel_all = _awaitable(Gateway.cancel_all)
    flatten = _awaitable(Gateway.flatten)
    resume = _awaitable(Gateway.resume)
    resolve = _awaitable(Gateway.resolve)
    status = _awaitable(Gateway.status)
    _order = _awaitable(Gateway.order)
    position = _awaitable(Gateway.position)
    closable = _awaitable(Gateway.closable)
    profit = _awaitable(Gateway.profit)
    price = _awaitable(Gateway.price)

    async def submit(self, request: OrderRequest) -> Order:
        """As `Gateway.submit`. If the task is canceled, `order` and `cancel` know the request."""
        expected, name = ExitStack(), getattr(request, "request_id", "")
        expected.enter_context(self.blocking.expecting(request))
        outcome = _on_a_thread(partial(self.blocking.submit, request))
        self._under_way[outcome] = name
        outcome.add_done_callback(lambda _: expected.close())
        outcome.add_done_callback(self._under_way.pop)
        return await asyncio.wrap_future(outcome)

    async def order(self, request_id: str) -> Order | None:
        """As `Gateway.order`, once any submit of that request has got as far as the journal."""
        while True:
            is_coming = request_id in self._under_way.copy().values()
            order = await self._order(request_id)
            if order is not None or not is_coming or _IS_IN_A_CALLBACK.get():
                return order
            await asyncio.sleep(_LOOK_SECONDS)

    async def close(self) -> None:
        """Calls under way finish first, also those whose tasks were canceled."""
        others = [] if _IS_IN_A_CALLBACK.get() else list(self._under_way)  # it would wait for us

        def wait_then_close() -> None:
            wait(others)
            self.blocking.close()

        await asyncio.wrap_future(_on_a_thread(wait_then_close))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()
