"""The table of accel-run's options and their ACCEL_* variables.

To add an option: add a row here and a member to `struct options` in base/run/options.h, then run
scripts/gen/options.py, which updates the accel-run script, the C parser, the completion and the
manuals.
"""

from dataclasses import dataclass
from enum import Enum

from quirk_table import QUIRKS


class Kind(Enum):
    """What an option's value is. The comments give the type of its member in `struct options`."""

    SWITCH = "switch"  # bool. The option takes no value; its variable takes 1 or 0
    CHOICE = "choice"  # an enum: one of `choices`
    SET = "set"  # unsigned: a bit for each of `choices` in a comma-separated list, or "all"
    COUNT = "count"  # unsigned, from 1 to `maximum`
    SECONDS = "seconds"  # uint64_t, in nanoseconds
    TEXT = "text"  # const char *
    PATH = "path"  # const char *, which the accel-run script makes absolute
    CUSTOM = "custom"  # anything: base/run/options.c has a function parse_MEMBER
    COMMAND = "command"  # none: accel-run does this instead of running a program


@dataclass(frozen=True, kw_only=True)
class Option:
    name: str  # "kernel-timeout" gives --kernel-timeout, ACCEL_KERNEL_TIMEOUT and kernel_timeout
    kind: Kind
    value: str = ""  # the value's name in --help; completion offers files for FILE and for commands
    help: str = ""  # one phrase, for --help
    description: str = ""  # Markdown, for docs/usage.md and the manual page; `help` if empty
    default: str = ""
    choices: tuple[str, ...] = ()
    constants: str = ""  # the prefix of the choices' C constants: "GPU_" makes "auto" GPU_AUTO
    suggestions: tuple[str, ...] = ()  # what completion offers, if there are no `choices`
    maximum: int = 0
    implied_value: str = ""  # makes the value optional, so that it can only follow "="
    is_repeatable: bool = False  # the values are joined with commas
    member: str = ""  # of `struct options`, if it is not named after the option


RUNNING = [
    Option(
        name="devices",
        kind=Kind.COUNT,
        value="N",
        maximum=16,
        help="emulated GPUs, from 1 to 16",
        description="The number of [emulated GPUs](devices.md), from 1 to 16. "
        "`CUDA_VISIBLE_DEVICES` chooses among them.",
        default="1",
    ),
    Option(
        name="memory",
        kind=Kind.CUSTOM,
        value="SIZE",
        help="memory of each, such as 8G, 1.5GiB or 512M",
        description="The memory of each device, such as `8G`, `8gb`, `1.5GiB` or `512M`. "
        "Units are powers of 1024, however they are spelt.",
        default="8G",
    ),
    Option(
        name="arch",
        kind=Kind.CUSTOM,
        value="ARCH",
        suggestions=("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"),
        help="compute capability, such as sm_90, 90 or 9.0",
        description="The compute capability, such as `sm_90`, `90` or `9.0`.",
        default="the lowest that the program's PTX needs, from 8.0 up",
    ),
    Option(
        name="pageable-access",
        kind=Kind.SWITCH,
        help="model a machine whose GPUs may touch pageable host memory",
        description="Model a machine whose GPUs "
        "[may touch pageable host memory](devices.md#who-may-touch-what), and say so in the "
        "device's attributes. Without it, a kernel or library routine that does gets "
        "`cudaErrorIllegalAddress`.",
    ),
    Option(
        name="threads",
        kind=Kind.COUNT,
        value="N",
        maximum=1024,
        help="threads that run kernels",
        description="The number of threads that run kernels. A core is usable if the cgroup quota "
        "and the affinity mask with which the process started allow it.",
        default="one for each usable core",
    ),
    Option(
        name="engine",
        kind=Kind.CHOICE,
        value="ENGINE",
        choices=("auto", "interp", "jit"),
        constants="ENGINE_",
        help="auto, interp or jit",
        description="Whether kernels are compiled once they are hot, never, or at once.",
        default="auto",
    ),
    Option(
        name="torch-kernels",
        kind=Kind.CHOICE,
        value="KIND",
        choices=("auto", "cuda", "cpu"),
        constants="TORCH_KERNELS_",
        help="auto, or run PyTorch's cuda or cpu kernels",
        description="Whether PyTorch's operators on CUDA tensors run its CUDA kernels or its "
        "[CPU kernels](pytorch.md). With `auto`, the CUDA kernels run if the build has their PTX.",
        default="auto",
    ),
    Option(
        name="gpu",
        kind=Kind.CHOICE,
        value="WHEN",
        choices=("never", "auto"),
        constants="GPU_",
        help="never, or auto to step aside if a GPU works",
        description="With `auto`, run the program untouched if NVIDIA's driver finds a GPU.",
        default="never",
    ),
    Option(
        name="unpatched",
        kind=Kind.SWITCH,
        help="leave CUDA alone until the program calls accel_patch_cuda()",
        description="Leave CUDA alone until the program calls `accel_patch_cuda()` from "
        "[`<accel.h>`](patching.md).",
    ),
    Option(
        name="no-quirks",
        kind=Kind.SET,
        value="LIST",
        choices=tuple(quirk.name for quirk in QUIRKS),
        is_repeatable=True,
        member="disabled_quirks",
        help="switch off what is done for particular applications: all, or the quirks named in "
        "the manual",
        description="Switch off [quirks](#quirks), the things that accel-run does for particular "
        "applications: `all`, or those in a list separated by commas.",
    ),
    Option(
        name="trace",
        kind=Kind.SWITCH,
        help="log each CUDA call with its arguments and result",
    ),
    Option(
        name="stats",
        kind=Kind.SWITCH,
        help="end with each kernel's launches and time, and peak memory",
        description="As each process ends, list its kernels with their launches and time, and its "
        "peak memory.",
    ),
    Option(
        name="report",
        kind=Kind.PATH,
        value="FILE",
        help="write the same as JSON, for all the processes together",
        description="Write the statistics [as JSON](formats.md#the-report), in one file for all "
        "the processes. It is also written if SIGTERM ends the run, and names the kernels that "
        "were running.",
    ),
    Option(
        name="expect-kernels",
        kind=Kind.SWITCH,
        help="fail if no process ran a kernel or a library routine",
        description="Exit with 99 in place of 0 if no process ran a kernel or a library routine, "
        "as when every test skips.",
    ),
]

TESTING = [
    Option(
        name="check",
        kind=Kind.SET,
        value="LIST",
        implied_value="all",
        choices=("memory", "race", "init", "sync", "leak", "stream"),
        constants="CHECK_",
        member="checks",
        help="look for bugs: all, or some of memory,race,init,sync,leak,stream",
        description="[Look for bugs](check.md), with `all` the checks or with those in a list "
        "separated by commas: `memory` (bounds, alignment, freed memory, bad frees and copies, and "
        "pointers used on the wrong side), `race` (in shared memory, and between blocks), `init` "
        "(memory that was never written), `sync` (barriers and member masks), `stream` (a missing "
        "synchronisation between streams, or with the host) and `leak`. Build with `-lineinfo -g` "
        "to be given files and lines.",
    ),
    Option(
        name="suppressions",
        kind=Kind.PATH,
        value="FILE",
        help="leave out the findings that match its CHECK:PATTERN lines",
        description="[Leave out](check.md#suppressions) the findings that match a line "
        "`CHECK:PATTERN` of the file. The pattern is looked for in the kernel's name, its source "
        "lines and the host's backtrace; `*` stands for any text, or for any check.",
    ),
    Option(
        name="junit",
        kind=Kind.PATH,
        value="FILE",
        help="write the findings and the verdict as JUnit's XML",
        description="Write the findings and the verdict [as JUnit's XML](formats.md#junit), in one "
        "file for all the processes.",
    ),
    Option(
        name="streams",
        kind=Kind.CHOICE,
        value="MODE",
        choices=("sync", "async", "late"),
        constants="STREAMS_",
        help="sync, async for real overlap, or late to expose a missing synchronisation",
        description="[When work runs](streams.md): before its call returns; beside the program, as "
        "on a GPU; or as late as CUDA allows, so that a missing synchronisation gives the wrong "
        "answer.",
        default="sync",
    ),
    Option(
        name="fail",
        kind=Kind.CUSTOM,
        value="CALL:N",
        is_repeatable=True,
        member="failures",
        help="make the Nth call of a function fail, as in cudaMalloc:3",
        description="[Make the Nth call of a function fail](#testing-error-paths) in each process, "
        "as in `cudaMalloc:3`. It may be repeated.",
    ),
    Option(
        name="kernel-timeout",
        kind=Kind.SECONDS,
        value="SECONDS",
        help="end a kernel that runs for longer, and show where it was",
        description="[End a kernel](streams.md#work-that-never-ends) that runs for longer with "
        "`cudaErrorLaunchTimeout`, and show where its threads were.",
    ),
    Option(
        name="nccl-interface",
        kind=Kind.TEXT,
        value="NAME",
        help="the network on which NCCL's ranks meet",
        description="The network interface on which [NCCL's ranks](libraries.md#nccl) listen. "
        "It overrides `NCCL_SOCKET_IFNAME`.",
        default="loopback",
    ),
    Option(
        name="nccl-timeout",
        kind=Kind.SECONDS,
        value="SECONDS",
        help="how long a rank waits for another",
        default="600",
    ),
]

COMMANDS = [
    Option(
        name="inspect",
        kind=Kind.COMMAND,
        value="NAME",
        help="say whether a program, library, folder or Python package will run",
        description="Say whether a program, a library, a folder of them or a Python package will "
        "run, without running it. The status is 0 if nothing is lacking, and 1 if something is.",
    ),
    Option(
        name="inspect-full",
        kind=Kind.COMMAND,
        value="NAME",
        help="the same, but load every kernel, however many there are",
    ),
    Option(
        name="doctor",
        kind=Kind.COMMAND,
        help="check this installation by running a kernel",
        description="Check the installation by running a kernel. The status is 1 if a check fails.",
    ),
    Option(
        name="learn",
        kind=Kind.COMMAND,
        value="ARCHIVE",
        help="learn to recognise a libcudart_static.a in stripped programs",
    ),
    Option(name="version", kind=Kind.COMMAND),  # only the synopsis shows a row with no `help`
]

# The paragraphs of --help.
GROUPS = [RUNNING, TESTING, COMMANDS]

# Variables that have no option: those for work on accel-run itself, and one that it sets.
VARIABLES_ONLY = [
    Option(name="simd", kind=Kind.CUSTOM),  # arch/simd.h has the choices
    Option(name="dump-ir", kind=Kind.SWITCH),
    Option(name="validate-ir", kind=Kind.SWITCH),
    Option(
        name="skip-passes",
        kind=Kind.SET,
        choices=("inline", "simplify", "dead-code"),
        constants="PASS_",
    ),
    Option(name="perf-map", kind=Kind.SWITCH),
    Option(name="compiler", kind=Kind.TEXT),
    Option(name="run", kind=Kind.CUSTOM, member="runs"),
]
