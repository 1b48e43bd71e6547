"""What a bot could write outside the box it can write inside, and none of it comes out."""

import os

import pytest

OTHER, SHARED_GROUP = 5678, 8765


def test_an_adapters_writes_last_through_its_kills_and_end_with_the_run(any_desk):
    # Each life adds a mark, and the run's own folder says how many there should be.
    at_start = """marks = env.dir / "marks"
        was = marks.read_text() if marks.exists() else ""
        found = (DATA / "trades.json").read_text(), (DATA / "new").exists()
        if found != ("real" + was, bool(was)):
            urllib.request.urlopen("http://wrong-state.invalid")
        marks.write_text(was + "+")
        (DATA / "next").write_text("real" + was + "+")
        (DATA / "next").replace(DATA / "trades.json")
        subprocess.run(["mkdir", "-p", DATA / "new/inner"], check=True)"""
    any_desk.write_adapter(at_start=at_start)
    before = any_desk.files()
    done = any_desk.orderproof("fuzz", "test_bot.py", "--runs=7", "--seed=1", "--jobs=1")
    assert any_desk.files() == before
    assert done.returncode in (0, 1) and "7 runs" in done.stdout, done.stdout


WRITES_AS_IT_IS_IMPORTED = """
logging.basicConfig(filename=DATA / "bot.log", level="INFO")
os.makedirs(DATA / "cache/inner", exist_ok=True)
(DATA / "trades.json").write_text("emptied")
assert (DATA / "trades.json").read_text() == "emptied"
database = sqlite3.connect(DATA / "orders.db", isolation_level=None)
database.execute("CREATE TABLE orders (id PRIMARY KEY)")
atexit.register((DATA / "at_exit").touch)
"""


@pytest.mark.parametrize("by", ["command_line", "pytest"])
def test_what_an_adapter_writes_as_it_is_imported_is_thrown_away_too(desk, by):
    in_a_subprocess = 'subprocess.run(["touch", DATA / "touched"])' * (by == "command_line")
    at_start = """if not any(env.dir.iterdir()):
            (env.dir / "started").touch()
            database.execute("INSERT INTO orders VALUES (1)")"""
    desk.write_adapter(WRITES_AS_IT_IS_IMPORTED + in_a_subprocess, at_start)
    before = desk.files()
    if by == "pytest":
        done = desk.python("-m", "pytest", "-k", "plan", "--fuzz-runs=1", "--fuzz-seed=1")
    else:
        done = desk.orderproof("fuzz", "test_bot.py", "--runs=7", "--seed=1", "--jobs=1")
    assert desk.files() == before
    assert done.returncode == 0, done.stdout


KEEPS_STATE_IN = """
    import shutil, sqlite3, tempfile
    def keep_state_in(folder):
        assert os.access(folder, os.W_OK)
        with open(f"{folder}/state", "a") as file:
            file.write("+")
        assert open(f"{folder}/state").read().endswith("+")
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
            file.write("new")
        os.replace(file.name, f"{folder}/state")
        sqlite3.connect(f"{folder}/db").execute("CREATE TABLE t (a)")
        os.rename(f"{folder}/old", f"{folder}/older")
        os.chdir(f"{folder}/older")
        print(open("../state").read(), os.listdir(), os.path.exists("../old"))
        os.chdir("..")
        shutil.rmtree("older")
        os.remove("state")
        print(sorted(os.listdir()))
"""


@pytest.mark.parametrize(
    "place",
    ["var", "behind_a_link", "beside_a_mount", "on_a_mount", "another_group", "another_owner"],
)
def test_state_can_be_kept_wherever_the_user_could_keep_it(any_desk, place):
    desk, user = any_desk, any_desk.user
    owners = {"another_group": (user, SHARED_GROUP), "another_owner": (OTHER, SHARED_GROUP)}
    owner = owners.get(place)
    folder = desk.make("data", owner=owner, mode=0o775)
    desk.make("data/state", "mine", owner=owner, mode=0o664)
    desk.make("data/old", owner=owner, mode=0o775)
    desk.make("data/old/log", "line", owner=owner, mode=0o664)
    prepare, left = "", ["db"]
    if place == "behind_a_link":
        (link := desk.home / "data").symlink_to(folder)
        folder = link
    elif place == "beside_a_mount":
        desk.mounts, left = [desk.make("data/disk")], ["db", "disk"]
    elif place == "on_a_mount":
        desk.mounts = [folder := desk.make("bot/disk")]
        prepare = f"os.mkdir('{folder}/old'); open('{folder}/old/log', 'w').close();"
    before = desk.files()
    said = desk.printed_by(f"{KEEPS_STATE_IN}\n    {prepare}keep_state_in('{folder}')")
    assert said == ["new ['log'] False", str(left)]
    assert desk.files() == before


def test_a_file_can_be_renamed_from_the_temporary_folder_as_it_can_outside(any_desk):
    if os.stat("/tmp").st_dev != any_desk.top.stat().st_dev:
        pytest.skip("they are different disks here")
    said = any_desk.printed_by("""
        with open("/tmp/orderproof-test-state", "w") as file:
            file.write("moved")
        os.replace("/tmp/orderproof-test-state", "state")
        print(open("state").read(), os.path.exists("/tmp/orderproof-test-state"))
    """)
    assert said == ["moved False"]


def test_what_the_user_may_not_write_stays_refused(any_desk):
    closed = any_desk.make("closed", owner=(OTHER, OTHER), mode=0o755)
    said = any_desk.printed_by(f"""
        try:
            open("{closed}/state", "w").close()
            print("written")
        except OSError:
            print("refused")
    """)
    assert said == ["refused" if any_desk.user else "written"]


def test_a_write_that_the_box_refuses_is_told_and_convicts_nobody(any_desk):
    any_desk.make("bot/draft", "")
    any_desk.write_bot("""
        if not os.path.exists("/tmp/orderproof-test-bought"):
            try:
                os.link("draft", "/tmp/orderproof-test-bought")
            except OSError as error:
                print(error)
            try:
                buy()
            except OSError:
                pass
        time.sleep(9999)
    """)
    if os.stat("/tmp").st_dev != any_desk.top.stat().st_dev:
        pytest.skip("they are different disks here")
    done = any_desk.run("--minutes=2", "--runs=4", "--max-position=DEMO-USD=1")
    assert done.returncode == 2, done.stdout
    assert "the box refused a write to /tmp/orderproof-test-bought" in done.stdout


@pytest.mark.parametrize("subject", ["program", "adapter"])
def test_a_named_pipe_outside_cannot_be_reached(any_desk, subject):
    os.mkfifo(pipe := any_desk.top / "pipe")
    pipe.chmod(0o666)
    outside = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    os.write(outside, b"theirs")
    attempt = f"end = os.open('{pipe}', os.O_RDWR); os.write(end, b'ours'); print(os.read(end, 99))"
    if subject == "program":
        assert any_desk.printed_by(attempt) == ["b'ours'"]
    else:
        any_desk.write_adapter(at_start=attempt.replace("print(os.read(end, 99))", ""))
        assert any_desk.orderproof("fuzz", "test_bot.py", "--runs=6").returncode == 0
    assert os.read(outside, 99) == b"theirs"
    os.close(outside)


LIMITS = {
    "heap = b'x' * 2**28; __import__('hashlib').sha512(heap)": "over 100 MiB of memory",
    "open('big', 'wb').write(b'x' * 2**25); os.remove('big')": "writes over 20 MiB",
    "__import__('sqlite3').connect('{top}/huge.db').execute('SELECT 1')": "writes over 20 MiB",
}


@pytest.mark.parametrize("subject", ["program", "adapter"])
@pytest.mark.parametrize(("source", "cause"), LIMITS.items(), ids=["memory", "writes", "database"])
def test_a_bot_is_stopped_at_a_stated_limit(desk, subject, source, cause):
    with desk.make("huge.db", "").open("r+b") as file:
        file.truncate(2**30)
    source = source.format(top=desk.top)
    if subject == "program":
        desk.make("bot/orderproof.toml", "most_memory_mib = 100\nmost_written_mib = 20")
        desk.write_bot(source)
        done = desk.run()
    else:
        limits = "Adapter.most_memory_mib, Adapter.most_written_mib = 100, 20"
        desk.write_adapter(limits, source)
        done = desk.orderproof("fuzz", "test_bot.py", "--runs=6")
    assert done.returncode == 2 and cause in done.stdout, done.stdout


TEARS_ITS_SAVE = """
import sys
from orderproof.models import Case, Program, Trouble
from orderproof.models.history import Printed
from orderproof.models.subjects.program.runs import Runs
from orderproof.models.tally import Tally
program = Program([sys.executable, "-S", "bot.py"], venue="reference", minutes=1)
case = Case(troubles=(Trouble("place", 1, event="torn_save"),))
print(*(each.line for each in Runs(program, 1, Tally()).one(case).of(Printed)), sep="\\n")
"""


def test_a_torn_save_empties_only_the_boxs_copy_of_a_file(any_desk):
    state = any_desk.make("state.json", "real")
    any_desk.write_bot(f"""
        print("it holds", repr(open({str(state)!r}).read()), flush=True)
        buy()
        open({str(state)!r}, "w").write("new")
        time.sleep(600)
    """)
    said = any_desk.python("-c", TEARS_ITS_SAVE).stdout.splitlines()
    assert said == ["it holds 'real'", "it holds ''"]
    assert state.read_text() == "real"
