"""What can go wrong."""

from collections.abc import Sequence
from typing import NamedTuple


class Error(Exception):
    """The base of egisel's errors."""


class Refusal(NamedTuple):
    """Something that is ill-formed or not supported. For bitcode, the place is in its text."""

    message: str
    line: int | None
    column: int | None
    function: str | None

    def __str__(self) -> str:
        place = f"line {self.line}, column {self.column}" if self.line else ""
        place += f", in `{self.function}`" if self.function else ""
        return f"{place}: {self.message}" if place else self.message


class InputError(Error):
    """The IR was refused. `refusals` has every reason, and the other attributes are of the first."""

    def __init__(self, refusals: Sequence[tuple[str, int | None, int | None, str | None]]) -> None:
        super().__init__(refusals)
        self.refusals = [Refusal(*refusal) for refusal in refusals]
        self.message, self.line, self.column, self.function = self.refusals[0]

    def __str__(self) -> str:
        return "\n".join(map(str, self.refusals))


class OptionsError(Error, ValueError):
    """The options name no processor, or something that does not exist."""


class RuleError(Error):
    """A rule is ill-formed or false."""


class InternalError(Error):
    """A fault in egisel itself."""


class LaunchError(Error):
    """A launch does not suit its kernel, or the emulator stopped at a fault."""


class FallbackWarning(UserWarning):
    """LLVM has compiled a kernel that egisel did not."""
