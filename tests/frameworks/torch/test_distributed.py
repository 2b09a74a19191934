"""Tests torchrun with the nccl back end, on one host and on two, which are network namespaces."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
import ranks
import torch
import torch.cuda.nccl

ACCEL_RUN = Path(__file__).parents[3] / "build/accel-run"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
# These addresses are on a virtual link between the namespaces, which have no other network.
ADDRESSES = ["192.0.2.1", "192.0.2.2"]


def run_together(commands: list[list[str]]) -> None:
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(command)) for command in commands]
        for process in processes:
            stack.callback(process.terminate)
        for process in processes:
            assert process.wait(timeout=900) == 0


def expect_result_of_one_process(folder: Path) -> None:
    torch.manual_seed(0)
    model = ranks.new_model()
    ranks.train(model, torch.device("cpu"))
    first, second = (torch.load(folder / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, model.state_dict())
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.fixture
def hosts() -> Iterator[list[list[str]]]:
    """Gives, for each of two hosts, the prefix that runs a command there."""
    with ExitStack() as stack:

        def new_host(command: list[str]) -> tuple[int, list[str]]:
            keeper = subprocess.Popen(
                [*command, "--net", "sh", "-c", "echo; exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            assert stack.enter_context(keeper).stdout.readline(), "cannot make a network namespace"
            return keeper.pid, ["nsenter", f"-t{keeper.pid}", "-U", "-n", "--preserve-credentials"]

        _, first = new_host(["unshare", "--map-root-user"])
        pid, second = new_host([*first, "unshare"])
        wire = f"ip link add wire type veth peer name wire netns {pid}"
        subprocess.run([*first, *wire.split()], check=True)
        for host, address in zip([first, second], ADDRESSES, strict=True):
            script = f"ip address add {address}/24 dev wire; ip link set wire up; ip link set lo up"
            subprocess.run([*host, "sh", "-ec", script], check=True)
        yield [first, second]


def test_two_ranks_on_one_host(tmp_path: Path) -> None:
    options = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    run_together([[*TORCHRUN, *options, ranks.__file__, str(tmp_path)]])
    expect_result_of_one_process(tmp_path)


def test_two_ranks_on_two_hosts(hosts: list[list[str]], tmp_path: Path) -> None:
    launcher = [str(ACCEL_RUN), "--devices=1", "--nccl-interface=wire", *TORCHRUN]
    options = ["--nnodes=2", f"--master-addr={ADDRESSES[0]}"]
    run_together(
        [
            [*host, *launcher, *options, f"--node-rank={node}", ranks.__file__, str(tmp_path)]
            for node, host in enumerate(hosts)
        ]
    )
    expect_result_of_one_process(tmp_path)


def test_one_process_reduces_across_its_devices() -> None:
    tensors = [torch.full((5,), 1.0 + device, device=device) for device in range(2)]
    torch.cuda.nccl.all_reduce(tensors)
    assert [tensor.tolist() for tensor in tensors] == [[3.0] * 5] * 2
