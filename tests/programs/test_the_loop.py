"""From `orderproof run` to a regression test, as a user goes."""

import json
import sys
from pathlib import Path

import pytest

from orderproof.models import CannotJudge, Case, Program, check

TRADER = sys.executable, "trader.py", "in_and_out"


@pytest.mark.slow
def test_a_finding_replays_and_its_saved_test_fails_until_the_bug_is_fixed(run, folder):
    options = "--venue=binance", "--minutes=8", "--runs=1", "--seed=1", "--json=out.json"
    found = run("orderproof", "run", *options, "--", *TRADER, "resends")
    assert found.returncode == 1, found.stderr
    assert "it bought twice" in found.stdout and "[fault: 504 after the venue acts]" in found.stdout
    violation, *_ = json.loads((folder / "out.json").read_text())["violations"]
    trace = violation["trace"]
    assert "BTCUSDT: position" in Path(violation["timeline"]).read_text()
    assert run("orderproof", "replay", trace, "--", *TRADER, "resends").returncode == 1
    assert run("orderproof", "replay", trace, "--", *TRADER).returncode == 0
    assert "add -- and its command" in run("orderproof", "replay", trace).stderr
    assert (
        run(
            "orderproof", "save", trace, "--to=kept/test_it.py", "--", *TRADER, "resends"
        ).returncode
        == 0
    )
    assert "1 failed" in run("pytest", "-q", "kept").stdout
    bugs = folder / "venues.py"
    bugs.write_text(bugs.read_text().replace("set(sys.argv[2:])", "set()"))
    assert "1 passed" in run("pytest", "-q", "kept").stdout


@pytest.mark.slow
def test_a_suite_runs_under_xdist_and_shards_merge(run, folder):
    (folder / "test_mine.py").write_text(
        "from orderproof.models import Program, suite\n"
        f"TestMine = suite(Program({[*TRADER, 'resends']!r}, venue='binance', minutes=6))\n"
    )
    done = run("pytest", "-n2", "--fuzz-runs=2", "--fuzz-seed=1", "test_mine.py")
    assert done.returncode == 1 and "VIOLATION one-order-per-request" in done.stdout, done.stdout
    (folder / "orderproof.toml").write_text(
        f'\ufeffvenue="binance"\r\nminutes=6\r\ncommand={json.dumps([*TRADER, "resends"])}\r\n'
    )
    for part in "12":
        run(
            "orderproof", "run", "--runs=12", "--seed=1", f"--shard={part}/2", f"--json={part}.json"
        )
    merged = run("orderproof", "merge", "1.json", "2.json")
    assert merged.returncode == 1 and "one-order-per-request" in merged.stdout, merged.stderr


def test_a_program_that_never_trades_cannot_be_judged_and_is_told_why(run, tmp_path):
    source = """if True:
        import urllib.request
        api = "api.binance.com/api/v3"
        for url in ("chat.invalid/x", f"{api}/sor", f"{api}/depth?symbol=DOGEUSDT"):
            try:
                urllib.request.urlopen(f"https://{url}")
            except OSError:
                pass
        raise SystemExit("no config")
    """
    done = run(
        "orderproof",
        "run",
        "--venue=binance",
        "--json=out.json",
        "--",
        sys.executable,
        "-c",
        source,
    )
    assert done.returncode == 2
    for cause in (
        "exit status 1",
        "chat.invalid",
        "/api/v3/sor",
        "--symbol: DOGEUSDT",
        "| no config",
    ):
        assert cause in done.stderr
    assert json.loads((tmp_path / "out.json").read_text())["verdict"] == "error"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('venue = "kraken"', "no venue 'kraken'"),
        ('venue = "binance"\nsymbol = "X"', "unknown field `symbol`"),
        ('venue = "binance"\nmax_position = {BTCUSDT = "lots"}', "max_position"),
        ('venue = "binance"\nmax_position = {BTCUSDT = -1}', "zero or more"),
        ('venue = "binance"\nwaived = {tidy = "no"}', "'tidy' is waived"),
        ('venue = "binance"\nwaived = {within-rate = ""}', "waived"),
        (
            'venue = "binance"\nsignals = {url = "https://example.invalid", bodies = ["x"]}',
            "must begin with",
        ),
        ("venue = binance", "not usable TOML"),
        ("#" * 70_000, "larger than"),
    ],
    ids=range(9),
)
def test_bad_settings_are_refused_with_their_cause(tmp_path, content, cause):
    (tmp_path / "orderproof.toml").write_text(content)
    with pytest.raises(CannotJudge, match=cause):
        Program.from_file(tmp_path / "orderproof.toml", ["true"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"symbols": ["btc-usdt"]}, "writes symbols like"), ({"balances": {"UDST": 5}}, "'UDST'")],
)
def test_a_misspelled_symbol_or_asset_is_named_before_anything_runs(fields, cause):
    with pytest.raises(CannotJudge, match=cause):
        check(Program(["true"], venue="binance", **fields), Case())


@pytest.mark.slow
def test_a_crash_that_a_restart_mends_is_no_finding_but_is_told(run, tmp_path):
    source = (
        "import time, urllib.request as web\n"
        'order = b\'{"symbol": "DEMO-USD", "side": "buy", "quantity": "1", "price": "9"}\'\n'
        "time.sleep(90); web.urlopen('http://127.0.0.1:8400/orders', order); time.sleep(999)"
    )
    (tmp_path / "orderproof.toml").write_text("keeps_no_state = true")
    options = "--venue=reference", "--minutes=2", "--runs=3"
    done = run("orderproof", "run", *options, "--", sys.executable, "-c", source)
    assert done.returncode == 0 and "died with exit status 1 after this, at `place`" in done.stdout
