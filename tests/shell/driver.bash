# shellcheck shell=bash
# For the shell tests that load a file of device code through the driver.

# Calls the driver as bindings do, through dlopen, and prints what the file's kernel stores.
run_file() {
    accel-run python3 -c '
import sys
from ctypes import CDLL, byref, c_int, c_void_p, pointer
cuda, context, module, kernel, out, value = CDLL("libcuda.so.1"), *(c_void_p() for _ in range(4)), c_int()
print(cuda.cuInit(0) or cuda.cuCtxCreate_v2(byref(context), 0, 0)
    or cuda.cuModuleLoad(byref(module), sys.argv[1].encode())
    or cuda.cuModuleGetFunction(byref(kernel), module, b"k") or cuda.cuMemAlloc_v2(byref(out), 4)
    or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, pointer(pointer(out)), None)
    or cuda.cuMemcpyDtoH_v2(byref(value), out, 4) or value.value)' "$1"
}

write_ptx() {
    printf '%s\n' '.version 8.0' '.target sm_80' '.address_size 64' \
        '.visible .entry k(.param .u64 p) {' '.reg .b64 %a; // the result' \
        'ld.param.u64 %a, [p];' 'st.u32 [%a], 4242;' 'ret;' '}' >k.ptx
}
