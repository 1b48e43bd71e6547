"""What a bot prints, with its keys hidden."""

from pathlib import Path

from orderproof.models.subjects.children.secrecy import Secrets

_MOST_BYTES = 1024 * 1024  # of a run. The rest is not shown
_LONGEST_LINE = 500


class Prints:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self.path = path
        self._secrets = secrets
        self._read_to = 0
        path.touch()

    def new_lines(self) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(self._read_to)
            text = file.read(_MOST_BYTES - self._read_to)
        text = text[: text.rfind(b"\n") + 1]  # half of a key would not be known for one
        self._read_to += len(text)
        lines = text.decode(errors="replace").splitlines()
        return [each[:_LONGEST_LINE] for each in self._secrets.hide_lines(lines) if each.strip()]
