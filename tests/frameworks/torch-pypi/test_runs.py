"""Whole runs of PyPI's PyTorch: building the bridge, accel-run's options, and exit statuses."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

ADD = "print((torch.ones(3, device='cuda') + 1).sum().item())"
BUILDING = "building the bridge"
TORCH = Path(torch.__file__).parent

TRAINING = """
    from torch import nn
    def train(device):
        torch.manual_seed(0)
        model = nn.Sequential(
            nn.Embedding(10, 8), nn.Conv1d(4, 4, 3, padding=1), nn.BatchNorm1d(4),
            nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True), nn.Flatten(),
            nn.Linear(32, 3),
        ).to(device)
        x, y = torch.randint(10, (6, 4)).to(device), torch.randint(3, (6,)).to(device)
        optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
        for _ in range(3):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
        return loss.item(), x[x > 4].sum().item()
    torch.testing.assert_close(train("cuda"), train("cpu"), rtol=1e-4, atol=1e-4)
"""

MISSING_WAIT = """
    x = torch.zeros(1000, device="cuda")
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with first:
        x.add_(1)
    if {waits}:
        second.wait_stream(first)
    with second:
        print((x * 2).sum().item())
"""


def test_ranks_that_start_together_share_one_build(run, tmp_path):
    python = f'{sys.executable} -c "import torch; {ADD}"'
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    first = run(["sh", "-c", f"{python} & {python} & {python}; wait"], **cache)
    assert first.stdout.split() == ["6.0"] * 3 and first.stderr.count(BUILDING) == 1
    second = run(ADD, **cache)
    assert BUILDING not in second.stderr and second.stderr.count("run as its CPU kernels") == 1


def test_a_missing_compiler_is_named(run, tmp_path):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    hide_compiler = f"import os; os.environ.update(PATH={str(tmp_path)!r}, CXX='')\n"
    result = run(hide_compiler + ADD, status=1, XDG_CACHE_HOME=str(tmp_path))
    assert "install the package g++" in result.stderr


def test_the_cuda_kernels_can_be_forced(run):
    assert "has no PTX" in run(ADD, "--torch-kernels=cuda", status=1).stderr


def test_operators_are_counted(run, tmp_path):
    report = tmp_path / "report.json"
    result = run(f"{ADD}; {ADD}", "--stats", "--expect-kernels", f"--report={report}")
    assert "         2  aten::add.Tensor\n" in result.stderr
    (process,) = json.loads(report.read_text())["processes"]
    assert {"name": "aten::add.Tensor", "calls": 2} in process["torch_operators"]


def test_an_operator_that_cannot_run_fails_the_run_even_if_caught(run):
    program = """
        try:
            torch._convert_weight_to_int4pack(torch.zeros(8, 64, dtype=torch.uint8).cuda(), 2)
        except NotImplementedError as error:
            print(error)
    """
    result = run(program, status=99)
    assert "aten::_convert_weight_to_int4pack" in result.stdout
    assert "aten::_convert_weight_to_int4pack is not supported" in result.stderr


def test_unpatching_restores_the_kernels(run):
    run("""
        import ctypes
        accel = ctypes.CDLL(None)
        is_replaced = lambda: "accel-run" in torch._C._dispatch_dump("aten::add.Tensor")
        assert torch.cuda.is_available() and is_replaced()
        assert accel.accel_unpatch_cuda() == 0 and not is_replaced()
        assert accel.accel_patch_cuda() == 0 and is_replaced()
        assert (torch.ones(3, device="cuda") + 1).sum().item() == 6
    """)


def test_a_kernel_that_the_program_registers_runs(run):
    run("""
        library = torch.library.Library("aten", "IMPL")
        library.impl("sin", lambda x: x + 7, "CUDA")
        assert torch.zeros(1, device="cuda").sin().item() == 7
    """)


def test_the_backward_pass_has_its_own_thread_without_the_quirk(run):
    program = """
        import threading
        x = torch.ones(3, device="cuda", requires_grad=True)
        x.register_hook(lambda _: print(threading.current_thread() is threading.main_thread()))
        x.sin().sum().backward()
    """
    assert run(program).stdout == "True\n"
    assert run(program, "--no-quirks=torch-backward-thread").stdout == "False\n"


def test_a_cpp_program(run, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <ATen/core/Tensor.h>
        #include <ATen/ops/ones.h>
        int main() { return at::ones({2, 2}, at::kCUDA).cumsum(0).sum().item<float>() != 6; }
    """)
    libraries = ["-Wl,--no-as-needed", "-lc10", "-ltorch_cpu", "-ltorch_cuda"]
    folders = [f"-I{TORCH}/include", f"-L{TORCH}/lib", f"-Wl,-rpath,{TORCH}/lib"]
    build = ["g++", "-std=c++20", "main.cpp", *folders, *libraries, "-Wl,--allow-shlib-undefined"]
    subprocess.run(build, cwd=tmp_path, check=True, env=os.environ | {"ACCEL_DISABLE": "1"})
    assert "run as its CPU kernels" in run([str(tmp_path / "a.out")]).stderr


@pytest.mark.parametrize(
    "option", ["--streams=late", "--streams=async", "--check=memory,init,stream"]
)
def test_training(run, option):
    run(TRAINING, option)


def test_a_missing_wait_gives_a_wrong_result_late_and_a_finding_under_check(run):
    right, wrong = (MISSING_WAIT.format(waits=waits) for waits in (True, False))
    assert run(right, "--streams=late").stdout == run(right, "--check=stream").stdout == "2000.0\n"
    assert run(wrong, "--streams=late").stdout == "0.0\n"
    assert "stream-race" in run(wrong, "--check=stream", status=99).stderr


def test_a_bad_index_in_queued_work_is_a_device_side_assertion(run):
    program = """
        x = torch.ones(3, device="cuda")[torch.tensor([5], device="cuda")]
        print("queued", flush=True)
        torch.cuda.synchronize()
    """
    result = run(program, "--streams=late", status=1)
    assert result.stdout == "queued\n"
    assert "aten::index.Tensor: index 5" in result.stderr and "device-side assert" in result.stderr


def test_capture_refuses_what_needs_the_data(run):
    program = """
        x = torch.ones(3, device="cuda")
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            x.nonzero()
    """
    assert "not permitted when stream is capturing" in run(program, status=1).stderr


def test_the_host_cannot_read_a_result(run):
    program = """
        import ctypes
        result = torch.ones(999, device="cuda").cos()
        ctypes.string_at(result.data_ptr(), 4)
    """
    assert "host-access" in run(program, "--check=memory", status=99).stderr


def test_check_sees_inside_the_caching_allocator(run, tmp_path):
    (tmp_path / "bugs.py").write_text("""if True:
        import gc, torch, triton, triton.language as tl

        @triton.jit
        def store(to, offset):
            tl.store(to + offset, 1.0)

        made, computed = torch.zeros(128, device="cuda"), torch.ones(256, device="cuda").cos()
        neighbor, freed = torch.zeros(128, device="cuda"), torch.zeros(77, device="cuda")
        store[(1,)](made, 128)
        distance = (freed.data_ptr() - made.data_ptr()) // 4
        del freed
        gc.collect()  # compiling a kernel leaves a copy of the globals in a cycle

        @triton.jit
        def store_again(to, offset):
            tl.store(to + offset, 1.0)

        @triton.jit
        def store_once_more(to, offset):
            tl.store(to + offset, 1.0)

        store_again[(1,)](computed, 256)
        store_once_more[(1,)](made, distance)
        torch.empty(77, device="cuda").sum()
    """)
    findings = run([sys.executable, str(tmp_path / "bugs.py")], "--check", status=99).stderr
    assert "0 bytes past the end of a 512-byte device allocation" in findings
    assert "0 bytes past the end of a 1024-byte device allocation" in findings
    assert "use-after-free: 4-byte store, 0 bytes into a freed 308-byte" in findings
    assert "reads 308 bytes, starting 0 bytes into a 308-byte device allocation, where" in findings
