"""The few runs that every search begins with. Until they have run, a pass would mean nothing."""

from orderproof.models import faults, steps
from orderproof.models.config import Config
from orderproof.models.engines.running import Run
from orderproof.models.focus import Focus

# An order's fate is made unclear in three ways, each once with the order made and once without.
_OPENINGS: tuple[tuple[steps.Step, ...], ...] = (
    *(
        (steps.Submit("a", place=(each,)),)
        for each in (faults.acted_504, faults.error_504, faults.timeout, faults.dropped)
    ),
    *(
        (steps.Submit("a", interrupts=(faults.kill(at),)), steps.Restart())
        for at in ("reply", "send")
    ),
)
RUNS = len(_OPENINGS)
TOO_SHORT = (
    "the budget ended before the first wave of faults had run ({done}), so there is "
    "no verdict. Give it more runs or seconds"
)


def runs(focus: Focus) -> list[Run]:
    then = [steps.Poll(), steps.Wait(31), steps.Poll()]
    possible = [each for each in then if type(each) in focus.weights]
    return [Run(Config(), (*opening, *possible)) for opening in _OPENINGS]
