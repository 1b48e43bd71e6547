"""A secret that a bot reads from its own files is in no output, and what is no secret is."""

import pytest

from orderproof.models.subjects.children.secrecy import Secrets

TOKEN, PASSWORD = "71234567:AAHk-x_chat", "swordfish"


def everything_said(desk, done):
    written = (desk.folder / "out.json", *desk.folder.glob(".orderproof/*.*"))
    return done.stdout + "".join(each.read_text() for each in written)


def test_a_programs_secrets_are_hidden_and_its_code_is_not(desk):
    desk.make("bot/.env", f"export CHAT_TOKEN={TOKEN}\nSIGNAL=golden_cross")
    desk.make("home/mail.json", f'{{"smtp": {{"password": "{PASSWORD}"}}}}')
    desk.write_bot("""
        import traceback
        settings = dict(line.split()[-1].split("=") for line in open(".env"))
        try:
            buy()
        except OSError:
            mail = json.load(open(os.path.expanduser("~/mail.json")))["smtp"]
            url = f"/bot{settings['CHAT_TOKEN']}/send"
            print("no way to", url, "for", settings["SIGNAL"], *mail.values())
            try:
                call("/none", dict(api_key=settings.get, token=os.name))
            except TypeError:
                traceback.print_exc()
            buy()
        time.sleep(9999)
    """)
    said = everything_said(desk, desk.run("--runs=2", "--minutes=2", "--max-position=DEMO-USD=1"))
    assert "/bot(hidden)/send for golden_cross (hidden)" in said
    assert "dict(api_key=settings.get, token=os.name)" in said
    assert TOKEN.partition(":")[2] not in said and PASSWORD not in said


def test_an_adapters_secrets_are_hidden_in_its_errors_and_as_it_is_imported(desk):
    desk.make("home/keys.toml", f'chat_token = "{TOKEN}"')
    at_import = "KEPT = (Path.home() / 'keys.toml').read_text().split('\"')[1]; print(KEPT)"
    desk.write_adapter(at_import, "raise OSError(f'no way to /bot{KEPT}/send')")
    said = everything_said(desk, desk.orderproof("fuzz", "test_bot.py", "--json=out.json"))
    assert "/bot(hidden)/send" in said and TOKEN not in said


def test_the_name_of_a_missing_stream_is_not_hidden(desk):
    name = "btcusdt1000000markPrice1s0123456789abc"
    desk.write_bot(f"""
        import socket
        line = socket.create_connection(("stream.binance.com", 80))
        head = "Host: a", "Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Version: 13"
        head += ("Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==", "", "")
        line.sendall("\\r\\n".join(["GET /ws/{name} HTTP/1.1", *head]).encode())
        time.sleep(5)
    """)
    assert name in desk.run("--venue=binance").stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "\ufeffTG_TOKEN = 'k3-short'\r\n"),
        ("config.json", '{"telegram":{"enabled":true,"token":"k3-short"}}'),
        ("config.yml", "exchange:\n  apiSecret: k3-short  # live\n"),
        ("bot.ini", "[db]\nurl = postgres://me:k3-short@db/trades\n"),
        ("config.py", 'API_KEY: str = "k3-short"\n'),
        ("config.py", 'token = os.getenv("BOT_TOKEN", "k3-short")\n'),
        ("config.js", "module.exports = { webhook: `https://chat.invalid/hooks/k3-short` }"),
        ("api_key.txt", "k3-short\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_is_learned_from_each_kind_of_file(tmp_path, name, content, encoding):
    (tmp_path / name).write_text(content, encoding)
    secrets = Secrets()
    secrets.learn_from_file(str(tmp_path / name))
    assert secrets.hide("sent /k3-short/ on") == "sent /(hidden)/ on"


@pytest.mark.parametrize("line", ["my password is hunter2", "The passphrase is: hunter2."])
def test_a_secret_that_is_named_in_words_is_hidden(line):
    assert "hunter2" not in Secrets().hide(line)


@pytest.mark.parametrize(
    "line",
    [
        "BTCUSDT golden_cross by somebody from keys.json with BINANCE_API_KEY",
        "the password is wrong, and the API key is unknown",
        "signal: golden_cross, design=simple, token: expired",
        'client = Client(api_key=os.environ["KEY"])',
    ],
)
def test_what_is_no_secret_stays_readable(tmp_path, line):
    settings = "token=BTCUSDT", "signal=golden_cross", "author=somebody", "key_file=keys.json"
    (tmp_path / ".env").write_text("\n".join([*settings, "key=BINANCE_API_KEY"]))
    secrets = Secrets()
    secrets.keep_readable(["BTCUSDT"])
    secrets.learn_from_file(str(tmp_path / ".env"))
    assert secrets.hide(line) == line
