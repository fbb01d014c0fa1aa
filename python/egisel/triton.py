"""Makes Triton compile for AMD GPUs with egisel."""

import os
import re
import warnings
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton.backends.amd.compiler import HIPBackend

import egisel
from egisel._plugin import Backend
from egisel.compiler import AnyRules, load_rules

Stage = Callable[[Any, dict[str, Any]], Any]


class _Hook:
    """Replaces the two stages after LLVM IR, once any hook that was there before has run."""

    def __init__(self, backend: Backend, strict: bool) -> None:
        self.backend, self.strict = backend, strict
        # Only where egisel is not strict may a cached kernel be LLVM's.
        self.key = f"egisel-{backend.fingerprint}-{strict}"
        self.earlier = knobs.runtime.add_stages_inspection_hook
        self.earlier_hash = HIPBackend.hash

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        # After 3.6, Triton also calls a hook with no arguments, for the keys of its caches.
        if not arguments:
            key, digest = self.earlier() if self.earlier else ("", "")
            return key + self.key, f"{digest}{self.key}"
        if self.earlier:
            self.earlier(*arguments)
        compiler, stages, options, *_ = arguments
        if isinstance(compiler, HIPBackend):
            self.replace(stages, options)
        return None

    def compile(self, ir: str, options: Any) -> tuple[egisel.Program, bytes]:
        if knobs.compilation.enable_asan:
            raise egisel.OptionsError("the address sanitizer is not supported")
        return self.backend.compile(ir, options.arch, "", "fast" if options.enable_fp_fusion else "on")

    def replace(self, stages: dict[str, Stage], options: Any) -> None:
        llvm_listing, llvm_code_object = stages["amdgcn"], stages["hsaco"]
        code_objects: dict[str, bytes] = {}

        def listing(ir: str, metadata: dict[str, Any]) -> Any:
            [name] = re.findall(r"define [^@\n]*amdgpu_kernel void @(\w+)", ir)
            try:
                program, code_object = self.compile(ir, options)
            except egisel.Error as error:
                if self.strict:
                    raise
                why = str(error).partition("\n")[0]
                warnings.warn(f"egisel leaves `{name}` to LLVM: {why}", egisel.FallbackWarning, stacklevel=2)
                metadata["compiled_by"] = "llvm"
                return llvm_listing(ir, metadata)
            metadata.update(name=name, compiled_by="egisel")
            text = program.listing()
            code_objects[text] = code_object
            if knobs.amd.dump_amdgcn:
                print(text)
            return text

        # A listing that is LLVM's, or that the user has overridden, goes to LLVM's assembler.
        stages["amdgcn"] = listing
        stages["hsaco"] = lambda text, metadata: code_objects.get(text) or llvm_code_object(text, metadata)


def install(*, level: int = 3, rules: AnyRules = (), strict: bool | None = None) -> None:
    """Call this before a kernel is first launched.

    What egisel refuses goes to LLVM with a `FallbackWarning`. If `strict` is set it is an error. The
    default is the environment's `EGISEL_STRICT`.
    """
    backend = Backend(level, load_rules(rules))
    uninstall()
    hook = _Hook(backend, os.environ.get("EGISEL_STRICT", "") not in ("", "0") if strict is None else strict)
    knobs.runtime.add_stages_inspection_hook = hook
    # The autotuner's cache does not ask the hook for a key, nor in 3.6 does the cache of kernels.
    HIPBackend.hash = lambda compiler: f"{hook.earlier_hash(compiler)}-{hook.key}"


def uninstall() -> None:
    """Leaves kernels that are yet to be compiled to LLVM again."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook, HIPBackend.hash = hook.earlier, hook.earlier_hash
