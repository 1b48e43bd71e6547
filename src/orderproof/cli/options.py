"""The arguments and options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from typer import Argument, Option

from orderproof.shards import Shard


class Engine(StrEnum):
    plan = "plan"
    swarm = "swarm"
    hypothesis = "hypothesis"


Target = Annotated[
    str | None,
    Argument(
        metavar="[FILE.py[:Name]]",
        help="An Adapter, a suite or a Gateway subclass. The name is needed only if the file has "
        "several. Default: the gateway as shipped.",
    ),
]
TraceFile = Annotated[Path, Argument(metavar="TRACE", help="A trace that a search wrote.")]
Venue = Annotated[
    str | None,
    Option(metavar="V", help="reference (the default), alpaca, binance, binance-usdm or fyers."),
]
EngineOption = Annotated[Engine, Option(help="How runs are generated. The swarm follows the plan.")]
Real = Annotated[
    bool, Option("--real", help="Use a child process, loopback HTTP, files on disk and SIGKILL.")
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Default: a fresh one, printed.")]
Jobs = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="Processes. Default: one for each core.")
]
ShardOption = Annotated[
    str, Option(metavar="I/N", help="Do part I of N, as one of N machines. They need one --seed.")
]
JsonFile = Annotated[
    Path | None, Option("--json", metavar="FILE", dir_okay=False, help="Write the result as JSON.")
]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="List all that was checked, and how to check the rest.")
]
Traced = Annotated[
    list[str] | None,
    Argument(metavar="[FILE.py:Name | -- COMMAND...]", help="What the trace is of."),
]
ConfigFile = Annotated[
    Path | None,
    Option("--config", metavar="FILE", help="A program's settings. Default: orderproof.toml."),
]
MarketOption = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE.csv",
        help="flat, trend, whipsaw, gap, crash, rally, or your own candles.",
    ),
]
MarketFrom = Annotated[
    str | None,
    Option(metavar="TIME", help="Play the file from here; its earlier candles are history."),
]
InvariantsFile = Annotated[
    str | None, Option(metavar="FILE.py", help="Also check the functions marked with @invariant.")
]
RealTime = Annotated[bool, Option("--real-time", help="Do without the virtual clock.")]
SecondsOption = Annotated[
    float | None, Option(metavar="S", help="Search for this long after the first run.")
]
RunsOption = Annotated[
    int | None, Option(min=1, metavar="N", help="Search this many runs instead.")
]


class SearchOptions(NamedTuple):
    """Those that `run` and `fuzz` both end with."""

    seconds: float | None
    runs: int | None
    seed: int | None
    jobs: int | None
    shard: Shard
    json_file: Path | None
    verbose: bool


def parse_shard(text: str) -> Shard:
    try:
        return Shard.parse(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--shard") from None
