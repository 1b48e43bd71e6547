import apsw
import pytest

from orderproof.fault_injection import (
    Caller,
    Disk,
    Interrupt,
    Life,
    Mount,
    Scheduler,
    SimulatedLock,
    VirtualClock,
)


class Machine:
    def __init__(self):
        self.scheduler = Scheduler(VirtualClock(), self)
        self.disk = Disk()
        self.boot()

    def boot(self):
        self.life = Life(self.scheduler)
        self.mount = Mount(self.disk, self.life)

    def run(self, work, *interrupts):
        self.scheduler.run(Caller(self.life, interrupts, None), work)

    def interrupted(self, caller, interrupt):
        if interrupt.effect == "kill":
            self.scheduler.end(caller.life)

    def reboot(self, power_cut):
        self.scheduler.end(self.life)
        self.mount.unmount()
        if power_cut:
            self.disk.cut_power()
        self.boot()


@pytest.fixture
def machine():
    machine = Machine()
    yield machine
    machine.reboot(power_cut=False)


@pytest.mark.parametrize(
    ("mode", "sync", "survives"),
    [("DELETE", "FULL", 0), ("DELETE", "EXTRA", 1), ("WAL", "NORMAL", 0), ("WAL", "FULL", 1)],
)
def test_a_power_cut_loses_the_last_commit_exactly_where_sqlite_says(machine, mode, sync, survives):
    database = machine.mount.connect("db")
    locking = "PRAGMA locking_mode = NORMAL;" if mode == "DELETE" else ""
    setup = f"{locking} PRAGMA synchronous = EXTRA; PRAGMA journal_mode = {mode};"
    database.execute(f"{setup} CREATE TABLE t (x); PRAGMA synchronous = {sync}").fetchall()
    database.execute("INSERT INTO t VALUES (1)")
    machine.reboot(power_cut=True)
    assert machine.mount.connect("db").execute("SELECT count(*) FROM t").get == survives


def test_a_plain_file_survives_a_kill_but_not_a_power_cut(machine):
    machine.mount.append("log", b"line")
    machine.reboot(power_cut=False)
    assert machine.disk.files["log"].data == b"line"
    machine.reboot(power_cut=True)
    assert "log" not in machine.disk.files


def test_a_killed_caller_leaves_nothing_from_its_finally_blocks(machine):
    def stubborn():
        try:
            machine.mount.append("before", b"")
            machine.mount.append("after", b"")
        finally:
            while True:
                try:
                    machine.mount.append("cleanup", b"")
                except BaseException:
                    continue

    machine.run(stubborn, Interrupt("kill", "append", 2))
    assert list(machine.disk.files) == ["before"]


@pytest.mark.parametrize(("effect", "raised"), [("kill", []), ("fail", [apsw.FullError])])
def test_an_interrupt_inside_sqlite_loses_that_commit(machine, effect, raised):
    database = machine.mount.connect("db")
    database.execute("PRAGMA journal_mode = WAL; CREATE TABLE t (x)").fetchall()
    errors = []

    def insert():
        try:
            database.execute("INSERT INTO t VALUES (1)")
        except apsw.Error as error:
            errors.append(type(error))

    machine.run(insert, Interrupt(effect, "write", 2))
    machine.reboot(power_cut=False)
    assert errors == raised
    assert machine.mount.connect("db").execute("SELECT count(*) FROM t").get == 0


def test_a_caller_waits_for_a_lock_that_a_paused_one_holds(machine):
    lock = SimulatedLock(machine.life)

    def write(name):
        with lock:
            machine.mount.append("order", name)

    machine.run(lambda: write(b"a"), Interrupt("pause", "append"))
    machine.run(lambda: write(b"b"))
    assert not machine.disk.files
    machine.scheduler.unpause(*machine.scheduler.paused())
    assert machine.disk.files["order"].data == b"ab"
