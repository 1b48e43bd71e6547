"""A bot does in the box what it would do on a server, and no speed-up changes that."""

import textwrap

import pytest


def test_many_short_sleeps_take_as_long_as_one_long_one(desk):
    assert desk.printed_by("""
        began = time.time()
        for _ in range(80):
            time.sleep(0.1)
        print(round(time.time() - began, 2))
    """) == ["8.0"]


WATCH_THE_CLOCK = {
    "queue": "assert multiprocessing.Queue().empty()",
    "pool": "with multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1, -2]) == [1, 2]",
    "executor": "with futures.ProcessPoolExecutor(2) as pool: assert pool.submit(abs, -1).result()",
    "busy_wait": "while time.time() < began + 8: pass",
    "busy_datetime": "while datetime.datetime.now().timestamp() < began + 8: pass",
    "busy_tasks": "while time.time() < began + 1: loop.run_until_complete(asyncio.sleep(0))",
}
IMPORTS = "import asyncio, datetime, multiprocessing; from concurrent import futures"


@pytest.mark.slow
@pytest.mark.parametrize("subject", ["program", "adapter"])
@pytest.mark.parametrize("name", WATCH_THE_CLOCK)
def test_a_loop_that_watches_the_clock_sees_it_move(desk, subject, name):
    seconds = 8 if "+ 8" in WATCH_THE_CLOCK[name] else int("+ 1" in WATCH_THE_CLOCK[name])
    lines = [
        "began, loop = time.time(), asyncio.new_event_loop()",
        WATCH_THE_CLOCK[name],
        f"assert {seconds} <= time.time() - began < {seconds + 0.3}, time.time() - began",
    ]
    if subject == "program":
        source = "\n".join([IMPORTS, *lines, "print('done')"])
        assert desk.printed_by(source, most_busy_seconds=15) == ["done"]
    else:
        desk.write_adapter(IMPORTS, textwrap.indent("\n".join(lines), " " * 8).strip())
        script = (
            "from orderproof.models import World, load_subject\n"
            "with World(load_subject('test_bot.py')) as world:\n"
            "    world.submit('a')\n"
            "    print(len(world.exchange.orders), world.history[-1].action.error)"
        )
        assert desk.python("-c", script).stdout == "1 None\n"


def test_work_that_reads_the_clock_often_takes_next_to_no_time_and_never_sees_it_go_back(desk):
    assert desk.printed_by("""
        reads = [time.monotonic_ns() for _ in range(100_000)]
        print(reads == sorted(reads), reads[-1] - reads[0] < 5_000_000)
    """) == ["True True"]


def test_long_work_under_a_lock_is_not_taken_for_a_wait(desk):
    assert desk.printed_by("""
        began = time.time()
        json.dump(list(range(500_000)), open("candles.json", "w"))
        print(time.time() - began < 1)
    """) == ["True"]


def test_the_input_stays_open(desk):
    assert desk.printed_by("""
        import select
        print(select.select([sys.stdin], [], [], 60)[0], os.isatty(0))
    """) == ["[] False"]


def test_an_adapters_input_stays_open_too(desk):
    desk.write_adapter("import select", "assert not select.select([sys.stdin], [], [], 0)[0]")
    assert desk.orderproof("fuzz", "test_bot.py", "--runs=6").returncode == 0


def test_a_terminal_can_be_had(desk):
    source = """
        import termios
        termios.tcgetattr(open("/dev/tty"))
        print(os.isatty(0), os.isatty(1), os.get_terminal_size().columns)
    """
    assert desk.printed_by(source, terminal=True) == ["True True 200"]


def test_a_program_that_waits_for_an_answer_is_told_so(desk):
    desk.write_bot("input('Trade live? '); buy()")
    done = desk.run()
    assert done.returncode == 2 and "It waits for input" in done.stdout


def test_a_copy_of_certifi_is_trusted_wherever_it_lies(desk):
    desk.make("vendor"), desk.make("vendor/cacert.pem", "")
    desk.write_bot(f"""
        import ssl
        trust = ssl.create_default_context(cafile="{desk.top}/vendor/cacert.pem")
        print(urllib.request.urlopen("https://api.binance.com/api/v3/ping", context=trust).status)
    """)
    assert "| 200" in desk.run("--venue=binance").stdout


def test_a_proxy_that_a_program_loads_from_a_file_is_passed_by(desk):
    assert desk.printed_by("""
        os.environ.setdefault("http_proxy", "http://10.0.0.1:3128")
        print(buy()["status"])
    """) == ["open"]


def test_a_proxy_that_cannot_be_passed_by_is_named(desk):
    desk.write_bot("""
        import socket
        while socket.socket().connect_ex(("10.0.0.1", 3128)):
            time.sleep(60)
    """)
    done = desk.run()
    assert "perhaps of a proxy or a database: 10.0.0.1:3128" in done.stdout
    assert "--minutes" not in done.stdout


def test_a_listed_symbol_has_no_history_until_that_is_read():
    from orderproof import mockex

    dialect = mockex.DIALECTS["binance"](mockex.RealClock(), market=mockex.Market("flat", 99))
    dialect.list_too(symbols := [f"COIN{number}USDT" for number in range(50)])
    for symbol in symbols:
        assert dialect.exchange.price(symbol) > 0
    dialect.exchange.feed(symbols[0]).last_seconds(3600)
    read = dialect.exchange.past_read()
    assert 200 < read.pop(symbols[0]) < 300 and not any(read.values())


def test_fewer_runs_go_side_by_side_when_memory_is_short(tmp_path, monkeypatch):
    from orderproof.models import Case, Program
    from orderproof.models.subjects.program import runs
    from orderproof.models.tally import Tally

    command = ["sh", "-c", "head -c 200000000 /dev/zero > big"]
    made = runs.Runs(Program(command, venue="reference", folder=tmp_path), 8, Tally())
    monkeypatch.setattr(runs, "free_memory", lambda: 700 * 2**20)
    assert made.fit_into_memory(made.one(Case())) and made.jobs == 2
