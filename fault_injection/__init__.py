"""A deterministic machine to run blocking code on: clock, scheduler, network, disk and kills.

Nothing here knows of orders.
"""

from orderproof.fault_injection.simulated.clock import VirtualClock
from orderproof.fault_injection.simulated.disk import Disk
from orderproof.fault_injection.simulated.interrupts import Boundary, Interrupt
from orderproof.fault_injection.simulated.locks import SimulatedLock
from orderproof.fault_injection.simulated.mount import Mount
from orderproof.fault_injection.simulated.network import Network, Route
from orderproof.fault_injection.simulated.scheduler import Caller, Life, Scheduler

__all__ = [
    "Boundary",
    "Caller",
    "Disk",
    "Interrupt",
    "Life",
    "Mount",
    "Network",
    "Route",
    "Scheduler",
    "SimulatedLock",
    "VirtualClock",
]
