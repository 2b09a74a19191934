"""NVRTC, nvJitLink and nvPTXCompiler, linked statically into a program built without accel-run."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TOOLKIT = ROOT / ".deps/packages/static_compilers/targets/x86_64-linux"
ARCHIVES = ["nvrtc", "nvrtc-builtins", "nvJitLink", "nvptxcompiler"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "job"
    source = Path(__file__).with_name("job.cpp")
    libraries = [TOOLKIT / f"lib/lib{name}_static.a" for name in ARCHIVES]
    libraries.append(ROOT / "build/interpose/libcuda.so.1")
    subprocess.run(["c++", "-I", TOOLKIT / "include", source, *libraries, "-o", path], check=True)
    return path


@pytest.mark.parametrize("compiler", ["nvrtc", "nvptxcompiler", "nvjitlink", "nvjitlink-lto"])
def test_cubin_keeps_its_ptx(package, program, compiler):
    assert package.succeeds(program, compiler).stdout == "4242"
