"""PyTorch takes 40 training steps of the model that the second argument names."""

import sys

import torch
from timing import ON_CUDA, report
from torch import nn


def depthwise(channels):
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, padding=1, groups=channels),
        nn.BatchNorm2d(channels),
        nn.ReLU6(),
        nn.Conv2d(channels, channels, 1),
    )


def mlp():
    layers = [nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(1024, 10)), (128, 784)


def transformer():
    layers = [nn.TransformerEncoderLayer(128, 4, 512, 0, batch_first=True) for _ in range(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 128, 10)), (16, 64, 128)


def convolutions():
    layers = [nn.Conv2d(3, 32, 3, padding=1), *(depthwise(32) for _ in range(3))]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)]
    return nn.Sequential(*layers, *head), (16, 3, 32, 32)


torch.manual_seed(1)
device = "cuda" if ON_CUDA else "cpu"
model, shape = {make.__name__: make for make in (mlp, transformer, convolutions)}[sys.argv[2]]()
inputs, labels = torch.randn(shape).to(device), torch.randint(10, shape[:1]).to(device)
optimiser = torch.optim.Adam(model.to(device).parameters(), lr=1e-5)


def loss_after(steps):
    for _ in range(steps):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimiser.step()
    return loss.item()


loss_after(1)  # PyTorch loads its kernels
report(lambda: loss_after(40))
