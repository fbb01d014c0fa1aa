"""A compiler back end for AMD GPUs: LLVM IR in, a code object out. An emulator runs it with no GPU."""

from egisel._native import Library, Program, __version__
from egisel.compiler import Rules, compile
from egisel.emulator import Local, Run, run
from egisel.errors import (
    Error,
    FallbackWarning,
    InputError,
    InternalError,
    LaunchError,
    OptionsError,
    Refusal,
    RuleError,
)

__all__ = [
    "Error",
    "FallbackWarning",
    "InputError",
    "InternalError",
    "LaunchError",
    "Library",
    "Local",
    "OptionsError",
    "Program",
    "Refusal",
    "RuleError",
    "Rules",
    "Run",
    "__version__",
    "compile",
    "run",
]
