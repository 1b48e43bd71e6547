"""The SQLite journal: what a restart knows. A write that returns survives a power cut."""

import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import apsw
import msgspec

from orderproof.gateway.values.account import Account
from orderproof.gateway.values.errors import ConfigurationError, JournalError
from orderproof.gateway.values.guard import guard_for
from orderproof.gateway.values.order import Order
from orderproof.gateway.values.resolution import Resolution

FILE_NAME = "journal.sqlite"
FORMAT_VERSION = 4
APPLICATION_ID = 0x4F505246  # "OPRF"
# A full check reads every page, so above this size damage is caught row by row, as each is read.
FULL_CHECK_PAGES = 4096

# What takes a journal from each format to the next. A new journal has format 0.
_MIGRATIONS = (
    f"""
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE orders (
        request_id TEXT PRIMARY KEY, client_order_id TEXT UNIQUE, unfinished INT, body BLOB, crc INT
    ) WITHOUT ROWID;
    CREATE INDEX unfinished_orders ON orders (unfinished) WHERE unfinished;
    CREATE TABLE account (id INTEGER PRIMARY KEY, body BLOB, crc INT);
    """,
    "CREATE TABLE resolutions (id TEXT PRIMARY KEY, body BLOB, crc INT) WITHOUT ROWID;",
    "",  # only the records have grown, but an earlier release would drop what it does not know
    "",  # the same
)
_PUT_ORDER = """
INSERT INTO orders VALUES (?, ?, ?, ?, ?) ON CONFLICT (request_id)
DO UPDATE SET unfinished = excluded.unfinished, body = excluded.body, crc = excluded.crc
"""
_PUT_RESOLUTION = "REPLACE INTO resolutions VALUES (?, ?, ?)"
_PUT_ACCOUNT = "REPLACE INTO account VALUES (1, ?, ?)"

_Row = TypeVar("_Row")


def is_unfinished(order: Order) -> bool:
    return (
        order.needs_reading
        or order.trades_due_at is not None
        or order.corrected_to is not None
        or order.has_excess_trades
        or (order.chain is not None and not order.chain.counted)
    )


class Journal:
    """Not thread-safe: the book's lock guards it."""

    def __init__(
        self,
        connect: Callable[[str], apsw.Connection],
        owner: Mapping[str, str],
        *,
        must_exist: bool = True,
        read_only: bool = False,
    ) -> None:
        try:
            self._db = connect(FILE_NAME)
        except (apsw.Error, OSError) as error:
            raise JournalError(f"cannot open {FILE_NAME}: {error}") from error
        try:
            if read_only:
                self._query("BEGIN")  # all that it reads is then of one moment
            self._version = self._verify(must_exist)
            self.account = self._load_account(owner) if self._version else Account(owner)
            if not read_only:
                self._make_ready()
        except BaseException:
            self.close()
            raise

    def write(
        self,
        orders: Collection[Order],
        account: Account,
        resolutions: Collection[Resolution] = (),
        *,
        schema: str = "",
    ) -> None:
        rows: list[tuple[str, tuple[Any, ...]]] = []
        for order in orders:
            by_client_id = None if order.is_adopted else order.client_order_id
            keys = (order.request_id, by_client_id, is_unfinished(order))
            rows.append((_PUT_ORDER, keys + _sealed(order)))
        for resolution in resolutions:
            rows.append((_PUT_RESOLUTION, (resolution.id, *_sealed(resolution))))
        if schema or account is not self.account:
            rows.append((_PUT_ACCOUNT, _sealed(account)))
        if schema or len(rows) > 1:  # the usual single row is a transaction by itself
            rows = [("BEGIN;" + schema, ()), *rows, ("COMMIT", ())]
        try:
            for sql, values in rows:
                self._db.execute(sql, values)
        except apsw.Error as error:
            raise JournalError(f"cannot write {FILE_NAME}: {error}") from error
        finally:
            if self._db.in_transaction:
                self._query("ROLLBACK")
        self.account = account

    def order(self, request_id: str) -> Order | None:
        orders = self._orders("request_id = ?", request_id)
        return orders[0] if orders else None

    def order_by_client_id(self, client_order_id: str) -> Order | None:
        return next(iter(self._orders("client_order_id = ?", client_order_id)), None)

    def unfinished_orders(self) -> list[Order]:
        return self._orders("unfinished")

    def all_orders(self) -> list[Order]:
        return self._orders("true")

    def resolution(self, resolution_id: str) -> Resolution | None:
        if self._version < 2:
            return None
        rows = self._query("SELECT body, crc FROM resolutions WHERE id = ?", (resolution_id,))
        return next((_unsealed(body, crc, Resolution) for body, crc in rows), None)

    def close(self) -> None:
        # Only the checkpoint can fail, and every commit is safe in the WAL without it.
        with suppress(apsw.Error):
            self._db.close(force=True)

    def _verify(self, must_exist: bool) -> int:
        """Returns its format."""
        [(application,), (version,), (pages,), (schema_changes,)] = self._query(
            "PRAGMA application_id; PRAGMA user_version; PRAGMA page_count; PRAGMA schema_version"
        )
        if not schema_changes and not application:
            if must_exist:
                raise JournalError(
                    f"{FILE_NAME} is missing or empty, but the folder shows earlier use; "
                    "restore the journal, or move the whole folder away to start afresh"
                )
            return 0
        if application != APPLICATION_ID:
            raise JournalError(f"{FILE_NAME} is some other program's database")
        if not 0 < version <= FORMAT_VERSION:
            raise JournalError(
                f"{FILE_NAME} has format {version}, and this release reads 1 to {FORMAT_VERSION}"
            )
        if pages <= FULL_CHECK_PAGES:
            [(verdict,), *_] = self._query("PRAGMA integrity_check(1)")
            if verdict != "ok":
                raise JournalError(f"{FILE_NAME} is damaged: {verdict}")
        return int(version)

    def _load_account(self, owner: Mapping[str, str]) -> Account:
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

    def _make_ready(self) -> None:
        # EXTRA also covers the switch to WAL, which commits by deleting a rollback journal.
        self._query("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA journal_mode = WAL")
        if self._version < FORMAT_VERSION:
            migrations = "".join(_MIGRATIONS[self._version :])
            schema = f"{migrations} PRAGMA user_version = {FORMAT_VERSION};"
            account = self._dated() if 0 < self._version < 3 else self.account
            moving = self._stops_in_a_move() if self._version == 3 else []
            for stop in moving:
                account = account.with_guard(guard_for(stop, None, None))
            self.write(moving, account, schema=schema)
            self._version = FORMAT_VERSION

    def _stops_in_a_move(self) -> list[Order]:
        """Format 3 marked a stop that was canceled to be placed anew. A guard now says that."""
        orders = self._orders("unfinished AND json_extract(CAST(body AS TEXT), '$.is_moving')")
        stops = (each for each in orders if each.stop_price and not each.replaced_by)
        return [
            msgspec.structs.replace(each, guard=each.group or each.request_id) for each in stops
        ]

    def _dated(self) -> Account:
        """Earlier formats did not record their age, which their last send tells."""
        [(sent_at,)] = self._query(
            "SELECT max(json_extract(CAST(body AS TEXT), '$.sent_at')) FROM orders"
        )
        if not sent_at:
            return self.account
        return msgspec.structs.replace(self.account, synced_at=sent_at, history_from=sent_at)

    def _orders(self, condition: str, *values: str) -> list[Order]:
        rows = self._query(f"SELECT body, crc FROM orders WHERE {condition}", values)
        return [_unsealed(body, crc, Order) for body, crc in rows]

    def _query(self, sql: str, values: tuple[str, ...] = ()) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise JournalError(f"cannot use {FILE_NAME}: {error}") from error


def _sealed(record: Order | Account | Resolution) -> tuple[bytes, int]:
    body = msgspec.json.encode(record)
    return body, zlib.crc32(body)


def _unsealed(body: object, crc: object, kind: type[_Row]) -> _Row:
    if not isinstance(body, bytes) or zlib.crc32(body) != crc:
        raise JournalError(f"{FILE_NAME} is damaged: a record fails its checksum")
    return msgspec.json.decode(body, type=kind)
