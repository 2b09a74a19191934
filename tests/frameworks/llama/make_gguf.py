#!/usr/bin/env python3
"""Fetches SmolLM2-135M, and writes it in f16 as llama.cpp reads it, to the file named."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M"
REVISION = "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name, revision=REVISION)).read_bytes()


def read_tensors(safetensors: bytes) -> Iterator[tuple[str, Any]]:
    """All of this model's tensors are bf16, which is the upper half of a float."""
    data = 8 + int.from_bytes(safetensors[:8], "little")
    for name, entry in json.loads(safetensors[8:data]).items():
        if name != "__metadata__":
            start, end = entry["data_offsets"]
            halves = np.frombuffer(safetensors[data + start : data + end], np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: Any) -> None:
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    special = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])


def main() -> None:
    config = json.loads(fetch("config.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(sys.argv[1], "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    add_vocabulary(writer, json.loads(fetch("tokenizer.json")))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in read_tensors(fetch("model.safetensors")):
        values = stored
        if count := heads.get(name.split(".")[-2]):
            # The model's rotary embedding pairs each head's two halves, while llama.cpp pairs
            # neighbouring rows.
            values = stored.reshape(count, 2, -1, stored.shape[1]).swapaxes(1, 2)
        values = values.reshape(stored.shape).astype(np.float16 if stored.ndim > 1 else np.float32)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
