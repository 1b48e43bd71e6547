"""Runs a bot in a child process, and lends it the world's clock and network."""

import inspect
import math
import select
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from orderproof.fault_injection import Life
from orderproof.mockex import KEY, SECRET
from orderproof.mockex.server import TLS_PORTS
from orderproof.models import steps
from orderproof.models.errors import BotError, CannotJudge
from orderproof.models.focus import Focus
from orderproof.models.history import Origin, Printed
from orderproof.models.subjects.adapter.adapter import Adapter, Env
from orderproof.models.subjects.adapter.box import KeeperLine
from orderproof.models.subjects.adapter.prints import Prints
from orderproof.models.subjects.adapter.real_names import HOST
from orderproof.models.subjects.adapter.switchboard import Switchboard
from orderproof.models.subjects.children.channel import Channel
from orderproof.models.subjects.children.fork_server import ForkServer, fork_server_for
from orderproof.models.subjects.children.secrecy import Secrets
from orderproof.models.world.driver import Driver
from orderproof.printing import printable

PATIENCE_SECONDS = 30  # of real time
_UNANNOUNCED_SECONDS = 0.25  # native code and subprocesses call without saying that they wait
_BUSY_SILENCES = 20  # of those, after which a thread that never sleeps holds time up no longer
_MOST_FUTILE_WAITS = 2000
_PRELOAD = "orderproof.models.subjects.adapter.child:preload"


@cache
def _keeper_and_secrets_of(forks: ForkServer) -> tuple[KeeperLine | None, Secrets]:
    return KeeperLine(forks.sockets[2]) if len(forks.sockets) > 2 else None, Secrets()


class BotHost:
    def __init__(
        self, driver: Driver, adapter: type[Adapter], focus: Focus, hears_prints: bool
    ) -> None:
        self._driver = driver
        self._focus = focus
        where = inspect.getfile(adapter), adapter.__qualname__, bool(adapter.without_os_sandbox)
        names = tuple(driver.stage.dialect.hosts), TLS_PORTS
        limits = adapter.most_memory_mib, adapter.most_written_mib
        self._forks = fork_server_for(_PRELOAD, *where, limits, *names)
        listeners = self._forks.sockets[:2]
        self._url = f"http://{HOST}:{listeners[0].getsockname()[1]}"
        self._board = Switchboard(driver, *listeners)
        self._keeper, self._secrets = _keeper_and_secrets_of(self._forks)
        self._secrets.keep_readable(driver.stage.dialect.instruments)
        self._root = Path(tempfile.mkdtemp(dir=self._forks.folder))
        self._prints = Prints(self._root / "prints", self._secrets) if hears_prints else None
        self._child: tuple[Channel, int] | None = None
        self._life: Life
        self._lives = 0
        self.is_busy = False  # with threads or tasks of its own
        self._futile_waits = 0

    def check_possible(self, step: steps.Step) -> None:
        if type(step) not in self._focus.weights:
            raise CannotJudge(f"the step {steps.verb(type(step))} is not one that this adapter has")
        for interrupt in step.interrupts if isinstance(step, steps.Scripted) else ():
            if interrupt.effect != "kill" or interrupt.at not in (self._focus.boundaries or ()):
                raise CannotJudge(f"{interrupt!r} cannot be done to a bot")

    def boot(self, life: Life) -> None:
        self._life, self._lives = life, self._lives + 1
        self._child = self._forks.fork()
        self._child[0].receive()
        root = self._forks.childrens_folder / self._root.name
        env, scratch = Env(self._url, KEY, SECRET, root / "state"), root / f"life-{self._lives}"
        self.invoke("start", env, scratch, self._lives, self._prints and root / "prints")

    def invoke(self, method: str, *arguments: object, **keywords: object) -> Any:
        driver = self._driver
        self._futile_waits = 0
        self._board.flush()
        caller = driver.scheduler.current
        # Each word from the child costs time, so it tells of its writes only where they matter.
        may_tear = caller is not None and (
            driver.scheduler.on_cross is not None
            or any(e.at == "append" for e in caller.interrupts)
        )
        answer: object = (method, arguments, may_tear)
        while True:
            message, answer = self._ask(answer), None
            if self._prints or message[0] == "done":
                self._hear_the_box()
            for line in self._prints.new_lines() if self._prints else ():
                driver.stage.emit(Printed(driver.clock.now, line))
            match message:
                case "done", result, error, is_busy:
                    self.is_busy = is_busy
                    self._serve()  # what it sent without waiting for an answer
                    if error is not None:
                        summary, traceback = map(self._secrets.hide, error)
                        raise BotError(summary[:300], traceback)
                    return result
                case ("trust",):
                    answer = self._board.answer_to_real_names()
                case "connect", *origin:
                    answer = self._connects(Origin(*origin))
                case "wait", deadline:
                    answer = self._wait(deadline)
                case ("emptied",):
                    self._life.cross("append")
                case "blocked", complaint:
                    driver.stage.cannot_judge(complaint)

    def stop(self, *, power_cut: bool) -> None:
        if self._child is not None:
            (channel, pid), self._child = self._child, None
            self._forks.kill(pid)
            channel.close()
            self._board.hang_up()

    def clear_the_dead(self) -> None:
        pass

    def close(self) -> None:
        self.stop(power_cut=False)
        self._board.close()
        shutil.rmtree(self._root)
        if self._keeper:
            self._keeper.end_the_run()

    def _hear_the_box(self) -> None:
        if self._keeper is None:
            return
        news, stage = self._keeper.news(), self._driver.stage
        self._secrets.known |= news.secrets
        if news.stopped_as:
            stage.cannot_judge(f"the bot was stopped, as {news.stopped_as}")
        for each in sorted(news.refused_writes):
            why = printable(f"the box refused its write to {each}")
            stage.lacking = stage.lacking or why
            stage.tally.caveats.add(why)

    def _ask(self, answer: object) -> Any:
        assert self._child is not None
        channel, pid = self._child
        try:
            channel.send(self._driver.clock.now, answer)
            for silences in range(int(PATIENCE_SECONDS / _UNANNOUNCED_SECONDS)):
                if select.select([channel], [], [], _UNANNOUNCED_SECONDS)[0]:
                    return channel.receive()
                if self._serve() or self._board.next_due_at == math.inf:
                    continue
                waits = silences >= _BUSY_SILENCES or self._forks.sleeps(pid)
                if waits and not select.select([channel], [], [], 0)[0]:
                    self._wait(math.inf)
        except (EOFError, ConnectionError):
            self._give_up("its process ended by itself", hangs=False)
        return self._give_up(f"it was silent for {PATIENCE_SECONDS} real seconds", hangs=True)

    def _give_up(self, why: str, *, hangs: bool) -> Any:
        driver = self._driver
        self._hear_the_box()
        if driver.scheduler.current is None:
            raise BotError(why, why)
        if hangs:
            driver.scheduler.abandon(why)
        driver.end_life()  # a bot may choose to die, as under a supervisor
        driver.scheduler.yield_control()

    def _serve(self) -> bool:
        return self._driver.scheduler.current is not None and self._board.serve(self._life)

    def _connects(self, origin: Origin) -> bool:
        driver = self._driver
        if driver.scheduler.current is None:
            driver.stage.cannot_judge(f"belief() must make no call, and made one at {origin.place}")
            return False
        self._life.cross("lock")  # counted, so that an endless loop of refusals is seen
        driver.clock.advance_to(
            driver.clock.now + (driver.clock.now < driver.wire.network.outage_until) / 128
        )
        if driver.clock.now < driver.wire.network.outage_until:
            return False
        self._board.origins.append(origin)
        return True

    def _wait(self, deadline: float) -> bool:
        """The bot can do nothing until `deadline`. Returns whether a reply was ready instead."""
        if self._serve():
            return True
        if self._driver.scheduler.current is not None:
            self._pass_time(deadline)
        return False

    def _pass_time(self, deadline: float) -> None:
        driver = self._driver
        until = min(deadline, self._board.next_due_at)
        if until == math.inf:
            self._futile_waits += 1
            if self._futile_waits > _MOST_FUTILE_WAITS:
                driver.scheduler.abandon("it waits for something that will never come")
        elif self._board.next_due_at < math.inf or driver.action().kind == "idle":
            driver.clock.advance_to(until)
            self._serve()
        elif until > driver.clock.now:
            driver.sleep(self._life, until - driver.clock.now)
            driver.clock.advance_to(until)  # whatever the subtraction rounded off
