"""The table of quirks: everything that accel-run does for one particular application.

To add a quirk: add a row here and run scripts/gen/options.py. A row that only sets variables or
gives advice needs no code. For anything else, guard the code with quirk_is_enabled(QUIRK_NAME).
"""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Build:
    """Recognises the affected builds of a library or program, even if static or stripped."""

    kernel_prefix: str  # it registers a kernel whose mangled name starts with this,
    # If only some such builds are affected:
    has_string: str = ""  # its .rodata section has this string,
    lacks_string: str = ""  # and lacks this one, which came with the fix or soon after


@dataclass(frozen=True, kw_only=True)
class MissingPtxAdvice:
    """Replaces the usual advice to rebuild, for a library that users install as a binary."""

    file_prefix: str  # of the library's file name
    text: str  # follows "this build of APPLICATION has no PTX, only sm_90, "


@dataclass(frozen=True, kw_only=True)
class Quirk:
    name: str  # for --no-quirks
    application: str
    versions: str  # those that need it
    reason: str  # Markdown, for docs/usage.md and the manual page

    # Variables to set, unless the user has given them a value. In a value, $accel_cache is
    # accel-run's cache folder and $accel_lib is the folder of its libraries.
    variables: dict[str, str] = field(default_factory=dict)
    # With this, the variables are set only in a process that loads such a build, while the build's
    # constructors run, and their values must be plain text. Otherwise the whole run gets them.
    only_for: Build | None = None
    # A variable that lists flags, and a "--flag=value" to add to the user's unless they have that
    # flag. It needs `only_for`.
    flag: tuple[str, str] | None = None
    # Printed once when `only_for` matches. A quirk that changes which kernels run must have one.
    notice: str = ""

    advice: MissingPtxAdvice | None = None
    effect: str = ""  # what the quirk does, if that is done by code which calls quirk_is_enabled()


SEPARATE_CACHE = (
    "A cubin that was cached without accel-run has no PTX, and one cached with it is tuned for "
    "the emulated device."
)

QUIRKS = [
    Quirk(
        name="cupy-cache",
        application="CuPy",
        versions="all",
        reason=SEPARATE_CACHE,
        variables={"CUPY_CACHE_DIR": "$accel_cache/cupy"},
    ),
    Quirk(
        name="numba-cache",
        application="Numba",
        versions="all",
        reason="As for `cupy-cache`.",
        variables={"NUMBA_CACHE_DIR": "$accel_cache/numba"},
    ),
    Quirk(
        name="pycuda-cache",
        application="PyCUDA",
        versions="all",
        reason="As for `cupy-cache`.",
        variables={"PYCUDA_CACHE_DIR": "$accel_cache/pycuda"},
    ),
    Quirk(
        name="triton-cache",
        application="Triton",
        versions="all",
        reason="As for `cupy-cache`.",
        variables={"TRITON_CACHE_DIR": "$accel_cache/triton"},
    ),
    Quirk(
        name="triton-ptxas",
        application="Triton",
        versions="all",
        reason="Machine code cannot be run, so a stand-in for `ptxas` gives the PTX back.",
        variables={
            "TRITON_PTXAS_PATH": "$accel_lib/ptxas-for-triton",
            "TRITON_PTXAS_BLACKWELL_PATH": "$accel_lib/ptxas-for-triton",
        },
    ),
    Quirk(
        name="triton-libcuda",
        application="Triton",
        versions="all",
        reason="Triton links its launchers with `libcuda.so.1`, and must find accel-run's.",
        variables={"TRITON_LIBCUDA_PATH": "$accel_lib"},
    ),
    Quirk(
        name="cutlass-line-info",
        application="CUTLASS's Python language",
        versions="all",
        reason="Its compiler is static and stripped, and keeps the PTX in a cubin only along with "
        "line information.",
        variables={"CUTE_DSL_LINEINFO": "1"},
    ),
    Quirk(
        name="torch-inductor-cache",
        application="PyTorch",
        versions="2.0 and later",
        reason="As for `cupy-cache`, for `torch.compile`.",
        variables={"TORCHINDUCTOR_CACHE_DIR": "$accel_cache/inductor"},
    ),
    Quirk(
        name="torch-kernel-cache",
        application="PyTorch",
        versions="all",
        reason="As for `cupy-cache`, for the kernels that PyTorch compiles with NVRTC.",
        variables={"USE_PYTORCH_KERNEL_CACHE": "0"},
    ),
    Quirk(
        name="torch-backward-thread",
        application="PyTorch",
        versions="all, when [CPU kernels](pytorch.md) run",
        reason="A second thread has a second OpenMP team, and the two make small models up to "
        "three times as slow.",
        effect="Runs the backward pass on the calling thread, as "
        "`torch.autograd.set_multithreading_enabled(False)` does",
    ),
    Quirk(
        name="torch-ptx-advice",
        application="PyTorch",
        versions="PyPI's wheels",
        reason="The wheels have only machine code, and few users can rebuild them.",
        advice=MissingPtxAdvice(
            file_prefix="libtorch_cuda",
            text="as PyPI's wheels do, and this kernel was not replaced with a CPU kernel; "
            "conda-forge's build has PTX: "
            "CONDA_OVERRIDE_CUDA=12.9 conda install -c conda-forge pytorch-gpu",
        ),
    ),
    Quirk(
        name="onnxruntime-ptx-advice",
        application="ONNX Runtime",
        versions="PyPI's wheels without PTX, such as 1.32",
        reason="As for `torch-ptx-advice`.",
        advice=MissingPtxAdvice(
            file_prefix="libonnxruntime_providers_cuda",
            text="but an older one has it: pip install onnxruntime-gpu==1.23.2",
        ),
    ),
    Quirk(
        name="faiss-ptx-advice",
        application="faiss",
        versions="PyPI's `faiss-gpu-cu12`",
        reason="As for `torch-ptx-advice`.",
        advice=MissingPtxAdvice(
            file_prefix="libfaiss",
            text="but two others have it; uninstall it, then pip install faiss-gpu==1.15.1, or "
            "CONDA_OVERRIDE_CUDA=12.9 conda install -c conda-forge 'faiss=1.10.0=*cuda*'",
        ),
    ),
    Quirk(
        name="xla-autotune",
        application="JAX and TensorFlow",
        versions="all",
        reason="XLA would time dozens of kernels for each product, and the times say nothing about "
        "a GPU.",
        only_for=Build(kernel_prefix="_ZN15stream_executor"),
        flag=("XLA_FLAGS", "--xla_gpu_autotune_level=0"),
    ),
    Quirk(
        name="xla-products",
        application="JAX and TensorFlow",
        versions="all",
        reason="Tuning chooses between cuBLAS and kernels that XLA writes with Triton. Without it, "
        "XLA takes Triton's smallest tiles. Those are very slow, and for 8-bit integers JAX 0.10 "
        "writes PTX for them that counts each term twice.",
        only_for=Build(kernel_prefix="_ZN15stream_executor"),
        flag=("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false"),
        notice="will multiply matrices with cuBLAS, not with XLA's own kernels",
    ),
    Quirk(
        name="tensorflow-autotune",
        application="TensorFlow",
        versions="all",
        reason="As for `xla-autotune`, for the convolutions that TensorFlow runs without XLA.",
        only_for=Build(kernel_prefix="_ZN10tensorflow"),
        variables={"TF_CUDNN_USE_AUTOTUNE": "0", "TF_DISABLE_RZ_CHECK": "1"},
    ),
    # The racy fusions came with llama.cpp's pull requests 16130 (top-k for mixtures of experts,
    # 25 September 2025) and 16715 (a product with its gate), and were fixed by 19916 and 21566
    # (8 April 2026). The fixes left no mark in a stripped binary, so a fixed build is recognised
    # by the name of a variable that ggml has read since 15 April.
    Quirk(
        name="ggml-fusion",
        application="llama.cpp, and others built on ggml",
        versions="25 September 2025 to 15 April 2026",
        reason="These builds [fuse kernels](libraries.md#llamacpp) even where the output overlaps "
        "the input. A GPU's timing mostly hides that race; here it gives wrong results.",
        only_for=Build(
            kernel_prefix="_Z13topk_moe_cuda",
            has_string="GGML_CUDA_DISABLE_FUSION",
            lacks_string="GGML_CUDA_P2P",
        ),
        variables={"GGML_CUDA_DISABLE_FUSION": "1"},
        notice="is a build of ggml whose fused kernels have a race, so they will not be run",
    ),
    Quirk(
        name="nvcc-native",
        application="nvcc, and whatever runs `ptxas`",
        versions="all",
        reason="`-arch=native`, `code=sm_80` and `ptxas` itself give only machine code.",
        effect="[Keeps the PTX](compatibility.md#compilers) in what `ptxas`, `nvlink` and "
        "`fatbinary` write",
    ),
    Quirk(
        name="thrust-merge",
        application="Thrust, but it applies to every kernel",
        versions="all",
        reason="Thrust's merges read past the end of a tile, choose what to load next by what "
        "they find there, and use none of it.",
        effect="`--check=init` lets an unwritten value from shared memory be part of the address "
        "of a load from shared memory",
    ),
]
