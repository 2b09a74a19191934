"""What each rank runs under torchrun, for test_ecosystem.py: FSDP2 and SyncBatchNorm. Each compares
its result with that of one process on the CPU."""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close


def train(model: nn.Module, device: str, rank: int = 0, size: int = 1) -> None:
    generator = torch.Generator().manual_seed(1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(5):
        inputs = torch.randn(16, 8, generator=generator)[rank::size].to(device)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs), inputs[:, :3].sin()).backward()
        optimizer.step()


def check(reference: nn.Module, distribute) -> None:
    model = copy.deepcopy(reference).cuda()
    train(distribute(model), "cuda", dist.get_rank(), dist.get_world_size())
    train(reference, "cpu")
    whole = {
        name: value.full_tensor() if hasattr(value, "full_tensor") else value
        for name, value in model.state_dict().items()
    }
    assert_close(whole, reference.state_dict(), check_device=False)


def shard(model: nn.Sequential) -> nn.Module:
    fully_shard(model[0])
    return fully_shard(model)


def synchronize_statistics(model: nn.Module) -> nn.Module:
    return DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model))


def main() -> None:
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl")
    torch.manual_seed(0)
    check(nn.Sequential(nn.Linear(8, 31), nn.Tanh(), nn.Linear(31, 3)), shard)
    normalized = nn.Sequential(nn.Linear(8, 9, bias=False), nn.BatchNorm1d(9), nn.Linear(9, 3))
    check(normalized, synchronize_statistics)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
