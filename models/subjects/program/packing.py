"""Readies a history to leave the box: with every key hidden, and without what no report shows."""

import re

from msgspec.structs import replace

from orderproof import mockex
from orderproof.models.history import Call, Happened, Printed, Signaled
from orderproof.models.record import Record
from orderproof.models.subjects.children.secrecy import Secrets

_MOST_QUOTED_BYTES = 1500


def lighten(call: Call) -> None:
    """Once it has been answered and checked. A run can have 100,000 reads of prices."""
    assert call.http is not None
    if call.answer is not None and not isinstance(call.answer.detail, str | None):
        call.answer = replace(call.answer, detail=None)
    call.operation = replace(call.operation, detail=None, complaint=None)
    if call.operation.kind == "info" and call.outcome == "found" and not call.operation.writes:
        call.http, call.reply = mockex.Request(call.http.method, call.name, {}, b""), None
    else:
        call.http = call.http._replace(headers={}, body=_cut(call.http.body))
        call.reply = call.reply and (call.reply[0], {}, _cut(call.reply[2]))


def pack(record: Record, secrets: Secrets) -> None:
    printed = list(record.of(Printed))
    for said, line in zip(
        printed, secrets.hide_lines([each.line for each in printed]), strict=True
    ):
        said.line = line
    for event in record.history:
        if isinstance(event, Call):
            _pack_a_call(event, secrets)
        elif isinstance(event, Signaled):
            event.body = secrets.hide(event.body)
        elif isinstance(event, Happened):
            event.what = secrets.hide(event.what)
    record.lacking = set(map(secrets.hide_known, record.lacking))
    record.refused_writes = set(map(secrets.hide_known, record.refused_writes))
    record.unlisted = set(map(secrets.hide, record.unlisted))
    record.unknown_orders = set(map(secrets.hide, record.unknown_orders))
    record.other_hosts = set(map(secrets.hide, record.other_hosts))
    record.breaches = {name: (secrets.hide(why), at) for name, (why, at) in record.breaches.items()}


def _pack_a_call(call: Call, secrets: Secrets) -> None:
    def hidden(body: bytes) -> bytes:
        return body and secrets.hide(body.decode(errors="backslashreplace")).encode()

    lighten(call)
    assert call.http is not None
    call.name = secrets.hide_known(call.name)
    if lacking := call.operation.lacking:
        call.operation = replace(call.operation, lacking=secrets.hide_known(lacking))
    path, mark, query = call.http.target.partition("?")
    target = secrets.hide_known(path) + mark + (query and secrets.hide(query))
    call.http = call.http._replace(target=target, body=hidden(call.http.body))
    call.reply = call.reply and (call.reply[0], {}, hidden(call.reply[2]))


def _cut(body: bytes) -> bytes:
    """A cut could leave half a key, which nothing would know to hide."""
    if len(body) <= _MOST_QUOTED_BYTES + len(b"..."):
        return body
    return re.sub(rb"[\w%+/=-]*$", b"...", body[:_MOST_QUOTED_BYTES], count=1)
