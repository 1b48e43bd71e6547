"""A folder in memory that knows which of its bytes and names would survive a power cut."""

from orderproof.fault_injection.simulated.file import File
from orderproof.fault_injection.simulated.scheduler import Life


class Disk:
    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.durable: dict[str, File] = {}  # the folder as a power cut would leave it
        self.writer: Life | None = None

    def create(self, name: str) -> File:
        if name not in self.files:
            self.files[name] = File()
        return self.files[name]

    def sync_name(self, name: str) -> None:
        if name in self.files:
            self.durable[name] = self.files[name]
        else:
            self.durable.pop(name, None)

    def sync_folder(self) -> None:
        self.durable = dict(self.files)

    def cut_power(self) -> None:
        self.files = dict(self.durable)
        for file in self.files.values():
            file.lose_unsynced()

    def wipe(self) -> None:
        self.files, self.durable = {}, {}
