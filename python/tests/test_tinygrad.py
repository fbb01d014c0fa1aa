"""tinygrad's package has no mock GPU, so its AMD device gives way to one that runs in the emulator."""

import pickle
import subprocess
import sys

import egisel
import egisel.tinygrad
import numpy as np
import pytest
from tinygrad import Device, Tensor
from tinygrad.device import Compiled, CompileError, Program
from tinygrad.helpers import Context, to_function_name
from tinygrad.renderer.cstyle import HIPRenderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime import ops_amd
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support.elf import elf_loader

PROCESSORS = ["gfx942", "gfx1201"]


class EmulatedProgram(Program):
    def __init__(self, device, elf):
        self.elf = elf
        # What tinygrad's own loader needs: no relocation, and the descriptor at the start of `.rodata`.
        _, sections, relocations = elf_loader(elf.lib)
        assert not relocations and [len(it.content) for it in sections if it.name == ".rodata"] == [64]

    def __call__(self, *buffers, global_size, local_size, vals=(), **_):
        arguments = [np.frombuffer(it, np.uint8) for it in buffers] + [np.int32(it) for it in vals]
        grid = [groups * items for groups, items in zip(global_size, local_size, strict=True)]
        egisel.run(self.elf.lib, to_function_name(self.elf.name), *arguments, grid=grid, workgroup=local_size)


class AMDDevice(Compiled):
    def __init__(self, name):
        processor = PROCESSORS[int(name.partition(":")[2]) - 1]
        super().__init__(name, PythonAllocator(self), [HIPRenderer, AMDLLVMRenderer], EmulatedProgram, arch=processor)


@pytest.fixture(params=["AMD:1", "AMD:2"], ids=PROCESSORS)
def device(request, monkeypatch):
    monkeypatch.setattr(ops_amd, "AMDDevice", AMDDevice)
    egisel.tinygrad.install()
    with Context(CACHELEVEL=0, DEV="PYTHON"):
        yield request.param


def test_matmul(device, random):
    a, b = random(32, 64, dtype=np.float16), random(64, 32, dtype=np.float16)
    product = Tensor(a, device=device).matmul(Tensor(b, device=device), dtype="float32")
    np.testing.assert_allclose(product.numpy(), a.astype(float) @ b.astype(float), atol=1e-2)


def test_softmax(device, random, softmax):
    x = 5 * random(8, 100)
    np.testing.assert_allclose(Tensor(x, device=device).softmax().numpy(), softmax(x), rtol=1e-5)


def test_attention(device, random, softmax):
    q, k, v = (random(2, 16, 16) for _ in range(3))
    out = Tensor.scaled_dot_product_attention(*(Tensor(it, device=device) for it in (q, k, v)))
    np.testing.assert_allclose(out.numpy(), softmax(q @ k.transpose(0, 2, 1) / 4) @ v, atol=1e-5)


def test_a_spawned_process_compiles_alike_without_llvm(device):
    kernel, renderer = "define amdgpu_kernel void @k() {\n ret void\n}", Device[device].renderer
    script = f"""import ctypes, pickle, sys
def dlopen(name, mode, real=ctypes._dlopen):
    if "LLVM" in str(name) or "comgr" in str(name):
        raise OSError("not on this machine")
    return real(name, mode)
ctypes._dlopen = dlopen
sys.stdout.buffer.write(pickle.load(sys.stdin.buffer).compiler.compile({kernel!r}))
assert not any(name in open("/proc/self/maps").read() for name in ("LLVM", "comgr"))"""
    code = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(renderer))
    assert code == egisel.compile(kernel, renderer.target.arch, features="+cumode").code_object()
    with pytest.raises(CompileError, match="egisel: line 1"):
        renderer.compiler.compile("nonsense")


def test_other_options_have_another_cache(device):
    before = Device[device].renderer
    egisel.tinygrad.install(level=1)
    after = Device[device].renderer
    assert type(before) is not type(after) and before.compiler.cachekey != after.compiler.cachekey
