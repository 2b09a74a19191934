"""Runs a package's job as a new user would: as installed, with an empty home and no toolkit.

Each folder here lists what to install in requirements.txt (PyPI) or conda.txt (conda-forge), and
scripts/setup puts that in .deps/packages. A job checks its own results against the CPU's.
"""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLKIT = ROOT / ".deps/cuda-13"
HANG_SECONDS = 3600
OUR_LINE = re.compile(r"^accel-run\b.*", re.MULTILINE)
# The arguments up to "--" are folders to cover, in a mount namespace that only the job sees.
HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'


def system_toolkits():
    roots = {*Path("/usr/local").glob("cuda*"), *Path("/opt").glob("cuda*")}
    if nvcc := shutil.which("nvcc"):
        roots.add(Path(nvcc).resolve().parents[1])
    return sorted({root.resolve() for root in roots} - {Path("/usr")})


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict

    @property
    def our_lines(self):
        return OUR_LINE.findall(self.stderr)

    @property
    def kernels(self):
        return [kernel for process in self.report["processes"] for kernel in process["kernels"]]


@dataclass
class Package:
    folder: Path
    home: Path

    @property
    def environment(self):
        return ROOT / ".deps/packages" / self.folder.name

    def run(self, *command, options=(), toolkit=False, variables=None):
        """Runs the command under accel-run, in the home folder, which lasts for one test."""
        report = self.home / "report.json"
        words = [ROOT / "build/accel-run", "--report", report, *options, *command]
        path = [self.environment / "bin", "/usr/bin", "/bin"]
        if toolkit:
            path.insert(1, (TOOLKIT / "bin").resolve())
        else:
            words = ["unshare", "-rm", "sh", "-c", HIDE, "sh", *system_toolkits(), "--", *words]
        result = subprocess.run(
            words,
            cwd=self.home,
            env={"HOME": self.home, "PATH": ":".join(map(str, path)), **(variables or {})},
            capture_output=True,
            errors="replace",
            timeout=HANG_SECONDS,
            check=False,
        )
        assert report.exists(), result.stderr
        report = json.loads(report.read_text())
        return Result(result.returncode, result.stdout, result.stderr, report)

    def succeeds(self, *command, quirk=None, **settings):
        """The command ran kernels and ended with 0. We said nothing but a line matching `quirk`."""
        result = self.run(*command, **settings)
        assert result.status == 0, result.stdout + result.stderr
        assert len(result.our_lines) == (1 if quirk else 0), result.stderr
        assert all(re.search(quirk, line) for line in result.our_lines), result.stderr
        assert result.kernels
        return result

    def job(self, *arguments, **settings):
        """The same for the folder's job.py."""
        return self.succeeds("python", self.folder / "job.py", *arguments, **settings)


@pytest.fixture
def package(request, tmp_path):
    return Package(request.path.parent, tmp_path)
