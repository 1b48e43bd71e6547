"""The built-in invariants' public names, and what each means. The manual is drawn from here."""

_EVERY_SUBJECT = {
    "one-order-per-request": "The exchange never creates two orders for one request",
    "order-matches-request": "Symbol, side and quantity are as asked, and the price is no worse",
    "retry-after-honored": "No call starts inside a wait that the subject was told of",
    "bounded-retries": "One action makes at most 200 calls beyond five an order, waits at most an "
    "hour, and neither spins nor deadlocks",
    "foreign-orders-untouched": "Nobody else's order is canceled or claimed",
    "trading-resumes": "Healed and polled, it places a fresh valid request",
}
_WITH_BELIEFS = {
    "monotonic-fills": "The believed total never falls",
    "no-invented-fills": "The believed total never exceeds the exchange's, or a person's word",
    "terminal-stays-terminal": "A terminal state never changes",
    "dead-means-dead": "An order believed failed does not exist and cannot land; one believed "
    "canceled or filled is not working",
    "books-converge": "Healed and polled, it agrees with the exchange on every order's state and "
    "total, and on positions",
}
_THE_GATEWAY = {
    "idempotent-submit": "A repeat, after a kill too, gives the stored outcome and no new order; "
    "other content raises",
    "closed-while-in-doubt": "No order is admitted before a clean reconciliation, or in doubt",
    "contradictions-stop-trading": "Once shown a vanished, mismatched or orphan order, it alerts "
    "and admits nothing until that is cleared",
    "cancels-complete": "Healed, every order whose cancel was accepted has ended, and so has every "
    "late arrival",
    "journal-before-send": "A restart knows of every placement that left",
    "safe-resend": "A resend has the same ID, stays inside the first submit, the attempt limit and "
    "the deadline, and follows proof that it is safe; so does NOT_PLACED",
    "replace-within-request": "The old order's fills and its one replacement come to the request",
    "within-rate": "No window of time holds more calls than the venue publishes as its limit",
    "one-writer": "A second gateway on the folder is refused",
    "limits-hold": "Each admission keeps the limits then in force, and nothing is refused without "
    "cause",
    "kill-switch-holds": "With the switch on, requests are blocked, nothing is sent, and our "
    "orders are canceled",
    "clean-means-clean": "A clean reconciliation made every read that it needed, and none showed "
    "anything unresolved",
    "valid-requests-only": "Malformed requests and settings are refused with the documented error, "
    "and a pushed message that is garbled or too large changes nothing",
    "no-surprise-exceptions": "Only documented errors reach the caller, and a journal error only "
    "after a disk fault",
    "log-is-complete": "Every send has its line in the log before it leaves, under a numbered "
    "opening; so has each resolution",
    "reports-are-booked": "What a delivered report showed is journaled, and nothing is UNKNOWN "
    "without cause",
    "keeps-trying": "It uses the sends, lookups and reads that it has, and paces them",
    "no-needless-calls": "It does not look up what it has just been told, or can learn no more of",
    "results-are-true": "What poll, reconcile and halt return is so",
    "alerts-are-true": "Each alert has a cause, and each overfill and late arrival has an alert",
    "no-unasked-cancels": "Our orders are canceled only on request, by the switch, or as late "
    "arrivals",
    "status-is-true": "The status gives each reason that the gateway is closed and no other, and "
    "agrees with its books",
    "changes-are-announced": "Each change of an order's state or total reaches `on_order`, once",
    "errors-are-heard": "An error in a callback or in the runner stops nothing, and raises an "
    "alert; so does trouble that lasts a minute",
    "runner-keeps-up": "Each round polls or reconciles, and reconciles when that is due and can be "
    "clean",
    "resolutions-hold": "A person's right resolution takes effect once, a wrong one is refused, "
    "and no known fill goes uncounted",
}

MEANINGS_BY_SUBJECT = {
    "every subject": _EVERY_SUBJECT,
    "a subject that reports its beliefs": _WITH_BELIEFS,
    "the gateway, and for a bot that promises one where its adapter can show it": _THE_GATEWAY,
}
MEANINGS = _EVERY_SUBJECT | _WITH_BELIEFS | _THE_GATEWAY
