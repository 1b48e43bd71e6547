"""`orderproof demo`"""

import json

from orderproof.cli.exits import HELD, VIOLATED
from orderproof.models import CannotJudge, Violation, World
from orderproof.models.engines.cases import CASES, Case
from orderproof.models.subjects.gateway.driver import GatewayDriver
from orderproof.models.subjects.gateway.host import LOG_FILE
from orderproof.models.world import story


def run(name: str | None, raw: bool) -> int:
    if name is not None and name not in CASES:
        raise CannotJudge(f"there is no case {name!r}; choose from {', '.join(CASES)}")
    try:
        for each in [name] if name else CASES:
            print(_play(each, CASES[each], raw))
    except Violation as violation:
        print(f"VIOLATION {violation}")
        return VIOLATED
    return HELD


def _play(name: str, case: Case, raw: bool) -> str:
    with World(config=case.run.config) as world:
        driver, opening_calls = world.driver, world.tally.exchange_calls
        assert isinstance(driver, GatewayDriver)
        for step in case.run.steps:
            world.take(step)
        told, log = story.tell(world.history), driver.host.files()[LOG_FILE]
        orders, calls = len(world.exchange.orders), world.tally.exchange_calls
        world.heal()
    if raw:
        return "\n".join(
            json.dumps({**json.loads(line), "case": name}) for line in log.splitlines()
        )
    counts = f"Orders at the exchange: {orders}. Calls: {calls - opening_calls}."
    return f"== {name}\n{case.lesson}\n\n{told}\n\n{counts} Every invariant held.\n"
