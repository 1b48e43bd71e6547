"""What can befall a gateway's state folder: it is lost, restored, or used with another account."""

from orderproof.models.faults import MAX_DELAY_SECONDS, MAX_LAG_SECONDS
from orderproof.models.history import FolderLost, Interrupted, RequestRecord, WentOutOfReach
from orderproof.models.steps import DAY_SECONDS
from orderproof.models.subjects.gateway.process import GatewayProcess

_OTHER_ACCOUNT = "350000002"
_RECALL_SECONDS = 6 * DAY_SECONDS  # the manual's week of history, less a margin

Backup = dict[str, bytes]  # its files


def back_up(process: GatewayProcess) -> Backup | None:
    """One that holds a halt or a command would carry it out anew, as its owner meant it to."""
    seen = process.status() if process.life and not process.running else None
    has_commands = any(name.startswith("command-") for name in process.host.names())
    if seen is None or has_commands or seen.flattening or process.host.has_switch_file():
        return None
    process.faults["backup"] += 1
    process.end_life()
    return process.host.files()


def lose(process: GatewayProcess, backup: Backup | None) -> None:
    """The folder is gone, and the backup, if there is one, takes its place."""
    stage, clock = process.stage, process.clock
    if stage.is_elsewhere:  # a new journal would rightly take that account for its own
        return
    process.faults["restored_backup" if backup else "lost_journal"] += 1
    process.end_life()
    if not stage.venue.refuses_repeats_for_ever:
        # Or a placement that no read shows yet could be doubled by a faithful repeat.
        process.pass_time(clock.now + MAX_DELAY_SECONDS + MAX_LAG_SECONDS + 1)
    process.host.wipe()
    for name, data in (backup or {}).items():
        process.host.put_file(name, data)
    stage.is_unsettled = True
    stage.emit(FolderLost(clock.now))
    for record in process.ledger.records.values():
        process.believe(record, None, None)
        process.forgotten.add(record)
        record.terms = record.terms if record.orders else None
    if not all(can_recall(process, each) for each in process.forgotten if each.orders):
        stage.emit(WentOutOfReach(clock.now))
    whole_seconds = min(_RECALL_SECONDS, stage.dialect.remembers_unfilled_seconds)  # its history
    clock.call_at(whole_seconds, lambda: stage.emit(WentOutOfReach(clock.now)))


def can_recall(process: GatewayProcess, record: RequestRecord) -> bool:
    """Whether the venue's history still shows it under its client ID."""
    is_renamed = any(order.renamed_to or order.misreported for order in record.orders)
    is_renamed |= process.stage.venue.names_legs and record.group not in (None, record)
    is_old = record in process.ledger.beyond_recall or process.clock.now > _RECALL_SECONDS
    return not (is_renamed or is_old)


def swap_account(process: GatewayProcess) -> None:
    """To another account, once the journal surely knows its own; or else back."""
    stage = process.stage
    if stage.is_elsewhere:
        process.end_life()
        stage.dialect.account_id, stage.is_elsewhere = type(stage.dialect).account_id, False
    elif process.life and not process.running and _is_open(process):
        process.faults["other_account"] += 1
        process.end_life()
        stage.dialect.account_id, stage.is_elsewhere = _OTHER_ACCOUNT, True


def _is_open(process: GatewayProcess) -> bool:
    failed = (
        e for e in process.stage.history if type(e) is Interrupted and e.interrupt.effect == "fail"
    )
    return not any(failed) and bool((seen := process.status()) and seen.open)
