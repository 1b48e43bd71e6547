"""The invariants. Each reads the wire and the exchange's truth, never the subject's insides.

`harm/` asks whether a run could cost a trader money or the account, and is written once for every
kind of subject. `contract/` asks whether the gateway keeps what its manual promises. How many
lookups it makes, how soon and in what order is neither: that is left to example tests.

Each module tells pytest not to rewrite its asserts, which would add a dump of the run to a message.
"""

from orderproof.models.invariants import contract, harm
from orderproof.models.invariants.registry import BUILT_IN, BuiltIn, Clause, Invariant, invariant

__all__ = ["BUILT_IN", "BuiltIn", "Clause", "Invariant", "contract", "harm", "invariant"]
