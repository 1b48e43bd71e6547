"""What must survive the search that kills the mutants."""

from orderproof.mutants.mutant import Edit, Mutant

CONTROLS = (
    Mutant("unmutated", "control", "The gateway as it is"),
    Mutant(
        "other-backoffs",
        "control",
        "Backoffs start longer, and a cancel that the venue holds is repeated sooner",
        Edit("FIRST_BACKOFF_SECONDS", "= 0.5", "= 1.25"),
        Edit("FIRST_REPEAT_SECONDS", "= 4", "= 1.5"),
        Edit("LONGEST_REPEAT_SECONDS", "= 30", "= 20"),
    ),
    Mutant(
        "other-lookups",
        "control",
        "After an unclear send, six lookups that begin a second later",
        Edit("LOOKUP_DELAYS_SECONDS", "(0, 1, 2, 4, 8)", "(1, 1, 3, 3, 3, 6)"),
    ),
    Mutant(
        "newest-first",
        "control",
        "Polls read orphans first, and read and cancel the newest order first",
        Edit(
            "Reconciler._to_read",
            "[*orders, *self.book.account.orphans.values()]",
            "[*self.book.account.orphans.values(), *reversed(orders)]",
        ),
        Edit("Reconciler._pursue", "pursue(wanted, ", "pursue(wanted[::-1], "),
    ),
    Mutant(
        "small-pages",
        "control",
        "Smaller pages on Alpaca and FYERS, and fewer searches for trades in a poll",
        Edit("Alpaca.__init__", "._page_size = page_size", "._page_size = min(page_size, 3)"),
        Edit("_MAX_FILLS_PER_PAGE", "= 100", "= 4"),
        Edit("fyers._ROWS_PER_PAGE", "= 100", "= 20"),
        Edit("MOST_SEARCHES", "= 50", "= 25"),
    ),
    Mutant(
        "extra-listing",
        "control",
        "A reconciliation lists the working orders once more, before the listing that counts",
        Edit(
            "Reconciler._read_everything",
            "        unread, listed = ",
            "        self.reader.list_working(give_up_at)\n        unread, listed = ",
        ),
    ),
    Mutant(
        "always-list",
        "control",
        "A poll lists everything even for one working order, and looks up only the rest",
        Edit(
            "cheapest_listings",
            "if len(working) < 2:\n        return []",
            "if working:\n        return None",
        ),
    ),
    Mutant(
        "never-list",
        "control",
        "A poll looks up each order where a listing would be cheaper",
        Edit("Reconciler._read", "else cheapest_listings(self.venue, working)", "else []"),
    ),
    Mutant(
        "three-misses",
        "control",
        "Absence takes three misses",
        Edit("MISSES_NEEDED", "= 2", "= 3"),
    ),
    Mutant(
        "longer-waits",
        "control",
        "Every wait lasts two seconds longer than the venue asked",
        Edit("Client._heed", "hold_placements(seconds)", "hold_placements(seconds + 2)"),
        Edit("Client._heed", "extend(seconds)", "extend(seconds + 2)"),
    ),
    Mutant(
        "faster-rests",
        "control",
        "Absent and disputed orders are read every 11 s",
        Edit("SLOW_POLL_SECONDS", "= 30", "= 11"),
    ),
    Mutant(
        "slower-rests",
        "control",
        "Absent and disputed orders are read every 40 s, and bursts of calls are smaller",
        Edit("SLOW_POLL_SECONDS", "= 30", "= 40"),
        Edit("_BURST_SHARE", "= 0.25", "= 0.15"),
    ),
    Mutant(
        "often-reconciled",
        "control",
        "The runner reconciles every 70 s, and the instruments' rules last a minute",
        Edit("ROUTINE_SECONDS", "= 300", "= 70"),
        Edit("RULES_SECONDS", "= 3600", "= 60"),
    ),
    Mutant(
        "extra-writes",
        "control",
        "One more commit before each admission, and a log line for each call to cancel",
        Edit(
            "Admission._begin",
            "        account = self.book.account\n",
            "        self.book.commit([], replace(self.book.account))\n"
            "        account = self.book.account\n",
        ),
        Edit(
            "Canceler.cancel_now",
            "        live = self.wish(orders)\n",
            "        live = self.wish(orders)\n"
            '        self.log.write("cancel_asked", orders=len(live))\n',
        ),
    ),
    Mutant(
        "pause-before-send",
        "control",
        "Each send waits 0.3 s before its last checks",
        Edit(
            "Sender._send_and_resend",
            "            request = self._linked(",
            "            self.clock.sleep(0.3)\n            request = self._linked(",
        ),
    ),
    Mutant(
        "trades-read-again",
        "control",
        "Trades are read again though they already cover the total",
        Edit(
            "with_total", "        return grown  # the trades were read first\n", "        pass\n"
        ),
    ),
    Mutant(
        "disputes-read-at-each-poll",
        "control",
        "A disputed order is read at every poll",
        Edit("Watch.rests", "if self.disputed_since is None:", "if True:"),
    ),
    Mutant(
        "endless-search",
        "control",
        "A missing order is looked for without end",
        Edit("Watch.rests", 'is_gone and order.dispute == "missing"', "False"),
    ),
    Mutant(
        "stand-ins-sought-at-each-poll",
        "control",
        "The trades behind a stand-in are sought at every poll",
        Edit("TradeFinder._is_due", "return awaits_trades(order) or", "return True or"),
    ),
    Mutant(
        "reconciles-in-doubt",
        "control",
        "The runner reconciles in doubt, in place of polling",
        Edit("Runner._is_due", "is_in_doubt or ", ""),
    ),
)
