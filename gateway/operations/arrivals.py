"""The requests whose `submit` has begun, so that a cancel can overtake one that still waits."""

from orderproof.gateway.values.request import OrderRequest


class Arrival:
    """It takes no lock, since the wait may be for that lock. Each change is one atomic step."""

    def __init__(self, arriving: list[OrderRequest], request: OrderRequest) -> None:
        self._arriving = arriving
        self._request = request

    def __enter__(self) -> None:
        self._arriving.append(self._request)

    def __exit__(self, *exc_info: object) -> None:
        self._arriving.remove(self._request)
