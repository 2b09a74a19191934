"""What the generated wrappers need to know of each library, by the name of its folder in shim/."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Api:
    prefix: str  # of the functions that do the work
    result: str  # the type of an error code
    not_supported: str
    failures: tuple[str, str]  # what --fail gives: for want of memory, and in general
    unavailable: str = ""  # what a call flagged `acquires` gives as the patch comes off
    gate: str = ""  # an error code that stops every call not flagged `early`
    record: str = ""  # sees each error code on its way out, and gives the one to return
    log_failure: str = ""  # is then told the name and the code of a call that failed
    unrecorded: frozenset[str] = frozenset()
    stream: str = ""  # the type of a stream
    per_thread_stream: str = ""
    # For each type of parameter that points at a stream's holder, the member that holds it.
    stream_members: dict[str, str] = field(default_factory=dict)
    # For each call whose `flags` of 0 mean the caller's default stream, what they become.
    per_thread_flags: dict[str, str] = field(default_factory=dict)
    # A build may also answer for an earlier major version, with the functions that it kept.
    also_serves: dict[int, int] = field(default_factory=dict)
    # Pointers may be the device's, which a trace must not follow.
    takes_device_pointers: bool = False


def library(prefix: str, result: str, stem: str, *codes: str) -> Api:
    """The codes, less their stem, are those of `not_supported` and `failures`."""
    not_supported, no_memory, failure = (stem + code for code in codes)
    return Api(prefix, result, not_supported, (no_memory, failure), takes_device_pointers=True)


# The calls whose answer depends on the copy that was called. See `takes_version` in face.h.
TAKES_VERSION = re.compile(
    r"cudaRuntimeGetVersion|cudaGetDriverEntryPoint"
    r"|(cublas|cublasLt|cufft|cupti|cusolver)Get(Version(_v2)?|CudartVersion|Property)"
)

USUAL = ("NOT_SUPPORTED", "ALLOC_FAILED", "EXECUTION_FAILED")

APIS = {
    "runtime": Api(
        prefix="rt_",
        result="cudaError_t",
        not_supported="cudaErrorNotSupported",
        failures=("cudaErrorMemoryAllocation", "cudaErrorUnknown"),
        unavailable="cudaErrorDevicesUnavailable",
        record="runtime_record",
        log_failure="runtime_log_failure",
        unrecorded=frozenset({"cudaGetLastError", "cudaPeekAtLastError"}),
        stream="cudaStream_t",
        per_thread_stream="cudaStreamPerThread",
        stream_members={"const cudaLaunchConfig_t *": "stream"},
        per_thread_flags=dict.fromkeys(
            ["cudaGetDriverEntryPoint", "cudaGetDriverEntryPointByVersion"],
            "cudaEnablePerThreadDefaultStream",
        ),
        also_serves={12: 11},
    ),
    "driver": Api(
        prefix="drv_",
        result="CUresult",
        not_supported="CUDA_ERROR_NOT_SUPPORTED",
        failures=("CUDA_ERROR_OUT_OF_MEMORY", "CUDA_ERROR_UNKNOWN"),
        unavailable="CUDA_ERROR_DEVICE_UNAVAILABLE",
        gate="driver_gate()",
        record="driver_record",
        log_failure="driver_log_failure",
        stream="CUstream",
        per_thread_stream="CU_STREAM_PER_THREAD",
        stream_members={"const CUlaunchConfig *": "hStream"},
    ),
    "nvml": Api(
        prefix="ml_",
        result="nvmlReturn_t",
        not_supported="NVML_ERROR_NOT_SUPPORTED",
        failures=("NVML_ERROR_MEMORY", "NVML_ERROR_UNKNOWN"),
        gate="nvml_gate()",
    ),
    "cublas": library("blas_", "cublasStatus_t", "CUBLAS_STATUS_", *USUAL),
    "cublaslt": library("lt_", "cublasStatus_t", "CUBLAS_STATUS_", *USUAL),
    "cudnn": library("dnn_", "cudnnStatus_t", "CUDNN_STATUS_", *USUAL),
    "cufft": library(
        "fft_", "cufftResult", "CUFFT_", "NOT_SUPPORTED", "ALLOC_FAILED", "EXEC_FAILED"
    ),
    "cupti": library(
        "pti_", "CUptiResult", "CUPTI_ERROR_", "NOT_SUPPORTED", "OUT_OF_MEMORY", "UNKNOWN"
    ),
    "curand": library(
        "rand_",
        "curandStatus_t",
        "CURAND_STATUS_",
        "INTERNAL_ERROR",
        "ALLOCATION_FAILED",
        "LAUNCH_FAILURE",
    ),
    "cusolver": library("solver_", "cusolverStatus_t", "CUSOLVER_STATUS_", *USUAL),
    "cusparse": library("sparse_", "cusparseStatus_t", "CUSPARSE_STATUS_", *USUAL),
    "nccl": library("comm_", "ncclResult_t", "nccl", "InvalidUsage", "SystemError", "SystemError"),
}
