"""The SQLite journal: what a restart knows. A write that returns survives a power cut."""

import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeVar

import apsw
import msgspec
from msgspec import Struct

from orderproof.gateway.errors import ConfigurationError, JournalError
from orderproof.gateway.order import Order, Orphan
from orderproof.gateway.ports import Files

FILE_NAME = "journal.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = 0x4F505246  # "OPRF"
# A full check reads every page, so above this size damage is caught row by row, as each is read.
FULL_CHECK_PAGES = 4096

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE orders (
    request_id TEXT PRIMARY KEY, client_order_id TEXT UNIQUE, unfinished INT, body BLOB, crc INT
) WITHOUT ROWID;
CREATE INDEX unfinished_orders ON orders (unfinished) WHERE unfinished;
CREATE TABLE account (id INTEGER PRIMARY KEY, body BLOB, crc INT);
"""
_PUT_ORDER = """
INSERT INTO orders VALUES (?, ?, ?, ?, ?) ON CONFLICT (request_id)
DO UPDATE SET unfinished = excluded.unfinished, body = excluded.body, crc = excluded.crc
"""
_PUT_ACCOUNT = "REPLACE INTO account VALUES (1, ?, ?)"

_Row = TypeVar("_Row")


class Account(Struct, frozen=True):
    """All that is journaled apart from the orders."""

    owner: Mapping[str, str]  # venue, namespace and prefix
    openings: int = 0
    positions: Mapping[str, Decimal] = {}
    orphans: Mapping[str, Orphan] = {}  # by client order ID
    has_adopted: bool = False
    admitted_at: tuple[float, ...] = ()  # wall clock, within the last minute, if that is limited
    cooldown_until: float = 0.0  # wall clock
    cooldown_seconds: float = 0.0


def is_unfinished(order: Order) -> bool:
    return order.needs_reading or order.trades_due_at is not None


class Journal:
    """Not thread-safe: the book's lock guards it."""

    def __init__(self, files: Files, owner: Mapping[str, str], *, must_exist: bool) -> None:
        try:
            self._db = files.connect(FILE_NAME)
        except (apsw.Error, OSError) as error:
            raise JournalError(f"cannot open {FILE_NAME}: {error}") from error
        try:
            self.account = self._load(owner, must_exist)
        except BaseException:
            self.close()
            raise

    def write(self, orders: Collection[Order], account: Account, *, schema: str = "") -> None:
        try:
            self._db.execute("BEGIN;" + schema)
            for order in orders:
                keys = (order.request_id, order.client_order_id, is_unfinished(order))
                self._db.execute(_PUT_ORDER, keys + _sealed(order))
            if schema or account is not self.account:
                self._db.execute(_PUT_ACCOUNT, _sealed(account))
            self._db.execute("COMMIT")
        except apsw.Error as error:
            raise JournalError(f"cannot write {FILE_NAME}: {error}") from error
        finally:
            if self._db.in_transaction:
                self._query("ROLLBACK")
        self.account = account

    def order(self, request_id: str) -> Order | None:
        return next(iter(self._orders("request_id = ?", request_id)), None)

    def order_by_client_id(self, client_order_id: str) -> Order | None:
        return next(iter(self._orders("client_order_id = ?", client_order_id)), None)

    def unfinished_orders(self) -> list[Order]:
        return self._orders("unfinished")

    def close(self) -> None:
        # Only the checkpoint can fail, and every commit is safe in the WAL without it.
        with suppress(apsw.Error):
            self._db.close(force=True)

    def _load(self, owner: Mapping[str, str], must_exist: bool) -> Account:
        [(application,), (version,), (pages,), (schema_changes,)] = self._query(
            "PRAGMA application_id; PRAGMA user_version; PRAGMA page_count; PRAGMA schema_version"
        )
        if schema_changes or application:
            self._verify(application, version, pages)
        elif must_exist:
            raise JournalError(
                f"{FILE_NAME} is missing or empty, but the folder's log shows earlier use; "
                "restore the journal, or move the whole folder away to start afresh"
            )
        # EXTRA also covers the switch to WAL, which commits by deleting a rollback journal.
        self._query("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA journal_mode = WAL")
        if not application:
            self.write((), Account(owner), schema=_SCHEMA)
        rows = self._query("SELECT body, crc FROM account WHERE id = 1")
        if not rows:
            raise JournalError(f"{FILE_NAME} is damaged: its account record is gone")
        [(body, crc)] = rows
        account = _unsealed(body, crc, Account)
        for key, value in owner.items():
            if account.owner[key] != value:
                raise ConfigurationError(
                    f"{key}: this journal was written under {account.owner[key]!r}, not {value!r}"
                )
        return account

    def _verify(self, application: int, version: int, pages: int) -> None:
        if application != APPLICATION_ID:
            raise JournalError(f"{FILE_NAME} is some other program's database")
        if version != FORMAT_VERSION:
            raise JournalError(
                f"{FILE_NAME} has format {version}, and this release reads {FORMAT_VERSION}"
            )
        if pages <= FULL_CHECK_PAGES:
            [(verdict,), *_] = self._query("PRAGMA integrity_check(1)")
            if verdict != "ok":
                raise JournalError(f"{FILE_NAME} is damaged: {verdict}")

    def _orders(self, condition: str, *values: str) -> list[Order]:
        rows = self._query(f"SELECT body, crc FROM orders WHERE {condition}", values)
        return [_unsealed(body, crc, Order) for body, crc in rows]

    def _query(self, sql: str, values: tuple[str, ...] = ()) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise JournalError(f"cannot use {FILE_NAME}: {error}") from error


def _sealed(record: Order | Account) -> tuple[bytes, int]:
    body = msgspec.json.encode(record)
    return body, zlib.crc32(body)


def _unsealed(body: object, crc: object, kind: type[_Row]) -> _Row:
    if not isinstance(body, bytes) or zlib.crc32(body) != crc:
        raise JournalError(f"{FILE_NAME} is damaged: a record fails its checksum")
    return msgspec.json.decode(body, type=kind)
