"""Keeps keys out of everything that a run leaves behind, even if the program prints them.

Most are known: those in the environment, in the files that the program reads, and on the wire. A
secret can also come from somewhere else, so whatever is labeled as one, or looks like one, is
hidden too. Code is not: in `token = os.environ["TOKEN"]` there is nothing to hide.
"""

import codecs
import importlib.util
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from urllib.parse import quote

HIDDEN = "(hidden)"
_SHORTEST, _MOST_KNOWN, _LARGEST_FILE_BYTES = 6, 2000, 256 * 1024
_ENDINGS = ("key", "secret", "token", "password", "passwd", "passphrase", "signature", "credential")
_WORDS = {"pass", "pwd", "sign", "auth", "authorization", "webhook", "mnemonic", "totp", "dsn"}
# A name that ends so says where a secret is, or what kind it is.
_NOT_THE_SECRET = {"file", "path", "dir", "name", "env", "type", "header", "symbol", "address"}
_STATES = {
    *("none", "null", "true", "false", "missing", "invalid", "wrong", "incorrect", "expired"),
    *("required", "empty", "valid", "undefined", "needed", "revoked", "correct", "unset", "being"),
}
_NAME = r"(?<![\w.-])(?P<name>[A-Za-z_][\w.-]{0,63})"
_QUOTE = r"""\\?["']"""
_LABEL = re.compile(rf"{_NAME}(?:{_QUOTE})?(?:\s{{0,3}}[:=]\s{{0,3}}|(?P<is> is:? ))")
_LABELED = re.compile(rf"""(?i)({_QUOTE})?((?:bearer\s|basic\s)?[^\s"'&,;\\}}]{{4,}})""")
_SETTING = re.compile(
    rf"""{_NAME}["'\]]{{0,2}}(?::[ \t]*str)?[ \t]*(?:[:=>]|(?<=["']),)\s{{0,40}}"""
    r"""(?=["'`](?P<quoted>[^"'`\n]{1,500})["'`]|(?P<bare>[^\s#<"']{1,500}))"""
)
_CALL_OR_INDEX = re.compile(r"[A-Za-z_][A-Za-z_.]*[(\[]")
_FRAME = re.compile(r'\s*File ".*", line \d+|(file://)?/\S+\.[cm]?[jt]s:\d+$')
_LIKE_A_KEY = re.compile(r"[A-Za-z0-9+_=]{32,}")
_IN_A_URL = re.compile(r"(://[^\s:/@]{0,64}:)([^\s@/]{1,200})@")
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb")
_LIBRARIES = ("-packages/", "/node_modules/", "/lib/python3", "/lib64/python3", "/usr/share/")


class Secrets:
    def __init__(self) -> None:
        self.known: set[str] = set()
        self._harmless = set(_STATES)
        self._files: set[str] = set()
        for name, value in os.environ.items():
            self._learn(name, value)

    def keep_readable(self, words: Iterable[str]) -> None:
        """Whatever they are called: a setting `token = BTCUSDT` holds a symbol."""
        self._harmless.update(map(str.lower, words))

    def add(self, secret: str) -> None:
        """A long part of one can be printed alone, as the end of a webhook's URL is."""
        if len(self.known) < _MOST_KNOWN:
            path = re.sub(r"^\w+://[^/]*", "", secret)
            parts = (each for each in re.split(r"[\s:/?=&]", path) if _is_unguessable(each))
            forms = (secret, quote(secret, safe=""), *parts) if path.strip("/") else ()
            self.known.update(each for each in forms if len(each) >= _SHORTEST)

    def learn_from_headers(self, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            if name != "sec-websocket-key" and value not in self.known:
                self._learn(name, value)

    def learn_from_command(self, command: Sequence[str]) -> None:
        for word, then in pairwise((*command, "")):
            name, is_joined, value = word.partition("=")
            if is_joined or name.startswith("-"):
                self._learn(name, value if is_joined else then)

    def learn_from_file(self, path: str) -> None:
        """One that the program reads: `.env`, a config file, or its own source."""
        if path in self._files or any(each in path for each in _LIBRARIES):
            return
        self._files.add(path)
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        text, is_code = _text_of(path), path.endswith(_CODE)
        for found in _SETTING.finditer(text):
            self._learn(found["name"], found["quoted"] or ("" if is_code else found["bare"]))
        for found in _IN_A_URL.finditer(text):
            self.add(found[2])
        if not is_code and len(words := text.split()) <= 2:  # as in /run/secrets/api_key
            for word in words:
                self._learn(os.path.basename(path), word)

    def hide_known(self, text: str) -> str:
        for secret in sorted((each for each in self.known if each in text), key=len, reverse=True):
            if secret.lower() not in self._harmless:
                text = text.replace(secret, HIDDEN)
        return text

    def hide(self, text: str) -> str:
        return "\n".join(self.hide_lines(text.split("\n")))

    def hide_lines(self, lines: Iterable[str]) -> Iterator[str]:
        """In their order, since the line before tells whether one is a traceback's code."""
        was_a_frame = is_code = False
        for line in lines:
            is_code = was_a_frame or (is_code and line.startswith(" "))
            was_a_frame = bool(_FRAME.match(line))
            line = _IN_A_URL.sub(
                rf"\1{HIDDEN}@", self._hide_labeled(self.hide_known(line), is_code)
            )
            yield _LIKE_A_KEY.sub(lambda found: HIDDEN if _is_random(found[0]) else found[0], line)

    def _learn(self, name: str, value: str) -> None:
        is_a_pointer = value.startswith(("/", "./", "~", "$")) and len(value.split("/")) > 2
        is_a_name = re.fullmatch(r"\$?\{?[A-Z_]+\}?", value) and _is_a_secrets_name(value)
        if _is_a_secrets_name(name) and not (is_a_pointer or is_a_name):
            self.add(value)

    def _hide_labeled(self, line: str, is_code: bool) -> str:
        for label in reversed(list(_LABEL.finditer(line))):
            found = _is_a_secrets_name(label["name"]) and _LABELED.match(line, label.end())
            if found and self._may_be_secret(label, found[2], bool(found[1]), is_code):
                line = line[: found.start(2)] + HIDDEN + line[found.end(2) :]
        return line

    def _may_be_secret(
        self, label: re.Match[str], value: str, is_quoted: bool, is_code: bool
    ) -> bool:
        word = value.rstrip(".!):")
        if word.lower() in self._harmless or value.startswith(HIDDEN):
            return False
        if label["is"] and not is_quoted:  # "the key is unknown", but "the password is hunter"
            return "pass" in label["name"].lower() or not word.isalpha()
        return is_quoted or not (is_code or _CALL_OR_INDEX.match(value))


@lru_cache(maxsize=4096)
def _is_a_secrets_name(name: str) -> bool:
    """`apiKey` and `DB_PASS` are. `signal`, `author` and `key_file` are not."""
    words = [each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    is_named = any(each in _WORDS or each.removesuffix("s").endswith(_ENDINGS) for each in words)
    return is_named and words[-1] not in _NOT_THE_SECRET


def _text_of(path: str) -> str:
    """Empty for a large file, or one that is not text."""
    try:
        with open(path, "rb") as file:
            content = file.read(_LARGEST_FILE_BYTES + 1)
    except OSError:
        return ""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if len(content) > _LARGEST_FILE_BYTES or (b"\0" in content and not is_wide):
        return ""
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def _is_unguessable(word: str) -> bool:
    return len(word) >= 16 or (any(map(str.isdigit, word)) and not word.isdecimal())


def _is_random(word: str) -> bool:
    """A long name has no digits, or has words with underscores between them."""
    return any(map(str.isdigit, word)) and any(map(str.isalpha, word)) and word.count("_") < 4
