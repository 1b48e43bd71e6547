"""A pass means that something was checked, and a finding is never lost or the box's own doing."""

import signal
import sys
import time
from contextlib import suppress

import pytest

from orderproof.models import CannotJudge, Program
from orderproof.models.search.program_search import ProgramSearch
from orderproof.models.search.searching import Search

CAREFUL = """
    if once():
        try:
            buy()
        except OSError:
            pass
    time.sleep(9999)
"""
RESENDS = """
    def alert():
        {alert}
    if once():
        try:
            buy()
        except OSError:
            {on_error}
    time.sleep(9999)
"""
ALERT = 'urllib.request.urlopen("https://chat.invalid/send", timeout=5)'
LIMIT = "--minutes=2", "--max-position=DEMO-USD=1"


@pytest.mark.parametrize("budget", ["--seconds=0.001", "--runs=1"])
@pytest.mark.parametrize("subject", ["program", "adapter", "gateway"])
def test_there_is_no_verdict_before_the_first_wave_of_faults(desk, subject, budget):
    desk.write_bot(CAREFUL), desk.write_adapter()
    target = ["test_bot.py"] * (subject == "adapter")
    if subject == "program":
        done = desk.run(budget)
    else:
        done = desk.orderproof("fuzz", *target, budget, "--json=out.json")
    assert done.returncode == 2 and "before the first wave of faults" in done.stdout, done.stdout
    assert desk.result["verdict"] == "error"


@pytest.mark.parametrize("subject", ["program", "adapter", "gateway"])
def test_nor_is_there_under_pytest(desk, subject):
    desk.write_bot(CAREFUL), desk.write_adapter()
    tested = f"Program({[sys.executable, 'bot.py']}, venue='reference')" * (subject == "program")
    if subject != "adapter":
        desk.make("bot/test_bot.py", f"from orderproof.models import *\nTestIt = suite({tested})")
    done = desk.python("-m", "pytest", "--fuzz-seconds=0.001", "--fuzz-json=out.json")
    assert done.returncode == 2 and " passed" not in done.stdout, done.stdout
    assert desk.result["verdict"] == "error" and "first wave" in desk.result["error"]


def test_a_budget_starts_after_the_first_run(desk):
    desk.write_bot(CAREFUL)
    program = Program([sys.executable, "bot.py"], venue="reference", folder=desk.folder, minutes=1)
    search = ProgramSearch(program, Search("plan", 1, runs=2, seconds=1000))
    ended_at = []
    search.say = lambda line: ended_at.append(time.monotonic())
    with suppress(CannotJudge):
        list(search)
    assert search.runs.stop_at >= ended_at[0] + 1000


def test_a_budget_ends_a_search_in_the_middle_of_a_run(desk):
    desk.write_bot(RESENDS.format(alert="pass", on_error="while True: pass"))
    done = desk.run("--seconds=0.5")
    assert done.returncode == 2 and "the budget ended" in done.stdout


def test_ctrl_c_keeps_what_was_found(desk):
    desk.write_bot(RESENDS.format(alert="pass", on_error="buy()"))
    options = "--venue=reference", "--json=out.json", "--jobs=1", *LIMIT
    with desk.start("-m", "orderproof", "run", *options, "--", sys.executable, "bot.py") as search:
        next(line for line in search.stdout if "Timeline:" in line)
        search.send_signal(signal.SIGINT)
        search.communicate()
    assert search.returncode == 130
    assert desk.result["verdict"] == "failed" and desk.result["runs"] > 1
    assert desk.result["violations"]


def test_ctrl_c_in_the_middle_of_a_fork_stops_the_search(desk):
    desk.write_bot(CAREFUL)
    script = """
import os, signal
from orderproof.cli import main
presses, parent = [1], os.getpid()
press = lambda: os.getpid() == parent and presses and presses.pop() and signal.raise_signal(2)
os.register_at_fork(after_in_parent=press)
main()
"""
    done = desk.python("-c", script, "run", "--venue=reference", "--", sys.executable, "bot.py")
    assert done.returncode == 130, done.stdout


def test_ctrl_c_keeps_what_was_found_in_an_adapter(desk):
    desk.write_adapter(submit="try: place()\n        except OSError: place()")
    options = "--seconds=90", "--json=out.json", "--jobs=1"
    with desk.start("-m", "orderproof", "fuzz", "test_bot.py", *options) as search:
        next(line for line in search.stdout if "invariants broken: " in line)
        search.send_signal(signal.SIGINT)
        search.communicate()
    assert search.returncode == 130
    assert desk.result["violations"][0]["invariant"] == "one-order-per-request"


@pytest.mark.whole_search
def test_a_finding_in_real_time_replays_in_real_time(desk):
    desk.write_bot("""
        import ctypes, struct
        libc = ctypes.CDLL(None)
        timer = libc.timerfd_create(1, 0)
        libc.timerfd_settime(timer, 0, struct.pack("4q", 0, 0, 1, 0), None)
        os.read(timer, 8)
        buy(), buy()
    """)
    options = "--real-time", "--minutes=1", "--max-position=DEMO-USD=1"
    with desk.start(
        "-m", "orderproof", "run", "--venue=reference", *options, "--", sys.executable, "bot.py"
    ) as search:
        again = next(line for line in search.stdout if "Reproduce:" in line).split()[2:]
        search.terminate()
    began = time.monotonic()
    assert desk.orderproof(*again).returncode == 1 and time.monotonic() > began + 1


def test_no_conviction_rests_on_a_host_that_the_box_refused(desk):
    on_error = "\n".join(["try: alert()", " " * 12 + "except OSError: buy()"])
    desk.write_bot(RESENDS.format(alert=ALERT, on_error=on_error))
    done = desk.run("--runs=4", *LIMIT)
    assert done.returncode == 2 and "the box refused chat.invalid" in done.stdout, done.stdout


def test_a_refused_host_that_is_not_the_cause_excuses_nothing(desk):
    on_error = "\n".join(["try: alert()", " " * 12 + "finally: buy(); time.sleep(9999)"])
    desk.write_bot(RESENDS.format(alert=ALERT, on_error=on_error))
    done = desk.run("--runs=4", *LIMIT)
    assert done.returncode == 1 and "its calls to chat.invalid" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("command = 5", "a command is a list"),
        ("command = { a = 1 }", "a command is a list"),
        ('command = ["a\\u0000"]', "NUL"),
        ('command = ["a"]\nsignals = { url = "http://localhost:99999", bodies = ["x"] }', "range"),
        ('command = ["a"]\nsignals = { url = "http://[", bodies = ["x"] }', "url is not usable"),
        ('command = ["a"]\nmarket_from = 2026-01-01', "needs a file of candles"),
    ],
)
def test_a_bad_setting_gets_a_message_that_names_the_cause(desk, settings, cause):
    desk.make("bot/orderproof.toml", f'venue = "reference"\n{settings}')
    done = desk.orderproof("run")
    assert done.returncode == 2 and cause in done.stdout and "Traceback" not in done.stdout


@pytest.mark.parametrize("command", [["doctor"], ["run", "--venue=binance", "bot"], ["fuzz"]])
def test_on_windows_the_cause_is_named(desk, command):
    script = f"""if True:
        import platform, sys
        from orderproof.cli import main
        platform.release()
        sys.platform, sys.argv[1:] = "win32", {command}
        sys.modules["fcntl"] = sys.modules["termios"] = None
        main()
    """
    done = desk.python("-c", script)
    assert done.returncode == 2 and "WSL 2" in done.stdout and "Traceback" not in done.stdout


def test_a_run_starts_where_it_is_told_to_and_says_when_the_candles_run_out(desk):
    rows = (f"2020.09.08;00:{at:02}:00" + f";{100 + at}.5" * 4 for at in range(10))
    desk.make("bot/candles.csv", "\n".join(rows))
    desk.write_bot("""
        ticker = "https://api.binance.com/api/v3/ticker/price?symbol=BTCUSDT"
        print("at", json.load(urllib.request.urlopen(ticker))["price"])
        time.sleep(9999)
    """)
    done = desk.run("--venue=binance", "--market=candles.csv", "--market-from=2020-09-08T00:07")
    assert "at 107.5" in done.stdout and "candles ran out after 3 minutes" in done.stdout
