"""What a bot meets: what a healthy venue and a real network can do, unless it asks for more."""

from orderproof.models import steps
from orderproof.models.bots.adapter import Adapter, has
from orderproof.models.domains import Focus, weigh
from orderproof.models.faults import KINDS

LONGEST_WAIT_SECONDS = 300
# A bot's runs are slow, so the faults that cost most money come up more often than the others.
_USUAL_SUSPECTS = (
    "lost_reply",
    "acted_504",
    "fills_unheard",
    "fills_then_504",
    "timeout",
    "queued",
)
_STALE_READS = ("stale", "lagging")


def bot_focus(adapter: type[Adapter]) -> Focus:
    weights = weigh(submit=4, fill=2, end=1, wait=1, restart=1, kill=1, foreign=1)
    weights |= weigh(poll=3) if has(adapter, "poll") else {}
    weights |= weigh(cancel=2) if has(adapter, "cancel") else {}
    weights |= weigh(repeat=2) if "idempotent-submit" in adapter.promises else {}
    # A connection is refused before anyone knows what call it is for, so only outages do that.
    faults = [name for name, kind in KINDS.items() if kind.within_bounds]
    faults = [name for name in faults if name not in ("ok", "unreachable")]
    late = ("late", "late_filled") * 3 if adapter.late_arrivals else ()
    # Binance refuses every call from a wrong clock, which is no fault that passes.
    clock_errors = (0,) if adapter.venue == "binance" else (0, 0, 90, -90)
    return Focus(
        "bot",
        weights,
        (*faults, *_USUAL_SUSPECTS * 3, *_STALE_READS * 5, *late),
        ("kill",),
        interrupt_rates=(0.1, 0.3),
        lengths=(1, 2, 3, 4, 6, 8),
        config={"page_size": (100, 100, 2), "venue_clock_seconds": clock_errors},
        fields={
            steps.Submit: {"side": ("buy", "sell")},
            steps.Repeat: {"change": ("nothing", "nothing", "spelling", "quantity")},
            steps.Fill: {"quantity": ("1", "1000000000")},
            steps.End: {"status": ("canceled", "expired", "rejected")},
            steps.Wait: {"seconds": (30, 1, 15, 120)},
            steps.Foreign: {"count": (1, 1, 3, 60)},
        },
        boundaries=("reply", "reply", "send", "sleep"),
        fault_kinds_on=(1, 1, 2, 3, 5),
        openers=(*_USUAL_SUSPECTS, *(name for name in faults if "place" in KINDS[name].meets)),
        longest_wait_seconds=LONGEST_WAIT_SECONDS,
    )
