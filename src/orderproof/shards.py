"""One machine's part of a search that several share."""

import re
from typing import NamedTuple, Self


class Shard(NamedTuple):
    number: int = 1  # from 1, as CI systems count
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
        if match is None or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError(f"a shard is I/N, from 1/N to N/N, and not {text[:40]!r}")
        return cls(int(match[1]), int(match[2]))

    def split(self, worker: int, workers: int) -> tuple[int, int]:
        """The first batch of one of its workers, and their spacing.

        No two shards share a batch, even if they have different numbers of workers.
        """
        return self.number - 1 + self.of * worker, self.of * workers

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"
