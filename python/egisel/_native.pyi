from collections.abc import Mapping, Sequence
from typing import TypedDict, final, type_check_only

__version__: str

@type_check_only
class Statistics(TypedDict):
    name: str
    instructions: int
    bytes: int
    sgprs: int
    vgprs: int
    agprs: int
    scratch: int
    lds: int
    waves: int

@final
class Program:
    def code_object(self) -> bytes: ...
    def object(self) -> bytes: ...
    def listing(self) -> str: ...
    def statistics(self) -> list[Statistics]: ...
    def warnings(self) -> list[str]: ...

@final
class Rules:
    def __new__(cls, files: Sequence[tuple[str, str]], trust: bool) -> Rules: ...
    def warnings(self) -> list[str]: ...

@final
class Library:
    def __new__(cls, source: bytes) -> Library: ...

def compile(source: bytes, choices: Mapping[str, object]) -> Program: ...
def run(
    object: bytes, launch: str, contents: Sequence[bytes], step_limit: int | None
) -> tuple[list[bytes | None], int, int, str, str]: ...
def main(command: Sequence[str], binary: str, arguments: Sequence[str]) -> int: ...
