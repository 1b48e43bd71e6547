"""Where the subject runs: in this process on the simulated machine, or in a child for real."""

from typing import TYPE_CHECKING

from orderproof.models.hosts.base import GatewayHost
from orderproof.models.hosts.simulated import SimulatedHost

if TYPE_CHECKING:
    from orderproof.models.gateway_process import GatewayProcess
    from orderproof.models.world import World


def make_host(world: "World", process: "GatewayProcess", *, real: bool) -> GatewayHost:
    if not real:
        return SimulatedHost(world, process)
    from orderproof.models.hosts.real import RealHost  # slow to import, and seldom needed

    return RealHost(world, process)
