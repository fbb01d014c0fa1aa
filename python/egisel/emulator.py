"""Running a kernel on numpy arrays, with no GPU."""

import itertools
import json
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from egisel import _native
from egisel._native import Program
from egisel.errors import LaunchError

# numpy takes longer to import than most kernels take to compile, so only `run` imports it.
if TYPE_CHECKING:
    import numpy as np


class Local(NamedTuple):
    """An argument that points to this many bytes of LDS."""

    bytes: int


class Run(NamedTuple):
    """A launch that has ended. The counts are sums over its waves, and the cycles are a model's."""

    instructions: int
    cycles: int
    stdout: str
    stderr: str


def _axes(sizes: int | Sequence[int]) -> list[int]:
    return [operator.index(size) for size in (sizes if isinstance(sizes, Sequence) else [sizes])]


def _describe(index: int, argument: object) -> tuple[dict[str, object], bytes]:
    """An argument as a launch file has it, and its bytes."""
    import numpy as np

    if isinstance(argument, Local):
        return {"local": operator.index(argument.bytes)}, b""
    if isinstance(argument, np.ndarray | np.generic):
        if argument.dtype.hasobject or not argument.dtype.isnative:
            raise TypeError(f"argument {index} holds {argument.dtype}, which a kernel cannot read")
        kind, contents = "buffer" if isinstance(argument, np.ndarray) else "value", argument.tobytes()
    elif argument is None or isinstance(argument, bytes):
        kind, contents = "value", bytes(8) if argument is None else argument
    else:
        raise TypeError(
            f"argument {index} is of type {type(argument).__name__}: give an array, or a scalar "
            "with the kernel's type, such as numpy.int32(1)"
        )
    return {kind: "u8", "len": len(contents)}, contents


def run(
    program: Program | bytes,
    kernel: str,
    *arguments: "np.ndarray[Any, Any] | np.generic | bytes | Local | None",
    grid: int | Sequence[int],
    workgroup: int | Sequence[int],
    dynamic_lds: int = 0,
    step_limit: int | None = None,
) -> Run:
    """Launches a kernel of a program, or of any compiler's code object, in the emulator.

    `grid` counts work-items. An array is passed by pointer, with its elements in C's order, and is
    updated in place. A numpy scalar or `bytes` is passed by value, and `None` is a null pointer.
    """
    import numpy as np

    described = [_describe(index, argument) for index, argument in enumerate(arguments)]
    arrays = {index: array for index, array in enumerate(arguments) if isinstance(array, np.ndarray)}
    launch = {
        "kernel": kernel,
        "grid": _axes(grid),
        "workgroup": _axes(workgroup),
        "dynamic_lds": operator.index(dynamic_lds),
        "args": [description for description, _ in described],
    }
    code = program.code_object() if isinstance(program, Program) else program
    before = [contents for _, contents in described]
    after, *counts = _native.run(code, json.dumps([launch]), before, step_limit)

    written = {index: new for index in arrays if (new := after[index]) and new != before[index]}
    for index, other in itertools.product(written, arrays):
        if index != other and np.shares_memory(arrays[index], arrays[other]):
            raise LaunchError(f"the kernel writes argument {index}, which overlaps argument {other}")
        if not arrays[index].flags.writeable:
            raise LaunchError(f"the kernel writes argument {index}, which is a read-only array")
    for index, new in written.items():
        arrays[index][...] = np.frombuffer(new, arrays[index].dtype).reshape(arrays[index].shape)
    return Run._make(counts)
