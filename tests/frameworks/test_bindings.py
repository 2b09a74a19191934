"""Tests cuda-bindings, by compiling a kernel with NVRTC and with nvJitLink and running it."""

import numpy as np
import pytest
from cuda.bindings import driver, nvjitlink, nvrtc, runtime

KERNEL = b"""extern __device__ int square(int);
extern "C" __global__ void k(int *p) { p[threadIdx.x] = square(threadIdx.x); }"""
SQUARE = b"__device__ int square(int x) { return x * x; }"


def ok(answer):
    assert answer[0] == 0
    return answer[-1]


def compile_to(form, source, *options):
    program = ok(nvrtc.nvrtcCreateProgram(source, b"k.cu", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, 1 + len(options), [b"-arch=sm_80", *options]))
    code = b" " * ok(getattr(nvrtc, f"nvrtcGet{form}Size")(program))
    ok(getattr(nvrtc, f"nvrtcGet{form}")(program, code))
    return code


def check_squares(cubin):
    out = ok(runtime.cudaMalloc(4 * 32))
    kernel = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(cubin)), b"k"))
    pointer = np.array([out], np.uint64)
    arguments = np.array([pointer.ctypes.data], np.uint64)
    ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, 0, arguments.ctypes.data, 0))
    result = np.zeros(32, np.int32)
    ok(driver.cuMemcpyDtoH(result, out, result.nbytes))
    np.testing.assert_array_equal(result, np.arange(32) ** 2)


def test_nvrtc():
    check_squares(compile_to("CUBIN", SQUARE + KERNEL))


@pytest.mark.parametrize("forms", ["PTX CUBIN", "LTOIR LTOIR", "LTOIR PTX"])
def test_nvjitlink(forms):
    options = ["-arch=sm_80", *(["-lto"] if "LTOIR" in forms else [])]
    link = nvjitlink.create(len(options), options)
    for form, source in zip(forms.split(), [KERNEL, SQUARE], strict=True):
        code = compile_to(form, source, b"-dlto" if form == "LTOIR" else b"-rdc=true")
        nvjitlink.add_data(link, getattr(nvjitlink.InputType, form), code, len(code), form)
    nvjitlink.complete(link)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(link))
    nvjitlink.get_linked_cubin(link, cubin)
    nvjitlink.destroy(link)
    check_squares(bytes(cubin))
