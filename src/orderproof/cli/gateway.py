"""`orderproof gateway`. The gateway is imported only when a command runs, and the harness never."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from orderproof.cli.exits import CANNOT_JUDGE

if TYPE_CHECKING:
    from orderproof.gateway import Operator

app = typer.Typer(
    help="Operate a running or stopped gateway through its folder.\n\n"
    "No command needs keys or calls the venue. Exit status: 0 done, 2 not done.",
    rich_markup_mode=None,
)
Folder = Annotated[Path, Argument(metavar="DIR", help="The folder given to Gateway.open.")]


def _operator(folder: Path) -> "Operator":
    from orderproof.gateway import Operator

    return Operator(folder)


def _positions(pairs: list[str]) -> dict[str, str]:
    positions: dict[str, str] = {}
    for pair in pairs:
        symbol, _, amount = pair.rpartition("=")
        if not symbol or symbol in positions:
            raise typer.BadParameter(
                "give each symbol once, as in AAPL=13", param_hint="--position"
            )
        positions[symbol] = amount
    return positions


@app.command()
def status(
    folder: Folder,
    as_json: Annotated[bool, Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Show why it is closed, and its orders, positions and cooldown."""
    from orderproof.cli import gateway_status

    seen = _operator(folder).status()
    print(gateway_status.as_json(seen) if as_json else gateway_status.as_text(seen))


@app.command()
def halt(folder: Folder) -> None:
    """Trip the kill switch.

    New orders stop now. A running gateway cancels the working ones at its next poll.
    """
    from orderproof.cli import gateway_status
    from orderproof.gateway import GatewayError

    operator = _operator(folder)
    operator.halt()
    print("The kill switch is on.", flush=True)
    try:
        print(gateway_status.after_a_halt(operator.status()))
    except GatewayError as error:
        print(f"Check the venue for working orders: {error}")


@app.command()
def resume(folder: Folder) -> None:
    """Release the kill switch. Requests that it refused stay refused."""
    _operator(folder).resume()
    print("The kill switch is off.")


@app.command()
def resolve(
    folder: Folder,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. It is journaled.")],
    order: Annotated[
        str | None,
        Option(metavar="REQUEST_ID", help="Settle a request in doubt, or a corrected total."),
    ] = None,
    filled: Annotated[
        str | None,
        Option(metavar="N", help="That order's total at the venue. Default: what is booked."),
    ] = None,
    overfilled: Annotated[
        bool, Option("--overfilled", help="That total exceeds its quantity.")
    ] = False,
    orphan: Annotated[
        str | None, Option(metavar="ID", help="Accept an orphan: track it, and count its fills.")
    ] = None,
    cooldown: Annotated[bool, Option("--cooldown", help="Lift the cooldown.")] = False,
    position: Annotated[
        list[str] | None,
        Option(metavar="SYMBOL=N", help="Set a symbol's position. Negative is short."),
    ] = None,
    wait: Annotated[
        int, Option(min=0, metavar="S", help="How long to wait for a running gateway's poll.")
    ] = 15,
) -> None:
    """Settle a stuck order, accept an orphan, set a position or lift a cooldown."""
    is_done = _operator(folder).resolve(
        reason=reason,
        order=order,
        filled=filled,
        overfilled=overfilled,
        orphan=orphan,
        cooldown=cooldown,
        position=_positions(position) if position else None,
        wait_seconds=wait,
    )
    if not is_done:
        print("Not yet: the gateway has not polled. The command waits in the folder until it does.")
        raise typer.Exit(CANNOT_JUDGE)
    print("Resolved.")
