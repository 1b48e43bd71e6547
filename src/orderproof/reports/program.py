"""A program's conviction as a report, a trace, a timeline and a test."""

import json
import os
import re
import shlex
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import fields

from orderproof.models import CannotJudge, Config, Program
from orderproof.models.cases import Case, Declared, Moves, ProgramTrace, Trouble
from orderproof.models.engines.failures import Failure
from orderproof.models.engines.running import Run
from orderproof.models.history import Call
from orderproof.models.judge.advice import advice_for
from orderproof.models.judge.course import amount, course_of
from orderproof.models.judge.rules import Finding
from orderproof.models.judge.verdict import cost_of
from orderproof.models.record import Record
from orderproof.models.search.program_search import ProgramSearch
from orderproof.models.search.traces import FORMAT_VERSION
from orderproof.models.spelling import literal
from orderproof.models.subjects.children.secrecy import Secrets
from orderproof.models.subjects.program import story
from orderproof.models.subjects.program.confirming import Conviction
from orderproof.models.subjects.program.program import Settings
from orderproof.reports.failure import FOLDER, Filed, arguments, trace_path, write_files
from orderproof.reports.pages import render_page

NOT_IN_A_TRACE = ("signals", "services", "probe", "invariants")
_AFTERWARDS_SECONDS = 20
_CHART_WIDTH, _CHART_HEIGHT = 1000, 110
_MOST_ROWS = 3000


def failure_of(conviction: Conviction) -> Failure:
    finding, record, usual = conviction
    later = min(finding.at + _AFTERWARDS_SECONDS, record.seconds)
    told = [f"  In {describe_case(record.case)}:", story.tell(record, finding.at), ""]
    told.append(f"  At {story.clock(later)} {story.standing(record, later)}.")
    if record.case != usual.case:
        told.append(f"  With no fault {story.standing(usual, later)}.")
    if quirks := record.case.quirks:
        told.append(
            f"  This rests on the quirk {' and '.join(quirks)}, which the venue may not have. "
            "If you know that it does not, name the quirk in `waived`."
        )
    # Only how many steps it has is read.
    run = Run(Config(), record.case.troubles)  # type: ignore[arg-type]
    message, advice = headline(conviction), advice_for(finding, record) or None
    return Failure(finding.rule.name, message, run, "\n".join(told), real=False, advice=advice)


def headline(conviction: Conviction) -> str:
    """What went wrong, what the program then did, and what that cost."""
    finding, record, usual = conviction
    said = ", ".join(filter(None, (story.cause(record), finding.message)))
    if finding.rule.is_about_money and (cost := cost_of(record, usual)) >= 0.005:
        return f"{said}. That cost up to {cost:,.2f} {record.cash_asset}"
    return said


def describe_case(case: Case) -> str:
    extras = {
        "orders that fill in parts": case.part_fills,
        "spare holdings in the account": case.spare_holdings,
        "someone else's order in the account": case.foreign_orders,
        f"the quirks {', '.join(case.quirks)}": case.quirks,
    }
    market = "your candles" if case.market == "file" else f"a {case.market} market"
    return ", with ".join([market, *(name for name, is_so in extras.items() if is_so)])


def file_convictions(search: ProgramSearch, more: str, folder: Path = FOLDER) -> Iterator[Filed]:
    """`more` is what `replay` needs beside the trace."""
    told: dict[Case, str] = {}
    program, other_causes = search.program, search.other_causes
    for each in search:
        filed = _file(program, each, more, folder)
        cost = cost_of(each.record, each.usual) * each.finding.rule.is_about_money
        # The list fills as the search goes on.
        also = () if each.record.case.events else other_causes[filed.failure.invariant]
        yield replace(filed, told_as=told.get(each.record.case), cost=cost, other_causes=also)
        # With no fault at all, two findings need not be one bug.
        if each.record.case.troubles:
            told.setdefault(each.record.case, filed.failure.invariant)


def _file(program: Program, conviction: Conviction, more: str, folder: Path) -> Filed:
    failure, settings = failure_of(conviction), program.settings
    trace = ProgramTrace(
        FORMAT_VERSION,
        failure.invariant,
        failure.message[:2000],
        _declared(settings),
        conviction.record.case,
    )
    text = json.dumps(msgspec.to_builtins(trace), indent=2) + "\n"
    again = f"{arguments(trace_path(failure.invariant, text, FOLDER), None)} {more}"
    page = timeline(program, conviction.record, conviction.finding, conviction.usual, again)
    return Filed(failure, *write_files(failure.invariant, text, page, folder), text, page)


def shown_command(program: Program) -> str:
    secrets = Secrets()
    secrets.learn_from_command(program.settings.command)
    return shlex.join(map(secrets.hide, program.settings.command))


def timeline(
    program: Program, record: Record, finding: Finding | None, usual: Record | None, again: str
) -> str:
    since, until = story.window(record, finding.at) if finding else (0, record.seconds)
    rows = story.lines(record, since - 60, until + 120)[:_MOST_ROWS]
    charts = []
    for symbol, prices in sorted(record.prices.items()):
        positions = [_positions(each, symbol, record.seconds) for each in (record, usual or record)]
        charts.append(_chart(f"{symbol}: price", [prices], record.seconds))
        title = f"{symbol}: position, and dashed with no fault"
        charts.append(_chart(title, positions, record.seconds))
    return render_page(
        "program.html",
        finding=finding,
        headline=finding and usual and headline(Conviction(finding, record, usual)),
        advice=finding and advice_for(finding, record),
        replay_arguments=again,
        command=shown_command(program),
        venue=program.settings.venue,
        case=describe_case(record.case),
        charts=charts,
        faults=[each.at / record.seconds * _CHART_WIDTH for each in record.troubled],
        harm=finding and finding.at / record.seconds * _CHART_WIDTH,
        length=f"{round(record.seconds / 60, 1):g}",
        rows=list(_rows(rows, finding)),
    )


def _rows(lines: list[story.Line], finding: Finding | None) -> Iterator[dict[str, object]]:
    """What it printed between two other things is one row."""
    for lane, group in groupby(lines, key=lambda each: each.lane):
        if lane == "prints":
            printed = list(group)
            texts = [each.text for each in printed]
            yield {"at": story.clock(printed[0].at), "lane": lane, "printed": texts}
            continue
        for row in group:
            yield {
                "at": story.clock(row.at),
                "lane": lane,
                "text": row.text,
                "call": _quoted(row.event) if isinstance(row.event, Call) else None,
                "is_fault": row.is_a_fault,
                "is_harm": finding is not None and row.at == finding.at,
            }


def _quoted(call: Call) -> dict[str, str] | None:
    if call.http is None or (call.operation.kind == "info" and not call.reply):
        return None
    request = f"{call.http.method} {call.http.target}\n{call.http.body.decode()}".strip()
    return {"request": request, "reply": call.reply[2].decode() if call.reply else ""}


def test_source(program: Program, conviction: Conviction, config: Path | None, folder: Path) -> str:
    settings, case, finding = program.settings, conviction.record.case, conviction.finding
    if shown_command(program) != shlex.join(settings.command):
        raise CannotJudge(
            "the command seems to hold a key, which a test must not; pass it in the environment"
        )
    names = ", ".join(
        [
            "Case",
            *["Moves"] * bool(case.moves),
            "Program",
            *["Trouble"] * bool(case.troubles),
            "check",
        ]
    )
    imports = [f"from orderproof.models import {names}"]
    if faults := sorted({each.fault.name for each in case.troubles} - {"ok"}):
        imports.append(f"from orderproof.models.faults import {', '.join(faults)}")
    said = f"Once broke {finding.rule.name}: {headline(conviction)!a}"
    lines = [
        "from pathlib import Path\n",
        *imports,
        "\nHERE = Path(__file__).parent\n\n",
        f"def test_{re.sub(r'[^a-z0-9]+', '_', finding.rule.name)}():",
        *textwrap.wrap(said, 88, initial_indent="    # ", subsequent_indent="    # "),
        f"    program = {'Program.from_file' if config else 'Program'}(",
        *(f"        {each}," for each in _program_arguments(settings, case, config, folder)),
        "    )",
        f"    case = {_literal(case)}",
        f"    check(program, case, {literal(finding.rule.name)})\n",
    ]
    return "\n".join(lines)


def _program_arguments(
    settings: Settings, case: Case, config: Path | None, folder: Path
) -> Iterator[str]:
    """As a test in `folder` spells them."""
    if config is not None:
        yield f"HERE / {literal(os.path.relpath(config, folder))}"
    yield literal(settings.command)
    for name, value in msgspec.to_builtins(_declared(settings)).items():
        if value and name != "needs":
            yield f"{name}={_literal(value)}"
    if case.market == "file":
        candles = os.path.relpath(Path(settings.folder, settings.market or ""), settings.folder)
        yield f"market={literal(candles)}"
    if settings.invariants is not None:
        own = os.path.relpath(Path(settings.folder, settings.invariants), settings.folder)
        yield f"invariants={literal(own)}"
    yield f"folder=HERE / {literal(os.path.relpath(settings.folder, folder))}"


def _literal(value: object) -> str:
    if isinstance(value, Case | Trouble | Moves):
        given = ((each, getattr(value, each.name)) for each in fields(value))
        shown = (
            f"{each.name}={_literal(held)}"
            for each, held in given
            if each.required or held != each.default or each.name == "market"
        )
        return f"{type(value).__name__}({', '.join(shown)})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))},)"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(each)}' for key, each in value.items())}}}"
    return literal(value)


def _declared(settings: Settings) -> Declared:
    limits, balances = (
        {name: f"{amount:f}" for name, amount in each.items()}
        for each in (settings.max_position, settings.balances)
    )
    needs = [name for name in NOT_IN_A_TRACE if getattr(settings, name)]
    return Declared(
        settings.venue,
        list(settings.symbols),
        limits,
        balances,
        settings.minutes,
        settings.stop_within_seconds,
        settings.market_from,
        settings.real_time,
        settings.terminal,
        keeps_no_state=settings.keeps_no_state,
        needs=needs,
        **{
            each.name: getattr(settings, each.name)
            for each in fields(settings)
            if each.name.startswith("most_") and getattr(settings, each.name) != each.default
        },
    )


def _positions(record: Record, symbol: str, until: float) -> list[tuple[float, float]]:
    points = [(0.0, 0.0)]
    for state in course_of(record, symbol).between(0, until):
        if state.position != points[-1][1]:
            points += (state.at, points[-1][1]), (state.at, state.position)
    return [*points, (until, points[-1][1])]


def _chart(title: str, lines: list[list[tuple[float, float]]], seconds: float) -> dict[str, object]:
    values = [value for line in lines for _, value in line]
    low, high = min(values), max(values)
    scale = (_CHART_HEIGHT - 10) / float(high - low or 1)

    def point(at: float, value: float) -> str:
        return f"{at / seconds * _CHART_WIDTH:.1f},{5 + float(high - value) * scale:.1f}"

    drawn = [" ".join(point(*each) for each in line) for line in lines]
    return {"title": title, "lines": drawn, "low": amount(low), "high": amount(high)}
