"""Nothing of the user's is harmed, whatever the program does."""

import os
import socket
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing, suppress
from pathlib import Path

import pytest

from orderproof.models import CannotJudge, Case, Program
from orderproof.models.history import Action, Call, Printed
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally


@pytest.fixture
def printed_by(tmp_path):
    def run(source, **settings):
        (tmp_path / "program.py").write_text(textwrap.dedent(source))
        program = Program(
            [sys.executable, "-S", "program.py"], venue="binance", folder=tmp_path, **settings
        )
        run.record = Runs(program, 1, Tally()).one(Case())
        return [each.line for each in run.record.of(Printed)]

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_folder_the_home_and_a_database_are_byte_for_byte_as_before(
    printed_by, tmp_path, tmp_path_factory, monkeypatch
):
    home = tmp_path_factory.mktemp("a home, with: marks")
    monkeypatch.setenv("HOME", str(home))
    (home / "keys").write_text("mine")
    with closing(sqlite3.connect(tmp_path / "trades.db")) as database, database:
        database.execute("CREATE TABLE trades AS SELECT 1 AS id")
    before = contents(tmp_path), contents(home)
    said = printed_by("""
        import os, pathlib, sqlite3
        database = sqlite3.connect("trades.db", isolation_level=None)
        database.execute("INSERT INTO trades VALUES (2)")
        print(database.execute("SELECT count(*) FROM trades").fetchone()[0])
        (pathlib.Path.home() / "keys").unlink()
        (pathlib.Path.home() / "new").write_text("x")
        print(os.listdir(pathlib.Path.home()))
    """)
    (tmp_path / "program.py").unlink()
    assert said == ["2", "['new']"]
    assert (contents(tmp_path), contents(home)) == before


def test_a_listener_and_a_process_outside_cannot_be_reached(printed_by, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as mailbox,
        subprocess.Popen(["sleep", "60"]) as outside,
    ):
        mailbox.bind(name := f"\0orderproof-test-{os.getpid()}")
        try:
            said = printed_by(f"""
                import os, socket
                for attempt in (
                    lambda: socket.create_connection({listener.getsockname()!r}),
                    lambda: socket.socket(socket.AF_UNIX),
                    lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", {name!r}),
                    lambda: os.kill({outside.pid}, 9),
                    lambda: socket.getaddrinfo("chat.invalid", 443),
                ):
                    try:
                        attempt()
                    except OSError as error:
                        print(type(error).__name__)
            """)
            assert outside.poll() is None
        finally:
            outside.kill()
    assert said == [
        "ConnectionRefusedError",
        "PermissionError",
        "PermissionError",
        "ProcessLookupError",
        "gaierror",
    ]
    assert printed_by.record.other_hosts == {"chat.invalid"}


def test_it_has_no_privilege_and_no_device_but_the_harmless(printed_by):
    said = printed_by("""
        import os
        from pathlib import Path
        print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("CapEff")))
        print(*sorted(each for each in os.listdir("/dev") if Path("/dev", each).is_char_device()))
        print(os.access("/proc/sys/kernel/hostname", os.W_OK), os.path.exists("/proc/1/fd/1"))
    """)
    over_files = "1b" if os.geteuid() == 0 else ""  # root keeps those, as it has them outside
    assert said == [over_files.zfill(16), "full null ptmx random tty urandom zero", "False False"]


def test_nothing_outlives_the_run_though_it_ignores_signals_and_leaves_its_family(
    printed_by, tmp_path
):
    printed_by(
        f"""
        import os, signal
        for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_IGN)
        if not os.fork():
            os.setsid()
            os.execvp("sleep", [{str(tmp_path)!r}, "9999"])
    """,
        minutes=1,
    )
    assert len(list(printed_by.record.of(Action))) == 1 and not printed_by.record.exits
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            assert str(tmp_path).encode() not in (process / "cmdline").read_bytes().split(b"\0")[0]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("for _ in range(10**9): pass", "0.3 s of CPU without once waiting"),
        ("print('x\\n' * 250_000)", "200,000 lines"),
        (
            "import os, time\nfor _ in range(210):\n    os.fork() or (time.sleep(9), "
            "os._exit(0))\ntime.sleep(9)",
            "200 processes",
        ),
    ],
    ids=["spins", "prints", "forks"],
)
def test_a_program_that_passes_a_limit_is_stopped(printed_by, source, cause):
    with pytest.raises(CannotJudge, match=f"was stopped.*{cause}"):
        printed_by(source, most_busy_seconds=0.3 if "CPU" in cause else 60)


def test_every_kind_of_wait_takes_virtual_time_and_only_that(printed_by):
    said = printed_by("""
        import asyncio, os, select, signal, subprocess, threading, time
        def took(wait):
            began = time.time(), time.monotonic()
            wait()
            print(round(time.time() - began[0]), round(time.monotonic() - began[1]))
        signal.signal(signal.SIGALRM, lambda *_: print("alarm at", round(time.time() - start)))
        start = time.time()
        signal.alarm(3)
        took(lambda: time.sleep(10))
        took(lambda: asyncio.run(asyncio.sleep(20)))
        took(lambda: threading.Event().wait(30))
        took(lambda: print(select.select([os.pipe()[0]], [], [], 40)[0]))
        took(lambda: select.poll().poll(50_000))
        took(lambda: subprocess.run(["sleep", "60"]))
        took(lambda: signal.sigtimedwait([signal.SIGUSR1], 70))
        print(time.strftime("%F", time.gmtime()))
    """)
    assert said == [
        "alarm at 3",
        "10 10",
        "20 20",
        "30 30",
        "[]",
        "40 40",
        "50 50",
        "60 60",
        "70 70",
        "2026-01-05",
    ]


def test_a_thread_that_spins_lets_another_have_its_turn(printed_by):
    said = printed_by("""
        import threading
        go, done = threading.Event(), []
        threading.Thread(target=lambda: (go.wait(), done.append(1))).start()
        go.set()
        while not done:
            pass
        print("over")
    """)
    assert said == ["over"]


REACHES_THE_VENUE = """
    import os, time, urllib.request
    print(urllib.request.urlopen("https://api.binance.com/api/v3/ping").read(), os.urandom(4).hex())
    time.sleep(0.2)
"""


def test_one_seed_gives_the_same_run_twice_over_real_tls(printed_by):
    first = printed_by(REACHES_THE_VENUE), [each.at for each in printed_by.record.history]
    assert first == (printed_by(REACHES_THE_VENUE), [each.at for each in printed_by.record.history])
    assert first[0][0].startswith("b'{}'")


def test_in_real_time_it_reaches_the_venue_too(tmp_path):
    (tmp_path / "program.py").write_text(textwrap.dedent(REACHES_THE_VENUE))
    program = Program(
        [sys.executable, "program.py"], venue="binance", folder=tmp_path, real_time=True
    )
    record = Runs(program, 1, Tally()).one(Case())
    assert [each.outcome for each in record.of(Call)] == ["found"]
    assert 0.2 < record.exits[-1].at <= record.real_seconds


def test_no_key_is_in_any_output(run, tmp_path):
    keys = {
        "env": "plain-secret-words",
        "wire": "wirekeywirekey",
        "file": "NhqPtmdSJYdKjVHjA7PZj4Mge3R5YNiP1e3UZjIn",
        "labeled": "hunter2x",
        "argument": "onthecommandline",
    }
    (tmp_path / "program.py").write_text(
        textwrap.dedent(f"""
        import os, sys, time, urllib.request as web
        while True:
            query = "symbol=BTCUSDT&side=BUY&type=MARKET&quantity=0.01"
            query += f"&timestamp={{int(time.time() * 1000)}}"
            url = f"https://api.binance.com/api/v3/order?{{query}}&signature=5167abcd"
            print(url, os.environ["MY_SECRET"], {keys["wire"]!r}, sys.argv[2])
            print({keys["file"]!r}, {{"password": {keys["labeled"]!r}}})
            web.urlopen(web.Request(url, b"", {{"X-MBX-APIKEY": {keys["wire"]!r}}}))
            time.sleep(60)
    """)
    )
    options = (
        "--venue=binance",
        "--max-position=BTCUSDT=0.015",
        "--minutes=2",
        "--runs=1",
        "--json=out.json",
    )
    done = run(
        "orderproof",
        "run",
        *options,
        "--",
        sys.executable,
        "program.py",
        "--api-key",
        keys["argument"],
        MY_SECRET=keys["env"],
    )
    assert done.returncode == 1, done.stderr
    written = [
        path.read_text() for path in (tmp_path / "out.json", *tmp_path.glob(".orderproof/*"))
    ]
    assert len(written) >= 3 and "(hidden)" in done.stdout
    for key in (*keys.values(), "5167abcd"):
        assert key not in "".join([done.stdout, done.stderr, *written])


def test_the_clock_stands_still_while_children_come_and_go(printed_by):
    assert printed_by("""
        import os, time
        began = time.time()
        for _ in range(150):
            os.waitpid(os.fork() or os._exit(0), 0)
        print(round(time.time() - began))
    """) == ["0"]
