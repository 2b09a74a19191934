"""Trains a small GPT-2 with Hugging Face's Trainer, and prints the losses, for test_ecosystem.py.

usage: trainer.py FOLDER cuda|cpu fp32|fp16|bf16
"""

import os
import sys

import torch
import transformers


def main() -> None:
    folder, device, precision = sys.argv[1:]
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"  # or the Trainer would double the batch
    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "n_positions": 16, "n_embd": 32, "n_layer": 2, "n_head": 2}
    no_dropout = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **no_dropout))
    rows = (torch.arange(16) + torch.randint(48, (80, 1))).tolist()
    arguments = transformers.TrainingArguments(
        folder,
        use_cpu=device == "cpu",
        fp16=precision == "fp16",
        bf16=precision == "bf16",
        learning_rate=1e-2,
        num_train_epochs=1,
        logging_steps=1,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    data = [{"input_ids": row, "labels": row} for row in rows]
    trainer = transformers.Trainer(model, arguments, train_dataset=data)
    trainer.train()
    assert model.device.type == device
    print(*(entry["loss"] for entry in trainer.state.log_history if "loss" in entry))


if __name__ == "__main__":
    main()
