"""A deterministic machine to run blocking code on: clock, scheduler, network, disk and kills.

Nothing here knows of orders.
"""

from orderproof.fault_injection.clock import VirtualClock
from orderproof.fault_injection.disk import Disk, Mount
from orderproof.fault_injection.interrupts import Boundary, Interrupt
from orderproof.fault_injection.locks import SimulatedLock
from orderproof.fault_injection.network import Network, Route
from orderproof.fault_injection.scheduler import Caller, Life, Scheduler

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
