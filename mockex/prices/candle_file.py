"""Reads candles from a CSV file, as a venue, a charting site or a spreadsheet saves it.

Only the order of the rows and their spacing are taken from the times. So a date may be spelled in
any way that gives one order; where day and month could be swapped, both readings must agree.
"""

import codecs
import csv
import io
import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import islice, pairwise
from operator import itemgetter
from pathlib import Path

from dateutil import parser

MAX_BYTES = 256 * 1024 * 1024
MAX_CANDLES = 2_000_000
SHORTEST_SECONDS = 60
_HEADER_WITHIN_LINES = 50
_SEPARATORS = ",;\t|"
_TIME_NAMES = (
    "open time",
    "opentime",
    "timestamp",
    "datetime",
    "date time",
    "unix",
    "date",
    "time",
)
_PRICE_NAMES = ("open", "high", "low", "close")
_CLOSE_NAMES = ("price", "last", "close last")
_VOLUME_NAMES = ("tickvol", "tick volume", "volume", "vol")  # beside ticks, MetaTrader's is often 0
_SHORT_FORMS = {"K": 1e3, "M": 1e6, "B": 1e9}  # as in investing.com's volume of 12.5K
_CLOCK = re.compile(r"[ T,]+(?=\d{1,2}:\d\d|\d{6}$)")
_DATE = re.compile(r"\s*(\d{1,4}[-./]\d\d?[-./]\d{1,4}|(19|20)\d{6})(?!\d)")
_NUMBER = re.compile(r"\s*\d[\d.,]*\s*")
_THREE_DIGITS_AFTER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class BadCandles(ValueError):
    pass


@dataclass(frozen=True, eq=False)
class CandleFile:
    seconds: int  # that each lasts
    times: Sequence[float]
    prices: tuple[Sequence[float], ...]  # open, high, low and close
    volumes: Sequence[float]  # empty if the file has none

    def __len__(self) -> int:
        return len(self.times)


def read_candles(path: Path) -> CandleFile:
    """Raises BadCandles, which names the file and the cause."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadCandles(f"it is larger than {MAX_BYTES // 2**20} MiB")
        with path.open("rb") as file:
            return _parse(file.read(MAX_BYTES))
    except OSError as error:
        raise BadCandles(f"cannot read {path}: {error.strerror}") from None
    except (BadCandles, csv.Error) as error:
        raise BadCandles(f"{path} is not a usable candle file: {error}") from None


def _parse(content: bytes) -> CandleFile:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # All that is read of it is ASCII, so any other character may be lost.
    text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if max(text.count("\n"), text.count("\r")) > 2 * MAX_CANDLES:
        raise BadCandles(f"it has more than {MAX_CANDLES:,} candles")
    lines = io.StringIO(text, newline=None)
    separator, skipped, time_columns, number_columns = _layout(lines)
    lines.seek(0)
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=True)
    take, rows, line_numbers = itemgetter(*time_columns, *number_columns), [], array("l")
    for row in reader:
        if any(row) and "".join(row).strip():
            line_numbers.append(skipped + reader.line_num)
            if len(row) <= max(*time_columns, *number_columns):
                raise BadCandles(f"line {line_numbers[-1]} has too few columns")
            rows.append(take(row))
    if not 2 <= len(rows) <= MAX_CANDLES:
        raise BadCandles(f"it must have from 2 to {MAX_CANDLES:,} candles, and has {len(rows):,}")
    columns = [list(map(itemgetter(at), rows)) for at in range(len(rows[0]))]
    stamps = columns[0]
    if len(time_columns) == 2:
        stamps = list(map(" ".join, zip(*columns[:2], strict=True)))
    cells = columns[len(time_columns) :]
    read_number = _number_reader(cells, separator)
    numbers = [_converted(each, read_number, line_numbers) for each in cells[:4]]
    numbers += [_converted(each, partial(_volume, read_number), line_numbers) for each in cells[4:]]
    for line, first, high, low, last in zip(line_numbers, *numbers[:4], strict=True):
        if not (0 < low <= first <= high < 1e12 and low <= last <= high):
            raise BadCandles(f"line {line}: open and close must lie from low to high, above zero")
    if len(numbers) > 4 and not all(0 <= volume < 1e18 for volume in numbers[4]):
        raise BadCandles("a volume is below zero, or is not a number")
    times, seconds = _times(stamps, line_numbers)
    if times[0] > times[-1]:
        for column in (times, *numbers):
            column.reverse()
    has_volumes = len(numbers) > 4 and any(numbers[4])
    return CandleFile(seconds, times, tuple(numbers[:4]), numbers[4] if has_volumes else ())


def _layout(lines: Iterator[str]) -> tuple[str, int, list[int], list[int]]:
    """The separator, the lines above the candles, and which columns hold times and numbers."""
    has_a_header = False  # that names other columns, whose order could then be any
    for above, line in enumerate(islice(lines, _HEADER_WITHIN_LINES)):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in cells]
            if "close" not in names:
                names = ["close" if name in _CLOSE_NAMES else name for name in names]
            if set(_PRICE_NAMES) <= set(names):
                return separator, above + 1, *_columns(names)
            if len(cells) >= 6 and re.fullmatch(r"\d{10}(\d{3}){0,2}", names[0]):
                return separator, above, [0], [1, 2, 3, 4, 5]  # Binance's files have no header
            has_a_header |= sum(name[:1].isalpha() for name in names) >= 5
            if (
                len(cells) >= 5 and _DATE.match(cells[0]) and not has_a_header
            ):  # nor have MetaTrader's
                first = 2 if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", cells[1].strip()) else 1
                if len(numbers := cells[first:][:5]) >= 4 and all(map(_NUMBER.fullmatch, numbers)):
                    return (
                        separator,
                        above,
                        [0, 1][:first],
                        list(range(first, first + len(numbers))),
                    )
    raise BadCandles("no header names the columns open, high, low and close")


def _columns(names: list[str]) -> tuple[list[int], list[int]]:
    if twice := [name for name in _PRICE_NAMES if names.count(name) > 1]:
        raise BadCandles(f"two columns are named {twice[0]}")
    times = [names.index(name) for name in _TIME_NAMES if name in names]
    if not times:
        raise BadCandles("no column is named time, date, timestamp or open time")
    is_split = [names[at] for at in times] == ["date", "time"]
    volume = [
        at
        for wanted in _VOLUME_NAMES
        for at, name in enumerate(names)
        if f"{name} ".startswith(f"{wanted} ")
    ]
    return times[: 1 + is_split], [*map(names.index, _PRICE_NAMES), *volume[:1]]


def _number_reader(columns: list[list[str]], separator: str) -> Callable[[str], float]:
    """By the file's decimal mark: the one that some number shows is not between thousands."""
    sample = [cell.strip(" $KMB") for column in columns for cell in column[:1000]]
    marks = set()
    for cell in sample:
        found = re.findall("[.,]", cell)
        if found and found.count(found[-1]) == 1 and not _THREE_DIGITS_AFTER.fullmatch(cell):
            marks.add(found[-1])
    if len(marks) > 1:
        raise BadCandles("some numbers have a decimal point, and some a decimal comma")
    has_comma = any("," in cell for cell in sample)
    if not marks and (has_comma or (separator == ";" and any("." in cell for cell in sample))):
        raise BadCandles("a number such as 1,234 or 1.234 could have decimals or thousands")
    dropped = " \xa0\u202f'$" + ("." if marks == {","} else ",")
    table = str.maketrans("," * (marks == {","}), "." * (marks == {","}), dropped)
    return (lambda cell: float(cell.translate(table))) if marks == {","} else partial(_plain, table)


def _volume(read_number: Callable[[str], float], cell: str) -> float:
    if (cell := cell.strip()) in ("", "-"):
        return 0
    times = _SHORT_FORMS.get(cell[-1].upper())
    return read_number(cell[:-1]) * times if times else read_number(cell)


def _plain(table: dict[int, int | None], cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        if re.search(r",(?!\d{3}(\D|$))", cell):  # not between thousands
            raise
        return float(cell.translate(table))


def _converted(
    cells: Sequence[str], convert: Callable[[str], float], line_numbers: Sequence[int]
) -> "array[float]":
    done = array("d")
    try:
        done.extend(map(convert, cells))
    except (ValueError, OverflowError):
        cell = cells[len(done)][:40]
        raise BadCandles(f"line {line_numbers[len(done)]}: cannot read {cell!r}") from None
    return done


def _times(stamps: list[str], line_numbers: Sequence[int]) -> tuple["array[float]", int]:
    if re.fullmatch(r"\d{9,}(\.\d*)?", stamps[0].strip()):
        readers: list[Callable[[str], float]] = [_from_epoch]
    elif re.fullmatch(r"\d{5}([.,]\d*)?", stamps[0].strip()):
        readers = [_from_spreadsheet]
    elif re.match(r"\s*\d\d?[-./]\d\d?[-./]", stamps[0]):
        readers = [partial(_from_words, day_first=each) for each in (True, False)]
    else:
        readers = [partial(_from_words, day_first=False)]
    readings, errors = [], []
    for reader in readers:
        try:
            times = _converted(stamps, reader, line_numbers)
            readings.append((times, _spacing(times, line_numbers)))
        except BadCandles as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if len({(seconds, times[0] < times[-1]) for times, seconds in readings}) > 1:
        raise BadCandles(
            "its dates could have the day or the month first; write them as 2026-01-31"
        )
    return readings[0]


def _spacing(times: Sequence[float], line_numbers: Sequence[int]) -> int:
    direction = math.copysign(1, times[-1] - times[0])
    gaps = [(later - earlier) * direction for earlier, later in pairwise(times)]
    if (least := min(gaps)) <= 0:
        raise BadCandles(f"line {line_numbers[gaps.index(least) + 1]}: its time is out of order")
    if least < SHORTEST_SECONDS:
        raise BadCandles("its candles must last a minute or more")
    usual = sorted(gaps)[len(gaps) // 4]  # below weekends, and above a change of the clocks
    return round(usual / SHORTEST_SECONDS) * SHORTEST_SECONDS


def _from_epoch(stamp: str) -> float:
    moment = float(stamp)
    while 1e11 <= moment < math.inf:  # milliseconds, or microseconds
        moment /= 1000
    return round(moment)


def _from_spreadsheet(stamp: str) -> float:
    return round((float(stamp.replace(",", ".")) - 25_569) * 1440) * 60  # it counts days from 1900


def _from_words(stamp: str, day_first: bool) -> float:
    day, *clock = _CLOCK.split(stamp.strip(), 1)
    return _midnight(day, day_first) + sum(map(_seconds_into_the_day, clock))


@lru_cache(maxsize=4096)
def _midnight(day: str, day_first: bool) -> float:
    found = parser.parse(day, dayfirst=day_first, default=datetime(2000, 1, 1))
    first = re.match(r"(\d\d?)[-./]\d\d?[-./]", day)
    if first and int(first[1]) != (found.day if day_first else found.month):
        raise ValueError(day)  # the library swaps the two where it must
    return found.replace(tzinfo=UTC).timestamp()


@lru_cache(maxsize=4096)
def _seconds_into_the_day(clock: str) -> float:
    clock = re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", clock)
    found = parser.parse(clock, default=datetime(1970, 1, 1))
    return found.replace(tzinfo=found.tzinfo or UTC).timestamp()
