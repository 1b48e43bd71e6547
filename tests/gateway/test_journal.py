"""A journal that cannot be used gives a clear error, places nothing, loses nothing."""

import os
import resource
import shutil
import tempfile
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import apsw
import multiprocess
import pytest

from orderproof import gateway as package
from orderproof.gateway import Operator, State
from orderproof.gateway.store.journal import FORMAT_VERSION

FIXTURES = Path(__file__).parent.parent / "fixtures"
NOBODY = 65534


def run_sql(sql):
    def damage(path):
        connection = apsw.Connection(str(path))
        connection.execute(sql)
        connection.close()

    return damage


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rewrite(lambda data: b""), "missing or empty"),
        (lambda path: path.unlink(), "missing or empty"),
        (rewrite(lambda data: data[: len(data) // 2]), "malformed|damaged"),
        (rewrite(lambda data: b"not a database" * 500), "not a database"),
        (rewrite(lambda data: data.replace(b'"quantity":"2"', b'"quantity":"9"')), "checksum"),
        (run_sql("PRAGMA user_version = 99"), "format 99"),
        (run_sql("PRAGMA application_id = 7"), "other program"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_refused_and_left_alone(
    opened, folder, buy, damage, cause
):
    with opened() as gateway:
        gateway.reconcile()
        gateway.submit(buy("a"))
    journal = folder / "journal.sqlite"
    damage(journal)
    before = journal.read_bytes() if journal.exists() else b""
    with pytest.raises(package.JournalError, match=cause):
        opened()
    assert journal.read_bytes() == before


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_journal_that_lost_the_end_of_its_wal_is_refused(opened, folder, buy, tmp_path, kept):
    opened().close()
    with opened() as gateway:
        gateway.reconcile()
        for name in "abcd":
            gateway.submit(buy(name))
        shutil.copytree(folder, tmp_path / "as killed")
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "as killed", folder)
    with (folder / "events.jsonl").open("a") as log:  # as days of polling leave it
        log.write('{"event":"answer"}\n' * 200_000)
    wal = folder / "journal.sqlite-wal"
    os.truncate(wal, int(wal.stat().st_size * kept))
    with pytest.raises(package.JournalError, match=r"lost its end.*'d'"):
        opened()


def test_a_journal_that_another_program_has_locked_places_nothing(gateway, folder, server, buy):
    other = apsw.Connection(str(folder / "journal.sqlite"))
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(package.JournalError, match="locked"):
        gateway.submit(buy("a"))
    assert not server.exchange.orders
    other.close()
    assert gateway.submit(buy("a")).state is State.OPEN


def test_a_locked_journal_does_not_open(opened, folder):
    opened().close()
    other = apsw.Connection(str(folder / "journal.sqlite"))
    other.execute("BEGIN EXCLUSIVE")
    with pytest.raises(package.JournalError, match="locked"):
        opened()
    other.close()
    opened().close()


def in_a_child(work):
    """For what changes a whole process. Returns what `work` does, or its error as text."""
    ours, theirs = multiprocess.Pipe()

    def answer():
        try:
            theirs.send(work())
        except Exception as error:
            theirs.send(f"{type(error).__name__}: {error}")

    child = multiprocess.get_context("fork").Process(target=answer)
    child.start()
    child.join()
    return ours.recv()


class TestAReadOnlyFolder:
    @pytest.fixture
    def folder(self):
        with tempfile.TemporaryDirectory() as path:  # pytest's own is closed to other users
            yield Path(path)

    def test_it_does_not_open_and_is_left_as_it_was(self, opened, folder, buy):
        with opened() as gateway:
            gateway.reconcile()
            gateway.submit(buy("a"))
        before = {path: path.read_bytes() for path in folder.iterdir()}
        for path in (*before, folder):
            path.chmod(0o555)

        def open_without_privilege():
            if os.geteuid() == 0:
                os.setuid(NOBODY)
            opened()

        error = in_a_child(open_without_privilege)
        assert error.startswith("JournalError") and "Permission denied" in error
        assert {path: path.read_bytes() for path in folder.iterdir()} == before


@contextmanager
def no_room_past(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_stops_new_orders_but_no_cancel_and_loses_nothing(opened, server, buy):
    def trade_until_full():
        with opened() as gateway:
            gateway.reconcile()
            gateway.submit(buy("a"))
            errors = []
            with no_room_past(1):
                for action in (lambda: gateway.submit(buy("b")), lambda: gateway.cancel("a")):
                    with pytest.raises(package.JournalError) as error:
                        action()
                    errors.append(str(error.value))
            return errors

    assert [error[:27] for error in in_a_child(trade_until_full)] == [
        "cannot write journal.sqlite"
    ] * 2
    assert [order.status for order in server.exchange.orders] == ["canceled"]
    with opened() as gateway:
        assert gateway.reconcile().clean
        assert (gateway.order("a").state, gateway.order("b")) == (State.CANCELED, None)


@pytest.mark.parametrize("version", [*range(1, FORMAT_VERSION + 1), "2-by-0.3.0"])
def test_a_journal_of_every_released_format_opens_whole(opened, folder, buy, version):
    folder.mkdir(parents=True)
    shutil.copy(FIXTURES / f"journal-{version}.sqlite", folder / "journal.sqlite")
    position = Decimal("2.5" if version == 1 else "10.5")
    assert Operator(folder).status().positions == {"DEMO-USD": position}
    for _ in range(2):  # as it was, and as it is once migrated
        with opened() as gateway:
            names = ("filled", "working", "canceled", "blocked", "disputed")
            assert [(gateway.order(name).state, gateway.order(name).filled) for name in names] == [
                (State.FILLED, 2),
                (State.PARTIALLY_FILLED, Decimal("0.5")),
                (State.CANCELED, 0),
                (State.BLOCKED, 0),
                (State.UNKNOWN, 0),
            ]
            assert [trade.quantity for trade in gateway.order("filled").trades] == [2]
            assert gateway.submit(buy("filled")).state is State.FILLED
            assert gateway.position("DEMO-USD") == position
            assert len(gateway.status().orphans) == 1
    assert Operator(folder).resolve(order="disputed", reason="it never filled")


def test_limits_start_from_a_position_that_the_journal_then_remembers(opened, server, buy):
    with opened(starting_positions={"DEMO-USD": "-90"}):
        pass
    with opened(starting_positions={"DEMO-USD": "-9"}) as gateway:  # a slip can still be mended
        gateway.reconcile()
        assert gateway.submit(buy("a", side="sell")).reason == "max_position"
        assert gateway.submit(buy("b", "10")).state is State.OPEN
        server.exchange.fill(server.exchange.orders[0], Decimal(4))
    with pytest.raises(package.ConfigurationError, match="from a start of -9, not -5"):
        opened(starting_positions={"DEMO-USD": -5})
    with opened() as gateway:
        gateway.reconcile()
        assert gateway.position("DEMO-USD") == -5


@pytest.mark.parametrize(
    "given", [{"DEMO-usd": 1}, {"DEMO-USD": 0.5}, {"DEMO-USD": "--1"}, {"DEMO-USD": None}, [1]]
)
def test_a_starting_position_that_could_go_uncounted_is_refused(opened, given):
    with pytest.raises(package.ConfigurationError, match="starting_positions"):
        opened(starting_positions=given)
