"""M01 to M24: requests, identity, admission and limits."""

from orderproof.mutants.catalog.defenses import SENDS_EVEN_IF_ACKNOWLEDGED
from orderproof.mutants.mutant import Edit, Mutant

ADMISSION = (
    Mutant(
        "M01",
        "named",
        "The float 0.5 passes as an amount because binary holds it exactly",
        Edit(
            "parse_total",
            "    elif isinstance(value, bool) or",
            "    elif isinstance(value, float) and Decimal(value) == Decimal(str(value)):\n"
            "        pass\n"
            "    elif isinstance(value, bool) or",
        ),
    ),
    Mutant(
        "M02",
        "rule",
        "A zero, negative or non-finite amount is accepted",
        Edit("parse_amount", "    if not amount:\n", "    if amount is None:\n"),
    ),
    Mutant(
        "M03",
        "rule",
        "An unknown field in a request is ignored",
        Edit("OrderRequest.from_mapping", "for key in data:", "for key in ():"),
    ),
    Mutant(
        "M04",
        "reversed",
        "Data that is not a mapping raises TypeError",
        Edit(
            "OrderRequest.from_mapping",
            'raise InvalidRequest("request", f"must',
            'raise TypeError(f"must',
        ),
    ),
    Mutant(
        "M05",
        "rule",
        "One amount written two ways counts as two requests",
        Edit("_as_asked", '"quantity": order.quantity,', '"quantity": str(order.quantity),'),
    ),
    Mutant(
        "M06",
        "rule",
        "The client order ID is generated, not derived",
        Edit(
            "Identity.client_order_id",
            "        digest = ",
            "        import uuid\n\n        digest = ",
        ),
        Edit(
            "Identity.client_order_id", "self.prefix + digest[", "self.prefix + uuid.uuid4().hex["
        ),
    ),
    Mutant(
        "M07",
        "rule",
        "A resend carries a new client order ID",
        Edit(
            "Sender._send_and_resend",
            "self.venue.place(order)",
            "self.venue.place(replace(order, client_order_id=order.client_order_id + '0' "
            "* (order.sends - 1)))",
        ),
    ),
    Mutant(
        "M08",
        "rule",
        "A repeated request is sent again",
        Edit(
            "Admission.admit",
            "            if self._is_repeat(order):\n                return None",
            "            if self._is_repeat(order):\n"
            "                return self.book.unfinished.get(order.request_id)",
        ),
        SENDS_EVEN_IF_ACKNOWLEDGED,
    ),
    Mutant(
        "M09",
        "rule",
        "The same request ID with other content replays the first",
        Edit(
            "Admission._is_repeat",
            "if is_known and not is_left_to_us and value != now[name]:",
            "if False:",
        ),
    ),
    Mutant(
        "M10",
        "rule",
        "A refusal is not stored, so its repeat is judged afresh",
        Edit(
            "Admission._is_repeat",
            "if stored is None:",
            "if stored is None or stored.state is State.BLOCKED:",
        ),
        note="Every refusal is a row of the journal here, so the nearest fault is to "
        "overlook that row.",
    ),
    Mutant(
        "M11",
        "rule",
        "The repeat check runs outside the lock",
        Edit(
            "Admission.admit",
            "            if self._is_repeat(order):\n                return None\n",
            "",
        ),
        Edit(
            "Admission.admit",
            "        with self.lock:\n",
            "        if self._is_repeat(order):\n"
            "            return None\n"
            "        with self.lock:\n",
        ),
    ),
    Mutant(
        "M12",
        "rule",
        "Admission ignores the kill switch",
        Edit("Admission._refusal", "if self.switch.is_on():", "if False:"),
    ),
    Mutant(
        "M13",
        "rule",
        "The gateway starts open",
        Edit("Book.__init__", "self.note_problems(NOT_YET_RECONCILED)", "self.note_problems(())"),
    ),
    Mutant(
        "M14",
        "rule",
        "An unknown order does not close the gateway",
        Edit(
            "Admission._refusal",
            "account.orphans or doubts",
            "account.orphans or any(self.book.unfinished[each].dispute for each in doubts)",
        ),
    ),
    Mutant(
        "M15",
        "reversed",
        "A send cut short by a local error does not close it",
        Edit("Sender.send", '                self._doubt(order, "interrupted")\n', ""),
    ),
    Mutant(
        "M16",
        "rule",
        "An unclean reconciliation opens it",
        Edit("Reconciler._reconcile", "note_problems(tuple(problems))", "note_problems(())"),
    ),
    Mutant(
        "M17",
        "rule",
        "The symbol list is not checked",
        Edit("Limits.breach", "if request.symbol not in self.symbols:", "if not self.symbols:"),
    ),
    Mutant(
        "M18",
        "rule",
        "The quantity limit is not checked",
        Edit("Limits.breach", "if request.quantity > self.max_quantity:", "if False:"),
    ),
    Mutant(
        "M19",
        "rule",
        "The notional limit is not checked",
        Edit("Limits.breach", "EXACT.multiply(request.quantity, price) >", "price >"),
    ),
    Mutant(
        "M20",
        "rule",
        "The position limit leaves out working orders",
        Edit("Limits.breach", "EXACT.add(position, working)", "position"),
    ),
    Mutant(
        "M21",
        "rule",
        "The position limit applies to buys only",
        Edit(
            "Limits.breach",
            "if exposure > self.max_position:",
            'if request.side == "buy" and exposure > self.max_position:',
        ),
    ),
    Mutant(
        "M22",
        "rule",
        "A reducing order is refused when over a lowered limit",
        Edit(
            "Limits.breach",
            "if exposure > self.max_position:",
            "if exposure.copy_abs() > self.max_position:",
        ),
    ),
    Mutant(
        "M23",
        "rule",
        "The limit check runs outside the lock",
        Edit(
            "Admission.admit",
            "        with self.lock:\n",
            "        working = self.book.exposure(order.symbol, order.side)\n"
            "        breach = self.limits.breach(order, self._positions(order), working, 0)\n"
            "        with self.lock:\n",
        ),
        Edit(
            "Admission.admit",
            "reason := self._refusal(order):",
            'reason := self._refusal(order) or (breach == "max_position" and breach):',
        ),
        Edit(
            "Admission._refusal",
            "self._positions(order), working,",
            "self._positions(order), working if leaving else 0,",
        ),
    ),
    Mutant(
        "M24",
        "reversed",
        "Missing limits fall back to defaults",
        Edit(
            "limits._limit",
            'raise ConfigurationError(f"{name}: is missing, and limits have no defaults")',
            "value = 1000",
        ),
    ),
)
