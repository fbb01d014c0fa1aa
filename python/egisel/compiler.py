"""Compiling."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from egisel import _native
from egisel._native import Library, Program
from egisel.errors import RuleError

FileName = str | os.PathLike[str]


def _rule_files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.rules")) if path.is_dir() else [path]
    if not files:
        raise RuleError(f"{path} holds no .rules file")
    return files


def _read(path: Path) -> tuple[str, str]:
    try:
        return str(path.absolute()), path.read_text(encoding="utf-8")
    except UnicodeDecodeError as error:
        raise RuleError(f"{path} is not UTF-8 text") from error


class Rules:
    """The built-in rules with those of some files or folders, which are read and verified here.

    A false rule is an error. One with no proof is left out with a warning, unless `trust` is set.
    """

    def __init__(self, *paths: FileName, trust: bool = False) -> None:
        self.files = tuple(_read(file) for path in paths for file in _rule_files(Path(path)))
        self.trust = trust
        self._compiled = _native.Rules(self.files, trust)
        for warning in self._compiled.warnings():
            warnings.warn(warning, stacklevel=2)

    def __getstate__(self) -> object:
        return self.files, self.trust

    def __setstate__(self, state: tuple[tuple[tuple[str, str], ...], bool]) -> None:
        self.files, self.trust = state
        self._compiled = _native.Rules(*state)


AnyRules = Rules | FileName | Iterable[FileName]


def load_rules(rules: AnyRules) -> Rules:
    if isinstance(rules, Rules):
        return rules
    return Rules(rules) if isinstance(rules, str | os.PathLike) else Rules(*rules)


def _library(library: Library | bytes | FileName) -> Library:
    if isinstance(library, Library):
        return library
    return Library(library if isinstance(library, bytes) else Path(library).read_bytes())


def compile(
    ir: str | bytes,
    processor: str | None = None,
    *,
    features: str = "",
    triple: str | None = None,
    level: int = 3,
    search: bool = False,
    fp_contract: Literal["fast", "on", "off"] = "on",
    code_object_version: int | None = None,
    rules: AnyRules = (),
    libraries: Iterable[Library | bytes | FileName] = (),
) -> Program:
    """Compiles LLVM IR, as text or bitcode. Other threads run meanwhile.

    The options are those of `egisel compile`. To read rules and libraries only once, pass a `Rules`
    and `Library` objects in place of the names of files.
    """
    choices = {
        "processor": processor,
        "features": features,
        "triple": triple,
        "level": level,
        "search": search,
        "fp_contract": fp_contract,
        "code_object_version": code_object_version,
        "rules": load_rules(rules)._compiled if rules else None,
        "libraries": [_library(library) for library in libraries],
    }
    program = _native.compile(ir.encode() if isinstance(ir, str) else ir, choices)
    for warning in program.warnings():
        warnings.warn(warning, stacklevel=2)
    return program
