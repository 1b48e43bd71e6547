"""Opens the journal, unless the log shows that part of it is lost."""

from collections.abc import Mapping

from orderproof.gateway.ports import Files
from orderproof.gateway.store.journal import Journal
from orderproof.gateway.store.log import FILE_NAME as LOG_FILE
from orderproof.gateway.store.log import last_logged_order
from orderproof.gateway.values.errors import JournalError


def open_journal(files: Files, owner: Mapping[str, str]) -> Journal:
    """The log is the witness that a journal was here, and of how far it had come."""
    try:
        used_before = files.exists(LOG_FILE)
        logged = last_logged_order(files) if used_before else None
    except OSError as error:
        raise JournalError(f"cannot read {LOG_FILE}: {error}") from error
    journal = Journal(files.connect, owner, must_exist=used_before or not owner)
    try:
        kept = logged and journal.order(logged.request_id)
        # A kill can come between the commit that lowers a total and its line in the log.
        if logged and not (kept and (kept.filled >= logged.filled or kept.total_confirmed)):
            raise JournalError(
                f"the journal has lost its end: {LOG_FILE} knows more of request "
                f"{logged.request_id!r}. Restore it whole, with its -wal file; or, to go on with "
                f"what it has, move {LOG_FILE} away"
            )
    except BaseException:
        journal.close()
        raise
    return journal
