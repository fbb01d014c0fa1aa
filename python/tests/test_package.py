import multiprocessing
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import egisel
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SCALE = """
define amdgpu_kernel void @scale(ptr addrspace(1) %to, ptr addrspace(1) %from, float %factor) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr float, ptr addrspace(1) %from, i32 %i
  %q = getelementptr float, ptr addrspace(1) %to, i32 %i
  %x = load float, ptr addrspace(1) %p
  %y = fmul float %x, %factor
  store float %y, ptr addrspace(1) %q
  ret void
}
"""
MANY = "".join(SCALE.replace("@scale", f"@scale{n}") for n in range(200))


def scale(*arguments, items=4):
    return egisel.run(egisel.compile(SCALE, "gfx942"), "scale", *arguments, grid=items, workgroup=items)


def test_the_readme_example_runs(tmp_path):
    [example] = [it for it in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S) if "egisel.run" in it]
    result = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.startswith("[0. 2. 4. 6.]"), result.stderr


def test_the_package_and_its_command_give_the_same_code(tmp_path):
    program = egisel.compile(SCALE.encode(), "gfx900", level=1)
    (tmp_path / "k.ll").write_text(SCALE)
    command = [Path(sys.executable).with_name("egisel"), "compile", "k.ll", "-O1", "--mcpu", "gfx900", "-o"]
    for name, wanted in [("k.hsaco", program.code_object()), ("k.o", program.object()), ("k.s", program.listing().encode())]:
        subprocess.run([*command, name], cwd=tmp_path, check=True)
        assert (tmp_path / name).read_bytes() == wanted
    assert [(it["name"], it["scratch"]) for it in program.statistics()] == [("scale", 0)]
    assert subprocess.run([*command, "k.txt"], cwd=tmp_path).returncode == 2


def test_errors_have_their_places():
    bad = SCALE.replace("%y = fmul float %x, %factor", "%y = call float @llvm.no.such(float %x)")
    with pytest.raises(egisel.InputError) as raised:
        egisel.compile(bad + bad.replace("@scale", "@other"), "gfx900")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.line, error.function) == (7, "scale") and "llvm.no.such" in error.message
    assert str(error).startswith("line 7, column ")
    for options in [{"processor": "gfx1"}, {}, {"processor": "gfx900", "level": 4}, {"processor": "gfx900", "fp_contract": "x"}]:
        with pytest.raises(egisel.OptionsError):
            egisel.compile(SCALE, **options)


def test_rules_and_libraries_are_arguments(tmp_path):
    (tmp_path / "false.rules").write_text("(equal wrong (add ?x 1) ?x)")
    with pytest.raises(egisel.RuleError, match="wrong"):
        egisel.compile(SCALE, "gfx900", rules=tmp_path)
    caller = SCALE.replace("fmul float %x, %factor", "call float @f(float %x)") + "declare float @f(float)"
    (tmp_path / "f.ll").write_text("define float @f(float %x) {\n %y = fadd float %x, 1.0\n ret float %y\n}")
    for library in [tmp_path / "f.ll", egisel.Library((tmp_path / "f.ll").read_bytes())]:
        program, out = egisel.compile(caller, "gfx900", libraries=[library]), np.zeros(2, np.float32)
        egisel.run(program, "scale", out, np.float32([1, 2]), np.float32(0), grid=2, workgroup=2)
        assert out.tolist() == [2, 3]


def test_a_view_is_updated_in_place():
    out = np.zeros((2, 4), np.float32)
    run = scale(out[:, ::2], np.arange(4, dtype=np.float32), np.float32(3))
    assert out.tolist() == [[0, 0, 3, 0], [6, 0, 9, 0]]
    assert run.cycles > run.instructions > 0


def test_launches_that_cannot_be_right_are_refused():
    ones, two = np.ones(4, np.float32), np.float32(2)
    with pytest.raises(TypeError, match="argument 2 is of type float"):
        scale(ones, ones.copy(), 2.0)
    with pytest.raises(TypeError, match="argument 1 holds >f4"):
        scale(ones, ones.astype(">f4"), two)
    for arguments, items, why in [
        ((ones, ones, two), 4, "overlaps argument 1"),
        ((np.broadcast_to(ones, 4), ones.copy(), two), 4, "read-only"),
        ((ones, ones.copy(), two), 5, "outside the buffer of argument 1"),
        ((ones, ones.copy(), np.float64(2)), 4, "argument 2 has 4 bytes"),
        ((ones, ones.copy(), two), 2000, "must have 1 to 1024"),
    ]:
        with pytest.raises(egisel.LaunchError, match=why):
            scale(*arguments, items=items)
    assert ones.tolist() == [1] * 4


def test_other_threads_run_while_one_compiles():
    # With no switch by the clock, the other thread runs only when this one releases the lock.
    interval, started, events = sys.getswitchinterval(), threading.Event(), []
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=lambda: (started.wait(), events.append("other")))
    thread.start()
    started.set()
    for _ in range(10):
        egisel.compile(MANY, "gfx900")
    events.append("compiled")
    sys.setswitchinterval(interval)
    thread.join()
    assert events[0] == "other"


def compile_many():
    return egisel.compile(MANY, "gfx900").code_object()


def test_a_forked_process_compiles_a_large_module():
    wanted = compile_many()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(compile_many).get(300) == wanted
