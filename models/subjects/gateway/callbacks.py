"""The callbacks that the harness gives a gateway. They listen, and in some runs they then raise."""

import logging
from collections.abc import Callable
from typing import Any

from orderproof.gateway import Alert, Order


class CallbackFailed(Exception):
    pass


def callbacks(hear: Callable[[Alert | Order], object], *, fail: bool) -> dict[str, Any]:
    def callback(news: Alert | Order) -> None:
        hear(news)
        if fail:
            raise CallbackFailed

    return {"on_alert": callback, "on_order": callback}


def _is_not_ours(record: logging.LogRecord) -> bool:
    return not record.exc_info or record.exc_info[0] is not CallbackFailed


logging.getLogger("orderproof.gateway").addFilter(_is_not_ours)
