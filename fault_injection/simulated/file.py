"""One file's bytes, and how to take back those that were never synced."""


class File:
    __slots__ = ("_overwritten", "_synced_size", "data")

    def __init__(self, synced: bytes = b"") -> None:
        self.data = bytearray(synced)
        self._synced_size = len(synced)
        self._overwritten: list[tuple[int, bytearray]] = []

    @property
    def is_synced(self) -> bool:
        return len(self.data) == self._synced_size and not self._overwritten

    def write(self, data: bytes, offset: int) -> None:
        size = len(self.data)
        if offset == size >= self._synced_size:  # as a log is written, and nearly all else
            self.data += data
            return
        if offset < self._synced_size:
            self._overwritten.append((offset, self.data[offset : offset + len(data)]))
        if offset > size:
            self.data += bytes(offset - size)
        self.data[offset : offset + len(data)] = data

    def truncate(self, size: int) -> None:
        if size < self._synced_size:
            self._overwritten.append((size, self.data[size:]))
        del self.data[size:]

    def sync(self) -> None:
        self._synced_size = len(self.data)
        self._overwritten.clear()

    def lose_unsynced(self) -> None:
        self.data += bytes(max(self._synced_size - len(self.data), 0))
        for offset, old in reversed(self._overwritten):
            self.data[offset : offset + len(old)] = old
        del self.data[self._synced_size :]
        self._overwritten.clear()
