"""The two ways in which a check does not pass, and what a bot raises."""


class Violation(AssertionError):
    """An invariant was broken."""

    def __init__(self, invariant: str, message: str, details: str = "") -> None:
        super().__init__(invariant, message, details)
        self.invariant = invariant
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return f"{self.invariant}: {self.message}\n{self.details}".rstrip()


class CannotJudge(Exception):
    """There is no verdict, because the input or the setup is wrong."""


class BotError(Exception):
    """An exception that a bot raised in its own process. It is an outcome, not a violation."""

    def __init__(self, summary: str, traceback: str) -> None:
        super().__init__(summary)
        self.traceback = traceback
