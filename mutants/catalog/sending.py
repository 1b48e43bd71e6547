"""M25 to M47: the journal, the log and sending."""

from orderproof.mutants.catalog.defenses import SENDS_EVEN_IF_ACKNOWLEDGED
from orderproof.mutants.mutant import Edit, Mutant

SENDING = (
    Mutant(
        "M25",
        "rule",
        "The order is sent before it is journaled",
        Edit(
            "Admission._begin",
            "        self.book.commit([*also, order], account)\n",
            "        self.book.account = account\n"
            "        for each in (*also, order):\n"
            "            self.book._unsaved[each.request_id] = each\n"
            "            self.book._hold(each)\n",
        ),
    ),
    Mutant(
        "M26",
        "named",
        "The journal update before a send is never committed",
        Edit("Sender._send_and_resend", "self.book.commit([order])", "self.book.learn(order)"),
        note="The first send is committed with the admission, so this is the update "
        "before a resend.",
    ),
    Mutant(
        "M27",
        "rule",
        "A failed journal write does not stop the send",
        Edit(
            "Book.commit",
            "        self._write(changed, account or self.account)\n",
            "        self._unsaved, self.account = changed, account or self.account\n"
            "        for order in orders:\n"
            "            self._hold(order)\n"
            "        self.try_save()\n",
        ),
    ),
    Mutant(
        "M28",
        "reversed",
        "The journal's sync setting does not survive a power cut",
        Edit("Journal._make_ready", "synchronous = EXTRA", "synchronous = NORMAL"),
    ),
    Mutant(
        "M29",
        "reversed",
        "Amounts are rounded to 28 digits on the way to the journal",
        Edit(
            "Journal.write",
            "keys + _sealed(order)",
            "keys + _sealed(msgspec.structs.replace(order, filled=+order.filled))",
        ),
    ),
    Mutant(
        "M30",
        "reversed",
        "After a failed log write the order stays in flight, so reconciliation skips it",
        Edit(
            "Sender.send",
            "                self._stop_sending(order)\n            raise\n",
            "            raise\n",
        ),
    ),
    Mutant(
        "M31",
        "rule",
        "Log lines are buffered and lost in a kill",
        Edit(
            "Log.__init__",
            "        self._seq = 0 ",
            '        self._buffer = b""\n        self._seq = 0 ',
        ),
        Edit(
            "Log.write",
            "                self._files.append(FILE_NAME, start + "
            'msgspec.json.encode(record) + b"\\n")\n',
            '                self._buffer += start + msgspec.json.encode(record) + b"\\n"\n'
            "                if len(self._buffer) > 8192:\n"
            "                    self._files.append(FILE_NAME, self._buffer)\n"
            '                    self._buffer = b""\n',
        ),
    ),
    Mutant(
        "M32",
        "rule",
        "A 5xx counts as a rejection",
        Edit(
            "Client.call_now",
            "        self._heed(reply)\n",
            "        self._heed(reply)\n"
            "        if reply.status >= 500:\n"
            "            return Answer(Outcome.REFUSED)\n",
        ),
    ),
    Mutant(
        "M33",
        "rule",
        "A timeout or lost reply counts as never sent",
        Edit(
            "Client.call_now",
            'Outcome.UNCLEAR, detail="no_reply"',
            'Outcome.NOT_CONNECTED, detail="no_reply"',
        ),
    ),
    Mutant(
        "M34",
        "rule",
        "An unreadable 200 counts as success",
        Edit(
            "Sender._record",
            "        elif answer.outcome in (Outcome.UNCLEAR,",
            '        elif answer.detail == "unreadable_200" and not order.acknowledged:\n'
            "            self.book.learn(replace(order, state=State.OPEN, acknowledged=True))\n"
            "        elif answer.outcome in (Outcome.UNCLEAR,",
        ),
    ),
    Mutant(
        "M35",
        "reversed",
        "A reply nested too deep raises out of the client",
        Edit("UNREADABLE", "ArithmeticError, RecursionError)", "ArithmeticError)"),
    ),
    Mutant(
        "M36",
        "rule",
        "An unclear send is repeated without a lookup",
        Edit(
            "Sender._prepare_resend",
            "return self._search(order, may_resend, deadline)",
            "return may_resend or self._search(order, may_resend, deadline)",
        ),
    ),
    Mutant(
        "M37",
        "rule",
        "One miss is believed",
        Edit("MISSES_NEEDED", "MISSES_NEEDED = 2", "MISSES_NEEDED = 1"),
    ),
    Mutant(
        "M38",
        "rule",
        "A failed read counts as a miss",
        Edit(
            "Reader._follow",
            "if answer.outcome is Outcome.MISSING:",
            "if answer.outcome is not Outcome.FOUND:",
        ),
    ),
    Mutant(
        "M39",
        "rule",
        "A duplicate-ID answer leads to another send",
        Edit(
            "Sender._prepare_resend",
            "outcome is Outcome.UNCLEAR and refuses",
            "outcome in (Outcome.UNCLEAR, Outcome.DUPLICATE) and refuses",
        ),
        SENDS_EVEN_IF_ACKNOWLEDGED,
    ),
    Mutant(
        "M40",
        "rule",
        "A definite refusal is retried",
        Edit(
            "Sender._prepare_resend",
            "Outcome.NOT_CONNECTED, Outcome.EXPIRED)",
            "Outcome.NOT_CONNECTED, Outcome.EXPIRED, Outcome.REFUSED)",
        ),
        Edit(
            "Sender._record",
            "is Outcome.REFUSED and order.state",
            "is Outcome.REFUSED and order.sends == self.policy.max_sends and order.state",
        ),
    ),
    Mutant(
        "M41",
        "reversed",
        "A refusal after an unclear send is taken as REJECTED",
        Edit(
            "Sender._record",
            "Outcome.REFUSED and order.state is State.SUBMITTING",
            "Outcome.REFUSED and not order.acknowledged",
        ),
    ),
    Mutant(
        "M42",
        "rule",
        "The attempt limit allows one send too many",
        Edit(
            "Sender._prepare_resend",
            "order.sends < self.policy.max_sends",
            "order.sends <= self.policy.max_sends",
        ),
    ),
    Mutant(
        "M43",
        "rule",
        "Giving up after an unclear send ends NOT_PLACED without a read",
        Edit(
            "Sender._prepare_resend",
            "        refuses_repeats = self",
            "        if outcome is Outcome.UNCLEAR and not sends_left and not "
            "self.book.current(order).acknowledged:\n"
            "            with self.lock:\n"
            "                self._never_acted(self.book.current(order), "
            'State.NOT_PLACED, "gave_up")\n'
            "            return False\n"
            "        refuses_repeats = self",
        ),
    ),
    Mutant(
        "M44",
        "named",
        "Retry-After is ignored",
        Edit("Client._heed", "self._venue.wait_seconds(reply, self.venue_time())", "None"),
    ),
    Mutant(
        "M45",
        "rule",
        "Retry-After as a date is ignored",
        Edit(
            "retry_after_seconds",
            "return seconds_until(http_timestamp(text), headers, venue_now)",
            "return None",
        ),
    ),
    Mutant(
        "M46",
        "rule",
        "Retry-After on a 503 is ignored",
        Edit("HINT_STATUSES", "(*RATE_LIMIT_STATUSES, 503)", "RATE_LIMIT_STATUSES"),
    ),
    Mutant(
        "M47",
        "rule",
        "The send deadline is ignored",
        Edit(
            "place_request",
            "parts.sender.send(order, deadline)",
            'parts.sender.send(order, float("inf"))',
        ),
    ),
)
