"""Where the plan starts from. In each scenario it tries every step that the subject offers.

None is about any one bug.
"""

from orderproof.models.engines.scenarios.orders import OF_ORDERS
from orderproof.models.engines.scenarios.positions import OF_POSITIONS
from orderproof.models.engines.scenarios.scenario import A, Depths, Scenario, Trouble

SCENARIOS = (*OF_ORDERS, *OF_POSITIONS)

__all__ = ["SCENARIOS", "A", "Depths", "Scenario", "Trouble"]
