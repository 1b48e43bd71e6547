"""The gateway in this process, with a simulated clock, lock, network and disk for its ports."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from orderproof import mockex
from orderproof.fault_injection import Disk, Life, Mount, SimulatedLock
from orderproof.fault_injection.simulated.file import File
from orderproof.gateway import Alert, Gateway, Order, Ports
from orderproof.gateway.operations.listening import Listener
from orderproof.gateway.ports import HttpReply, HttpRequest, NoReply, NotConnected
from orderproof.models.steps import Step
from orderproof.models.subjects.gateway.callbacks import callbacks
from orderproof.models.subjects.gateway.host import (
    LOG_FILE,
    SWITCH_FILE,
    Opening,
    SpareFolder,
)
from orderproof.models.subjects.gateway.process import GatewayProcess
from orderproof.models.subjects.gateway.streaming import Socket
from orderproof.models.world.driver import Driver


class SimulatedHost:
    def __init__(self, code: type[Gateway], process: GatewayProcess) -> None:
        self._code = code
        self._process = process
        self.disk = Disk()
        self.gateway: Gateway | None = None
        self._listener: Listener | None = None
        self._mounts: list[Mount] = []

    def check_possible(self, step: Step) -> None:
        pass

    def boot(self, life: Life) -> None:
        stage, mount = self._process.stage, Mount(self.disk, life)
        self._mounts.append(mount)

        def hear(news: Alert | Order) -> None:
            if life.alive:
                self._process.hear(news)

        arguments = Opening.of(stage).arguments() | callbacks(
            hear, fail=stage.config.callbacks_fail
        )
        ports = _ports(self._process, life, mount)
        self.gateway = self._code.open("state", ports=ports, **arguments)

    @property
    def listener(self) -> Listener | None:
        self._listener = self._listener or (self.gateway.listener() if self.gateway else None)
        return self._listener

    def invoke(self, method: str, *arguments: object, **keywords: object) -> Any:
        return getattr(self.gateway, method)(*arguments, **keywords)

    def stop(self, *, power_cut: bool) -> None:
        self._listener = None
        for line in list(self._process.stage.dialect.lines.open):
            line.close(politely=False)
        if power_cut:
            self.disk.cut_power()

    def clear_the_dead(self) -> None:
        self.gateway = None
        while self._mounts:
            self._mounts.pop().unmount()

    def wipe(self) -> None:
        self.disk.wipe()

    def has_switch_file(self) -> bool:
        return SWITCH_FILE in self.disk.files

    def set_switch_file(self, *, present: bool) -> None:
        if present:
            self.disk.create(SWITCH_FILE)
        else:
            del self.disk.files[SWITCH_FILE]
        self.disk.sync_name(SWITCH_FILE)

    def put_file(self, name: str, data: bytes) -> None:
        self.disk.files[name] = File(data)
        self.disk.sync_name(name)

    def names(self) -> list[str]:
        return list(self.disk.files)

    def files(self) -> dict[str, bytes]:
        return {name: bytes(file.data) for name, file in self.disk.files.items()}

    def log_size(self) -> int:
        log = self.disk.files.get(LOG_FILE)
        return len(log.data) if log else 0

    @contextmanager
    def spare_ports(self, folder: SpareFolder) -> Iterator[Ports]:
        copy = Disk()
        if folder != "empty":
            copy.files = {name: File(bytes(file.data)) for name, file in self.disk.files.items()}
        # It works on the copy either way, so that one wrongly let in cannot wreck the run.
        copy.writer = self.disk.writer if folder == "own" else None
        life = Life(self._process.scheduler)
        mount = Mount(copy, life)
        try:
            yield _ports(self._process, life, mount)
        finally:
            life.alive = False
            mount.unmount()

    def close(self) -> None:
        self.clear_the_dead()


def _ports(driver: Driver, life: Life, mount: Mount) -> Ports:
    return Ports(
        _Clock(driver, life),
        _Transport(driver, life),
        mount,
        lambda: SimulatedLock(life),
        lambda url, timeout_seconds: Socket(driver, life),
    )


class _Clock:
    def __init__(self, driver: Driver, life: Life) -> None:
        self.monotonic = driver.clock.monotonic
        self.time = driver.clock.time
        self._driver = driver
        self._life = life

    def sleep(self, seconds: float) -> None:
        self._driver.sleep(self._life, seconds)


class _Transport:
    def __init__(self, driver: Driver, life: Life) -> None:
        self._driver = driver
        self._life = life

    def send(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        http = mockex.Request(request.method, request.target, request.headers, request.body)
        call = self._driver.depart(self._life, http)
        if not call.connected:
            raise NotConnected
        reply = self._driver.complete(self._life, call, timeout_seconds)
        if reply is None:
            raise NoReply
        return HttpReply(*reply)

    def close(self) -> None:
        pass
