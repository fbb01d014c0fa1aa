import subprocess
import sys
from pathlib import Path

import egisel
import egisel.triton
import numpy as np
import pytest
import triton
import triton.language as tl
from triton._C.libtriton import llvm
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

pytestmark = pytest.mark.filterwarnings("error::egisel.FallbackWarning")
on_each_processor = pytest.mark.parametrize("processor", ["gfx942", "gfx1201"])


@triton.jit
def matmul(a, b, c, k, N: tl.constexpr, STEP: tl.constexpr):
    rows, columns, inner = tl.program_id(0) * N + tl.arange(0, N), tl.arange(0, N), tl.arange(0, STEP)
    total = tl.zeros((N, N), tl.float32)
    for start in range(0, k, STEP):
        left = tl.load(a + rows[:, None] * k + start + inner[None, :])
        total += tl.dot(left, tl.load(b + (start + inner[:, None]) * N + columns[None, :]))
    tl.store(c + rows[:, None] * N + columns[None, :], total)


@triton.jit
def row_softmax(x, y, width, N: tl.constexpr):
    at, inside = tl.program_id(0) * width + tl.arange(0, N), tl.arange(0, N) < width
    row = tl.load(x + at, mask=inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, powers / tl.sum(powers, 0), mask=inside)


@triton.jit
def attention(q, k, v, out, keys, N: tl.constexpr):
    tile = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    query, total = tl.load(q + tile), tl.zeros((N, N), tl.float32)
    top, weight = tl.full((N,), -float("inf"), tl.float32), tl.zeros((N,), tl.float32)
    for start in range(0, keys, N):
        scores = tl.dot(query, tl.trans(tl.load(k + start * N + tile)))
        higher = tl.maximum(top, tl.max(scores, 1))
        powers, decay = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
        total = total * decay[:, None] + tl.dot(powers.to(tl.float16), tl.load(v + start * N + tile))
        top, weight = higher, weight * decay + tl.sum(powers, 1)
    tl.store(out + tile, total / weight[:, None])


@triton.jit
def multiply_add(x):
    at = x + tl.arange(0, 64)
    tl.store(at, tl.load(at) * tl.load(at + 64) + tl.load(at + 128))


@triton.jit
def with_a_macro(x):
    text: tl.constexpr = ".macro m\n.endm\nv_mov_b32 $0, $1"
    tl.store(x, tl.inline_asm_elementwise(text, "=v,v", [tl.load(x)], tl.float32, True, 1))


@pytest.fixture(autouse=True)
def installed():
    egisel.triton.install()
    yield
    egisel.triton.uninstall()


def build(kernel, processor, types, options=None, **constants):
    signature = dict(zip(kernel.arg_names, types.split() + ["constexpr"] * len(constants), strict=True))
    target = GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32)
    return triton.compile(ASTSource(kernel, signature, constants), target=target, options=options)


def launch(compiled, programs, *arguments):
    metadata = compiled.metadata
    items = metadata.num_warps * metadata.warp_size
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    sizes = {"grid": programs * items, "workgroup": items, "dynamic_lds": metadata.shared}
    egisel.run(compiled.kernel, metadata.name, *arguments, None, None, **sizes)


@on_each_processor
def test_matmul(processor, random):
    compiled = build(matmul, processor, "*fp16 *fp16 *fp32 i32", N=32, STEP=32)
    a, b, c = random(64, 96, dtype=np.float16), random(96, 32, dtype=np.float16), random(64, 32)
    launch(compiled, 2, a, b, c, np.int32(96))
    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), atol=1e-4)
    assert compiled.metadata.compiled_by == "egisel"
    assert ("v_mfma" if processor == "gfx942" else "v_wmma") in compiled.asm["amdgcn"]


@on_each_processor
def test_softmax(processor, random, softmax):
    x, y = 5 * random(3, 300), random(3, 300)
    launch(build(row_softmax, processor, "*fp32 *fp32 i32", N=512), 3, x, y, np.int32(300))
    np.testing.assert_allclose(y, softmax(x), rtol=1e-5)


@on_each_processor
def test_attention(processor, random, softmax):
    q, k, v = (random(rows, 32, dtype=np.float16) for rows in (32, 96, 96))
    out = random(32, 32)
    launch(build(attention, processor, "*fp16 *fp16 *fp16 *fp32 i32", N=32), 1, q, k, v, out, np.int32(96))
    np.testing.assert_allclose(out, softmax(q.astype(float) @ k.T) @ v, atol=2e-3)


@pytest.mark.parametrize("fuses", [False, True])
def test_permission_to_fuse_is_passed_on(fuses):
    listing = build(multiply_add, "gfx942", "*fp32", {"enable_fp_fusion": fuses}).asm["amdgcn"]
    assert ("v_fma" in listing) == fuses


def test_the_cache_tells_back_ends_levels_and_rules_apart(tmp_path):
    rules = tmp_path / "mine.rules"
    hashes = [build(multiply_add, "gfx942", "*fp32").hash]
    for level, constant in [(0, 7), (3, 7), (3, 8)]:
        rules.write_text(f"(equal undo-sub (add (sub ?x {constant}) {constant}) ?x)")
        egisel.triton.install(level=level, rules=egisel.Rules(rules, trust=True))
        hashes.append(build(multiply_add, "gfx942", "*fp32").hash)
    egisel.triton.uninstall()
    theirs = build(multiply_add, "gfx942", "*fp32")
    assert not hasattr(theirs.metadata, "compiled_by") and len({*hashes, theirs.hash}) == 5
    egisel.triton.install()
    assert build(multiply_add, "gfx942", "*fp32").hash == hashes[0]


def test_a_refusal_goes_to_llvm_unless_strict(monkeypatch):
    with pytest.warns(egisel.FallbackWarning, match=r"leaves `with_a_macro` to LLVM: .*\.macro") as caught:
        compiled = build(with_a_macro, "gfx942", "*fp32")
    assert len(caught) == 1 and compiled.metadata.compiled_by == "llvm"
    assert compiled.kernel.startswith(b"\x7fELF")
    monkeypatch.setenv("EGISEL_STRICT", "1")
    egisel.triton.install()
    with pytest.raises(egisel.InputError, match=".macro"):
        build(with_a_macro, "gfx942", "*fp32")


def test_an_internal_error_leaves_a_file_that_reproduces_it(monkeypatch, tmp_path):
    def fail(*arguments, **options):
        raise egisel.InternalError("made up")

    monkeypatch.setattr(egisel, "compile", fail)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.warns(egisel.FallbackWarning, match="made up; .* reproduces it"):
        build(multiply_add, "gfx942", "*fp32")
    [file] = tmp_path.glob("egisel-*.ll")
    command = file.read_text().partition("\n")[0].removeprefix("; ")
    listing = subprocess.check_output(command, shell=True, env={"PATH": str(Path(sys.executable).parent)})
    assert b"multiply_add:" in listing


def test_an_earlier_hook_still_runs(monkeypatch):
    calls = []
    egisel.triton.uninstall()
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", lambda *it: calls.append(it) or ("k", "h"))
    egisel.triton.install()
    assert build(multiply_add, "gfx942", "*fp32").metadata.compiled_by == "egisel"
    assert any(calls)
    egisel.triton.uninstall()


@pytest.mark.skipif(not hasattr(llvm, "to_bitcode"), reason="only the newest Triton writes bitcode")
@pytest.mark.parametrize("is_bitcode", [False, True])
def test_what_llvm_24_adds(is_bitcode):
    ir = """
    define amdgpu_kernel void @k(ptr addrspace(1) %words, ptr addrspace(1) %floats)
        noipa denormal_fpenv(float: preservesign) {
      %bytes = bitcast ptr addrspace(1) %words to b64
      %again = bitcast b64 %bytes to ptr addrspace(1)
      %word = load b32, ptr addrspace(1) %again
      %count = bitcast b32 %word to i32
      %second = getelementptr b32, ptr addrspace(1) %again, i32 1
      store b64 -2, ptr addrspace(1) %second, align 4
      store <2 x b16> <b16 1, b16 2>, ptr addrspace(1) %again
      %real = uitofp nnan nneg i32 %count to float
      atomicrmw fmaximumnum ptr addrspace(1) %floats, float %real monotonic
      %last = getelementptr float, ptr addrspace(1) %floats, i32 1
      %tiny = load float, ptr addrspace(1) %last
      %flushed = fmul float %tiny, %real
      store float %flushed, ptr addrspace(1) %last
      ret void
    }"""
    words, floats = np.array([7, 0, 0], np.int32), np.array([np.nan, 1e-41], np.float32)
    program = egisel.compile(llvm.to_bitcode(ir) if is_bitcode else ir, "gfx942")
    egisel.run(program, "k", words, floats, grid=1, workgroup=1)
    assert (words.tolist(), floats.tolist()) == ([0x20001, -2, -1], [7, 0])
