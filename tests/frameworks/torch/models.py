"""Models for the tests and the benchmark, each with a batch of inputs. ResNet-18 and GPT-2 have
their published weights."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional
from transformers import GPT2LMHeadModel


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x):
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (y + self.downsample(x)).relu()


class ResNet18(nn.Module):
    """The layers have the names that the published weights use."""

    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Residual(inputs, outputs), Residual(outputs, outputs))
            for inputs, outputs in [(64, 64), (64, 128), (128, 256), (256, 512)]
        )
        self.fc = nn.Linear(512, 1000)
        self.load_state_dict(
            load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        )

    def forward(self, x):
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))

    @staticmethod
    def batch():
        return torch.randn(8, 3, 224, 224), torch.randint(1000, (8,))


class GPT2(nn.Module):
    def __init__(self):
        super().__init__()
        # Without dropout, whose masks differ between devices.
        self.model = GPT2LMHeadModel.from_pretrained(
            "openai-community/gpt2",
            attn_implementation="sdpa",
            attn_pdrop=0,
            embd_pdrop=0,
            resid_pdrop=0,
        )

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).logits.flatten(0, 1)

    @staticmethod
    def batch():
        tokens = torch.randint(50_000, (2, 129))
        return tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()


class MLP(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10)
        )

    @staticmethod
    def batch():
        return torch.randn(64, 784), torch.randint(10, (64,))


class SmallConvNet(nn.Sequential):
    def __init__(self):
        def block(inputs, outputs):
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
            return convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)

        super().__init__(*block(1, 16), *block(16, 32), nn.Flatten(), nn.Linear(32 * 7 * 7, 10))

    @staticmethod
    def batch():
        return torch.randn(32, 1, 28, 28), torch.randint(10, (32,))


class SmallTransformer(nn.Sequential):
    def __init__(self):
        layers = (nn.TransformerEncoderLayer(64, 4, 256, batch_first=True) for _ in range(2))
        super().__init__(nn.Embedding(100, 64), *layers, nn.Linear(64, 100), nn.Flatten(0, 1))

    @staticmethod
    def batch():
        return torch.randint(100, (8, 32)), torch.randint(100, (8 * 32,))


class Training:
    def __init__(self, kind, device):
        torch.manual_seed(0)
        self.inputs, self.targets = (tensor.to(device) for tensor in kind.batch())
        self.model = kind().to(device).train()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=1e-3, momentum=0.9)

    def step(self):
        self.optimizer.zero_grad()
        loss = functional.cross_entropy(self.model(self.inputs), self.targets)
        loss.backward()
        self.optimizer.step()
        return loss.item()
