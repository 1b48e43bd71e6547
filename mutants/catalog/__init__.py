"""The mutants.

Fincode's order gateway reference reports 65 injected faults and does not list them, so M01 to M65
are a reconstruction: the four faults that its text names, the fixes in its review reversed, and a
break of each rule that it documents.
"""

from orderproof.mutants.catalog.account import ACCOUNT
from orderproof.mutants.catalog.admission import ADMISSION
from orderproof.mutants.catalog.beyond import BEYOND
from orderproof.mutants.catalog.blind import BLIND
from orderproof.mutants.catalog.controls import CONTROLS
from orderproof.mutants.catalog.operations import OPERATIONS
from orderproof.mutants.catalog.sending import SENDING
from orderproof.mutants.catalog.stops import STOPS
from orderproof.mutants.catalog.tracking import TRACKING
from orderproof.mutants.catalog.trading import TRADING
from orderproof.mutants.catalog.unseen import UNSEEN
from orderproof.mutants.catalog.venues import VENUES

_ALL = (
    *ADMISSION,
    *SENDING,
    *TRACKING,
    *BEYOND,
    *VENUES,
    *OPERATIONS,
    *UNSEEN,
    *BLIND,
    *ACCOUNT,
    *TRADING,
    *STOPS,
)
CATALOG = {mutant.id: mutant for mutant in sorted(_ALL, key=lambda mutant: mutant.id)}

__all__ = ["CATALOG", "CONTROLS"]
