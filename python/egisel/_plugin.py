"""What the plug-ins share."""

import functools
import hashlib
import shlex
import tempfile
from dataclasses import dataclass
from typing import Literal

import egisel
from egisel import _native


@functools.cache
def _build() -> str:
    """Tells this build from any other, even of the same version."""
    with open(_native.__file__, "rb") as binary:
        return hashlib.file_digest(binary, "sha256").hexdigest()


@dataclass(frozen=True)
class Backend:
    """egisel with the options that the user has chosen."""

    level: int
    rules: egisel.Rules

    def __post_init__(self) -> None:
        if self.level not in range(4):
            raise egisel.OptionsError("the level must be from 0 to 3")

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that may change the code, and so belongs in a cache's key."""
        texts = [text for _, text in self.rules.files]
        return hashlib.sha256(repr((_build(), self.level, self.rules.trust, texts)).encode()).hexdigest()

    def compile(
        self, ir: str, processor: str, features: str, fp_contract: Literal["fast", "on"] = "on"
    ) -> tuple[egisel.Program, bytes]:
        """A program and its code object. An internal error names a file that reproduces it."""
        try:
            program = egisel.compile(
                ir, processor, features=features, level=self.level, fp_contract=fp_contract, rules=self.rules
            )
            return program, program.code_object()
        except egisel.InternalError as error:
            flags = [f"--mcpu={processor}", f"--mattr={features}", f"--fp-contract={fp_contract}"]
            flags += [f"-O{self.level}", *(f"--rules={name}" for name, _ in self.rules.files)]
            flags += ["--trust-rules"] * self.rules.trust
            with tempfile.NamedTemporaryFile(prefix="egisel-", suffix=".ll", delete=False) as file:
                command = shlex.join(["egisel", "compile", file.name, *flags]).splitlines()
                file.write("".join([*(f"; {line}\n" for line in command), ir]).encode())
            raise egisel.InternalError(f"internal error: {error}; {file.name} reproduces it") from None
