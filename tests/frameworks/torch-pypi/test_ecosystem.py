"""Tests Hugging Face's models, torchvision and FSDP2 on CUDA, against their results on the CPU."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torchvision
import transformers
from torch.testing import assert_close

DEVICES = ["cuda", "cpu"]


def test_gpt2_generates_the_same_text():
    name = "openai-community/gpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    prompts = tokenizer(["A GPU is", "The capital of France is"], padding=True, return_tensors="pt")
    ours, expected = (
        model.to(device).generate(**prompts.to(device), max_new_tokens=12).tolist()
        for device in DEVICES
    )
    assert ours == expected and len(set(ours[0])) > 8


def test_whisper_transcribes_the_same_tokens():
    name = "openai/whisper-tiny"
    time = torch.arange(32_000) / 16_000
    sound = torch.sin(2000 * time + 300 * torch.sin(9 * time)) * torch.sin(7 * time)
    extract = transformers.WhisperFeatureExtractor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)

    def transcribe(device):
        features = extract(sound.numpy(), sampling_rate=16_000, return_tensors="pt", device=device)
        output = model.to(device).generate(
            features.input_features.to(device),
            language="en",
            max_new_tokens=6,
            return_dict_in_generate=True,
            output_logits=True,
        )
        return output.sequences.cpu(), torch.stack(output.logits).cpu()

    assert_close(*map(transcribe, DEVICES), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_trainer_with_mixed_precision_follows_the_cpu(precision, tmp_path):
    """Each run is a process, since Accelerate chooses a device only once in each."""
    script = Path(__file__).with_name("trainer.py")

    def losses(*arguments):
        output = subprocess.check_output([sys.executable, script, tmp_path, *arguments], text=True)
        return [float(loss) for loss in output.splitlines()[-1].split()]

    ours = losses("cuda", precision)
    assert ours == pytest.approx(losses("cpu", "fp32"), rel=1e-2)
    assert ours[-1] < 0.9 * ours[0]


def test_torchvision_operators():
    torch.manual_seed(0)
    boxes, scores, image = torch.rand(40, 4).cumsum(1), torch.rand(40), torch.randn(1, 2, 8, 8)

    def results(device):
        on_device = boxes.to(device)
        kept = torchvision.ops.nms(on_device, scores.to(device), 0.3)
        return kept, torchvision.ops.roi_align(image.to(device), [on_device], 2)

    assert_close(*map(results, DEVICES), check_device=False)


def test_torchvision_decodes_and_encodes_jpeg():
    y, x = torch.meshgrid(torch.arange(50), torch.arange(70), indexing="ij")
    image = torch.stack([3 * x, 4 * y, x + y]).byte()
    file = torchvision.io.encode_jpeg(image.cuda(), quality=95).cpu()
    for device in DEVICES:
        decoded = torchvision.io.decode_jpeg(file, device=device)
        assert_close(decoded.int(), image.int(), check_device=False, rtol=0, atol=6)


def test_a_torchvision_model_with_depthwise_convolutions():
    torch.manual_seed(0)
    model = torchvision.models.mobilenet_v3_small(num_classes=5, dropout=0)
    images = torch.randn(4, 3, 64, 64)

    def results(device):
        output = model.to(device)(images.to(device))
        return output, torch.autograd.grad(output.square().sum(), model.features[0][0].weight)

    assert_close(*map(results, DEVICES), check_device=False, rtol=1e-3, atol=1e-3)


def test_fsdp2_and_synchronized_batch_normalization():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    options = ["--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([*torchrun, *options, Path(__file__).with_name("sharded_ranks.py")], check=True)
