"""Where the subject runs: in this process on the simulated machine, or in a child for real."""

from typing import TYPE_CHECKING

from orderproof.models.hosts.base import Host
from orderproof.models.hosts.simulated import SimulatedHost

if TYPE_CHECKING:
    from orderproof.models.world import World


def make_host(world: "World", *, real: bool) -> Host:
    if not real:
        return SimulatedHost(world)
    from orderproof.models.hosts.real import RealHost  # slow to import, and seldom needed

    return RealHost(world)
