"""The gateway in this process, with a simulated clock, lock, network and disk for its ports."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from orderproof import mockex
from orderproof.fault_injection import Disk, Life, Mount, SimulatedLock
from orderproof.fault_injection.file import File
from orderproof.gateway import Alert, Gateway, Order, Ports
from orderproof.gateway.ports import HttpReply, HttpRequest, NoReply, NotConnected
from orderproof.models.hosts.base import LOG_FILE, SWITCH_FILE, SpareFolder, opening_arguments
from orderproof.models.hosts.callbacks import callbacks
from orderproof.models.steps import Step

if TYPE_CHECKING:
    from orderproof.models.gateway_process import GatewayProcess
    from orderproof.models.world import World


class SimulatedHost:
    def __init__(self, world: "World", process: "GatewayProcess") -> None:
        self._world = world
        self._process = process
        self.disk = Disk()
        self.gateway: Gateway | None = None
        self._mounts: list[Mount] = []

    def check_possible(self, step: Step) -> None:
        pass

    def boot(self, life: Life) -> None:
        world = self._world
        mount = _WatchedMount(self.disk, life, self._process)
        self._mounts.append(mount)

        def hear(news: Alert | Order) -> None:
            if life.alive:
                self._process.hear(news)

        arguments = opening_arguments(world) | callbacks(hear, fail=world.config.callbacks_fail)
        ports = _ports(world, life, mount)
        self.gateway = world.subject.gateway.open("state", ports=ports, **arguments)

    def invoke(self, method: str, *arguments: object, **keywords: object) -> Any:
        return getattr(self.gateway, method)(*arguments, **keywords)

    def stop(self, *, power_cut: bool) -> None:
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

    def read_log(self, offset: int) -> bytes:
        log = self.disk.files.get(LOG_FILE)
        return bytes(log.data[offset:]) if log else b""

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
        life = Life(self._world.scheduler)
        mount = Mount(copy, life, lambda: None)
        try:
            yield _ports(self._world, life, mount)
        finally:
            life.alive = False
            mount.unmount()

    def close(self) -> None:
        self.clear_the_dead()


def _ports(world: "World", life: Life, mount: Mount) -> Ports:
    return Ports(_Clock(world, life), _Transport(world, life), mount, lambda: SimulatedLock(life))


class _WatchedMount(Mount):
    def __init__(self, disk: Disk, life: Life, process: "GatewayProcess") -> None:
        super().__init__(disk, life, process.committing)
        self._process = process
        self._checking: set[int] = set()  # actions that will now look for its other spellings

    def names(self) -> list[str]:
        if self.life.scheduler.current is None:  # the harness, asking for the status
            return super().names()
        action, present = self._process.action(), True
        is_for_switch = id(action) in self._checking
        self._checking.discard(id(action))
        try:
            names = super().names()
            present = SWITCH_FILE in names
            return names
        except OSError:
            action.could_not_list_files |= not is_for_switch
            raise
        finally:
            if is_for_switch and present and self.life.alive:
                del action.switch_reads[-1:]
                self._process.read_switch(True)

    def exists(self, name: str) -> bool:
        present = True
        try:
            present = super().exists(name)
            return present
        finally:
            if name == SWITCH_FILE and self.life.alive:
                self._process.read_switch(present)
                if not present and self.life.scheduler.current is not None:
                    self._checking.add(id(self._process.action()))


class _Clock:
    def __init__(self, world: "World", life: Life) -> None:
        self.monotonic = world.clock.monotonic
        self.time = world.clock.time
        self._process = world.process
        self._life = life

    def sleep(self, seconds: float) -> None:
        self._process.sleep(self._life, seconds)


class _Transport:
    def __init__(self, world: "World", life: Life) -> None:
        self._wire = world.wire
        self._life = life

    def send(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        http = mockex.Request(request.method, request.target, request.headers, request.body)
        call = self._wire.depart(self._life, http)
        if not call.connected:
            raise NotConnected
        reply = self._wire.complete(self._life, call, timeout_seconds)
        if reply is None:
            raise NoReply
        return HttpReply(*reply)

    def close(self) -> None:
        pass
