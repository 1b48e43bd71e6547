"""Every command and its help. Each loads its machinery only when it runs, so `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from orderproof.cli import gateway
from orderproof.cli.options import (
    ConfigFile,
    Engine,
    EngineOption,
    InvariantsFile,
    Jobs,
    JsonFile,
    MarketFrom,
    MarketOption,
    Real,
    RealTime,
    RunsOption,
    SearchOptions,
    SecondsOption,
    Seed,
    ShardOption,
    Target,
    Traced,
    TraceFile,
    Venue,
    Verbose,
    parse_shard,
)

app = typer.Typer(
    help="Find the failures that make trading code place an order twice, lose a fill or trade "
    "blind.\n\nExit status: 0 everything held, 1 a violation, 2 could not judge.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(gateway.app, name="gateway")


def _say_the_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"orderproof {version('orderproof')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        Option("--version", callback=_say_the_version, is_eager=True, help="Print it, and exit."),
    ] = False,
) -> None:
    pass


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND...", help="What starts your program.")
    ] = None,
    venue: Annotated[str | None, Option(metavar="V", help="That it trades on.")] = None,
    symbol: Annotated[
        list[str] | None,
        Option(metavar="S", help="A symbol that it trades, as the venue spells it."),
    ] = None,
    max_position: Annotated[
        list[str] | None, Option(metavar="SYMBOL=N", help="The most that it is meant to hold.")
    ] = None,
    market: MarketOption = None,
    market_from: MarketFrom = None,
    minutes: Annotated[
        float | None, Option(metavar="M", help="Of trading in one run. Default: 30.")
    ] = None,
    invariants: InvariantsFile = None,
    real_time: RealTime = False,
    terminal: Annotated[bool, Option("--terminal", help="Give the program a terminal.")] = False,
    config: ConfigFile = None,
    seconds: SecondsOption = None,
    runs: RunsOption = None,
    seed: Seed = None,
    jobs: Jobs = None,
    shard: ShardOption = "1/1",
    json_file: JsonFile = None,
    verbose: Verbose = False,
) -> None:
    """Judge any trading program, unmodified, in a box where the venue is a mock."""
    from orderproof.cli.run import amounts_from, run

    fields = {"venue": venue, "symbols": symbol, "market": market, "minutes": minutes}
    limits = amounts_from(max_position or [], "--max-position")
    more: dict[str, object] = {"max_position": limits, "market_from": market_from}
    more |= {"real_time": real_time, "terminal": terminal, "invariants": invariants}
    options = SearchOptions(seconds, runs, seed, jobs, parse_shard(shard), json_file, verbose)
    raise typer.Exit(run(command or [], config, fields | more, options))


@app.command()
def fuzz(
    target: Target = None,
    venue: Venue = None,
    engine: EngineOption = Engine.plan,
    real: Real = False,
    seconds: SecondsOption = None,
    runs: RunsOption = None,
    seed: Seed = None,
    jobs: Jobs = None,
    shard: ShardOption = "1/1",
    json_file: JsonFile = None,
    verbose: Verbose = False,
) -> None:
    """Search failure sequences, and shrink what they break."""
    from orderproof.cli.fuzz import run

    options = SearchOptions(seconds, runs, seed, jobs, parse_shard(shard), json_file, verbose)
    raise typer.Exit(run(target, venue, engine.value, real, options))


@app.command()
def explore(
    target: Target = None,
    venue: Venue = None,
    orders: Annotated[int, Option(min=1, max=4, metavar="N", help="Requests in a run.")] = 1,
    faults: Annotated[int, Option(min=0, max=8, metavar="N", help="Faults in a run.")] = 2,
    kills: Annotated[int, Option(min=0, max=4, metavar="N", help="Kills and power cuts.")] = 1,
    preemptions: Annotated[int, Option(min=0, max=2, metavar="N", help="Paused callers.")] = 0,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Give up after this long, with exit status 2.")
    ] = None,
    json_file: JsonFile = None,
) -> None:
    """Check every sequence within the bounds, fewest faults first."""
    from orderproof.cli.explore import run

    bounds = (orders, faults, kills, preemptions)
    raise typer.Exit(run(target, venue, bounds, seconds, json_file))


@app.command()
def replay(
    trace: TraceFile,
    subject: Traced = None,
    real: Real = False,
    config: ConfigFile = None,
    market: MarketOption = None,
    invariants: InvariantsFile = None,
    real_time: RealTime = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Write the timeline.")
    ] = None,
) -> None:
    """Play a trace again, and print its story and verdict."""
    from orderproof.cli import traces
    from orderproof.models.search.traces import Trace, read

    if isinstance(found := read(trace), Trace):
        raise typer.Exit(traces.replay(trace, found, _one_target(subject), real, html))
    from orderproof.cli.run import replay

    given = {"market": market, "real_time": real_time, "invariants": invariants}
    raise typer.Exit(replay(trace, found, subject or [], config, given, html))


@app.command()
def save(
    trace: TraceFile,
    subject: Traced = None,
    config: ConfigFile = None,
    market: MarketOption = None,
    invariants: InvariantsFile = None,
    real_time: RealTime = False,
    to: Annotated[
        Path | None,
        Option(metavar="FILE.py", help="Default: a new file in stateful_tests/regressions/."),
    ] = None,
) -> None:
    """Shrink a trace, and write it as a new pytest test."""
    from orderproof.cli import traces
    from orderproof.models.search.traces import Trace, read

    if isinstance(found := read(trace), Trace):
        raise typer.Exit(traces.save(trace, found, _one_target(subject), to))
    from orderproof.cli.run import save

    given = {"market": market, "real_time": real_time, "invariants": invariants}
    raise typer.Exit(save(trace, found, subject or [], config, given, to))


def _one_target(given: list[str] | None) -> str | None:
    if given and len(given) > 1:
        raise typer.BadParameter("this trace is not of a program, so give one FILE.py:Name at most")
    return given[0] if given else None


@app.command()
def mutants(
    ids: Annotated[
        list[str] | None,
        Argument(
            metavar="[ID]...", help="Only these, such as M44; up to ten come with diff and story."
        ),
    ] = None,
    engine: EngineOption = Engine.plan,
    seed: Seed = None,
    harmless_runs: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Runs of each harmless variant, on each venue: "
            "200, or 20 beside mutants named by ID.",
        ),
    ] = None,
    alone: Annotated[
        bool, Option("--alone", help="Give each mutant a search of its own, which is far slower.")
    ] = False,
    jobs: Jobs = None,
    shard: ShardOption = "1/1",
    json_file: JsonFile = None,
) -> None:
    """Plant faults in the gateway, and check that each is caught."""
    from orderproof.cli.mutants import run

    part = parse_shard(shard)
    raise typer.Exit(
        run(ids or [], engine.value, seed, harmless_runs, jobs, part, json_file, alone)
    )


@app.command()
def merge(
    results: Annotated[
        list[Path], Argument(metavar="FILE...", help="The --json result of each shard.")
    ],
    json_file: JsonFile = None,
) -> None:
    """Join the results of a search's shards.

    Their traces are written into .orderproof/. Every shard must be given, and only once.
    """
    from orderproof.cli.merge import run

    raise typer.Exit(run(results, json_file))


@app.command()
def demo(
    name: Annotated[str | None, Argument(help="One case, such as timeout. Default: all.")] = None,
    raw: Annotated[bool, Option("--raw", help="Print the gateway's JSON log lines.")] = False,
) -> None:
    """Narrate ten cases, from a plain order to a crash after the send."""
    from orderproof.cli.demo import run

    raise typer.Exit(run(name, raw))


@app.command()
def serve(
    venue: Venue = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8400,
    fault_rate: Annotated[
        float, Option(min=0, max=1, metavar="R", help="The share of order calls that meet a fault.")
    ] = 0.0,
    seed: Seed = None,
    script: Annotated[
        Path | None,
        Option(metavar="FILE", help='Faults in order, as JSON: {"place": ["ok", "delayed 3"]}.'),
    ] = None,
    quirk: Annotated[
        list[str] | None, Option(metavar="NAME", help="Switch on one of the venue's quirks.")
    ] = None,
    market: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help=(
                "Move prices and fill orders: flat, trend, whipsaw, gap, crash, rally, or FILE.csv."
            ),
        ),
    ] = None,
    market_from: MarketFrom = None,
    symbol: Annotated[
        list[str] | None, Option(metavar="NAME", help="List this symbol too.")
    ] = None,
    balance: Annotated[
        list[str] | None, Option(metavar="ASSET=N", help="Begin with this much, as in BTC=0.5.")
    ] = None,
    always_open: Annotated[
        bool, Option("--always-open", help="Ignore the venue's trading hours.")
    ] = False,
) -> None:
    """Run the mock exchange alone, on loopback, until Ctrl-C. It prints its key and control API."""
    from orderproof.cli.serve import run

    prices = market, market_from, symbol or [], balance or [], always_open
    raise typer.Exit(
        run(venue or "reference", port, fault_rate, seed, script, quirk or [], *prices)
    )


@app.command()
def doctor() -> None:
    """Say whether this machine can run the box, and what to do if not."""
    from orderproof.cli.doctor import run

    raise typer.Exit(run())


@app.command()
def explain(
    name: Annotated[
        str | None, Argument(help="An invariant, a fault or a quirk. Default: list them.")
    ] = None,
) -> None:
    """Say what a name in a report means."""
    from orderproof.cli.explain import run

    raise typer.Exit(run(name))


@app.command()
def init(venue: Venue = None) -> None:
    """Write a working adapter and its test, to start from."""
    from orderproof.cli.init import run

    raise typer.Exit(run(venue or "reference"))
