"""Compiles a kernel through ctypes, and writes its code object to standard output.

Usage: python3 answer.py path/to/libegisel_c.so
"""

import ctypes as c
import sys

IR = b"""define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
  store i32 42, ptr addrspace(1) %out
  ret void
}
"""
CODE_OBJECT = 0


class Result(c.Structure):
    _fields_ = (
        ("status", c.c_int),
        ("message", c.c_char_p),
        ("line", c.c_size_t),
        ("column", c.c_size_t),
        ("data", c.c_void_p),
        ("size", c.c_size_t),
        ("statistics", c.c_char_p),
    )


def load(path: str) -> c.CDLL:
    egisel = c.CDLL(path)
    egisel.egisel_new.restype = c.c_void_p
    egisel.egisel_set.argtypes = (c.c_void_p, c.c_char_p, c.c_char_p)
    egisel.egisel_compile.argtypes = (c.c_void_p, c.c_char_p, c.c_size_t, c.c_int)
    egisel.egisel_set.restype = egisel.egisel_compile.restype = c.POINTER(Result)
    egisel.egisel_free.argtypes = egisel.egisel_free_result.argtypes = (c.c_void_p,)
    return egisel


def take(egisel: c.CDLL, pointer: "c._Pointer[Result]") -> bytes:
    """Frees a result, and returns its data or raises its error."""
    try:
        result = pointer.contents
        if result.status != 0:
            raise ValueError(f"{result.line}:{result.column}: {result.message.decode()}")
        return c.string_at(result.data, result.size)
    finally:
        egisel.egisel_free_result(pointer)


def compile_ir(egisel: c.CDLL, ir: bytes, processor: str) -> bytes:
    compiler = egisel.egisel_new()
    try:
        take(egisel, egisel.egisel_set(compiler, b"mcpu", processor.encode()))
        return take(egisel, egisel.egisel_compile(compiler, ir, len(ir), CODE_OBJECT))
    finally:
        egisel.egisel_free(compiler)


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_ir(load(sys.argv[1]), IR, "gfx900"))
