"""Makes tinygrad's AMD device compile with egisel. It then needs neither libLLVM nor comgr."""

from typing import Any
from unittest import mock

from tinygrad.device import Compiled, CompileError, Compiler
from tinygrad.helpers import amdgpu_disassemble
from tinygrad.renderer import llvmir
from tinygrad.runtime.support import compiler_llvm

import egisel
from egisel._plugin import Backend
from egisel.compiler import AnyRules, load_rules

_chosen_renderer = Compiled.renderer
_renderers: dict[str, type] = {}


class _Compiler(Compiler):  # type: ignore[misc]
    def __init__(self, backend: Backend, processor: str) -> None:
        super().__init__(f"compile_egisel_{processor}_{backend.fingerprint}")
        self.backend, self.processor = backend, processor

    def compile(self, src: str) -> bytes:
        # A linked code object, because tinygrad's loader knows only one kind of relocation.
        try:
            return self.backend.compile(src, self.processor, "+cumode")[1]
        except egisel.Error as error:
            raise CompileError(f"egisel: {error}") from error

    def disassemble(self, lib: bytes) -> None:
        amdgpu_disassemble(lib)


def _renderer_class(backend: Backend) -> type:
    """tinygrad keeps programs by their renderer's class, and `DEV` chooses one by its name."""

    class AMDLLVMRenderer(llvmir.AMDLLVMRenderer):  # type: ignore[misc]
        def __init__(self, target: Any) -> None:
            with mock.patch.object(compiler_llvm, "AMDLLVMCompiler", lambda name: _Compiler(backend, name)):
                super().__init__(target)

        # tinygrad compiles in processes that it spawns, where nothing has been installed.
        def __reduce__(self) -> tuple[Any, ...]:
            return _renderer, (backend, self.target)

    return _renderers.setdefault(backend.fingerprint, AMDLLVMRenderer)


def _renderer(backend: Backend, target: Any) -> Any:
    return _renderer_class(backend)(target)


def install(*, level: int = 3, rules: AnyRules = ()) -> None:
    """From now on the AMD device compiles with egisel, unless `DEV` names another renderer than LLVM."""
    ours = _renderer_class(Backend(level, load_rules(rules)))

    def renderer(device: Any) -> Any:
        if ours not in device.renderers:
            replaced = [ours if issubclass(it, llvmir.AMDLLVMRenderer) else it for it in device.renderers]
            is_amd = device.device.startswith("AMD")
            device.renderers = sorted(replaced, key=lambda it: is_amd and it is not ours)
        return _chosen_renderer.fget(device)

    Compiled.renderer = property(renderer)
