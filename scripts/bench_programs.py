"""Times the real programs of tests/bench/programs: on CUDA under accel-run, with an empty kernel
cache and then a warm one, and on their own CPU back ends without accel-run."""

import math
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIMED_RUNS = 2
TOLERANCE = 0.02  # trajectories and trees part ways when sums are taken in another order


@dataclass
class Program:
    environment: str  # as scripts/setup names it
    script: str
    arguments: tuple[str, ...] = ()

    def run(self, device: str, cache: Path, *options: str) -> dict[str, float]:
        tools = ROOT / ".deps" / self.environment / "bin"
        emulator = [str(ROOT / "build/accel-run"), "--expect-kernels", *options]
        prefix = emulator if device == "cuda" else []
        script = ROOT / "tests/bench/programs" / self.script
        variables = {"PATH": f"{tools}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(cache)}
        with tempfile.TemporaryDirectory() as folder:
            output = subprocess.check_output(
                [*prefix, tools / "python", "-B", script, device, *self.arguments],
                cwd=folder,
                env=os.environ | variables,
                text=True,
            )
        return {name: float(value) for name, value in map(str.split, output.splitlines())}


PROGRAMS = {
    "torch-mlp": Program("torch", "training.py", ("mlp",)),
    "torch-transformer": Program("torch", "training.py", ("transformer",)),
    "torch-depthwise": Program("torch", "training.py", ("convolutions",)),
    "xgboost": Program("packages/xgboost", "boosting.py"),
    "openmm": Program("packages/openmm", "water_openmm.py"),
    "gromacs": Program("packages/gromacs", "water_gromacs.py"),
    "jax-mlp": Program("packages/jax", "mlp_jax.py"),
    "triton-product": Program("torch-pypi", "half_product.py"),
}


def measure(name: str) -> tuple[float, float, float]:
    """Seconds: cold, warm and on the CPU. The last two take turns, and each is its best run."""
    program = PROGRAMS[name]
    subprocess.run([ROOT / "scripts/setup", program.environment], stdout=sys.stderr, check=True)
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder)
        # By default a short job takes several runs to fill the cache, and compiles during each.
        warming = [program.run("cuda", cache), program.run("cuda", cache, "--engine", "jit")]
        timed = [(program.run("cuda", cache), program.run("cpu", cache)) for _ in range(TIMED_RUNS)]
    ours, theirs = zip(*timed, strict=True)
    for run in [*warming, *ours]:
        if not math.isclose(run["figure"], theirs[0]["figure"], rel_tol=TOLERANCE):
            sys.exit(f"bench: {name} gave {run['figure']}, and {theirs[0]['figure']} on the CPU")
    warm, cpu = (min(run["seconds"] for run in runs) for runs in (ours, theirs))
    return warming[0]["seconds"], warm, cpu
