"""Translates and scores with a small Transformer of random weights, on the GPU and on the CPU."""

from pathlib import Path

import ctranslate2
import numpy as np

WIDTH, HIDDEN = 32, 64
generator = np.random.default_rng(1)
words = ["<unk>", "<s>", "</s>", *(f"w{i}" for i in range(61))]


def random(*shape):
    return generator.standard_normal(shape, dtype=np.float32) / shape[-1] ** 0.5


def fill_linear(linear, outputs, inputs=WIDTH):
    linear.weight, linear.bias = random(outputs, inputs), random(outputs)


def fill_norm(norm):
    norm.gamma, norm.beta = 1 + random(WIDTH), random(WIDTH)


def fill_attention(attention, *widths):
    fill_norm(attention.layer_norm)
    for linear, width in zip(attention.linear, widths, strict=True):
        fill_linear(linear, width * WIDTH)


spec = ctranslate2.specs.TransformerSpec.from_config(num_layers=2, num_heads=4)
spec.encoder.embeddings[0].weight = random(len(words), WIDTH)
spec.decoder.embeddings.weight = random(len(words), WIDTH)
fill_linear(spec.decoder.projection, len(words))
for half in spec.encoder, spec.decoder:
    fill_norm(half.layer_norm)
    for layer in half.layer:
        fill_attention(layer.self_attention, 3, 1)
        fill_norm(layer.ffn.layer_norm)
        fill_linear(layer.ffn.linear_0, HIDDEN)
        fill_linear(layer.ffn.linear_1, WIDTH, HIDDEN)
for layer in spec.decoder.layer:
    fill_attention(layer.attention, 1, 2, 1)
spec.register_source_vocabulary(words)
spec.register_target_vocabulary(words)
spec.validate()
spec.optimize()
Path("model").mkdir()
spec.save("model")

sentences = [words[3:9], words[20:24], words[40:49]]


def translate(device, compute_type):
    translator = ctranslate2.Translator("model", device, compute_type=compute_type)
    results = translator.translate_batch(sentences, beam_size=2, max_decoding_length=6)
    scores = translator.score_batch(sentences, sentences)
    return [each.hypotheses for each in results], np.concatenate([s.log_probs for s in scores])


right_texts, right_scores = translate("cpu", "float32")
texts, scores = translate("cuda", "float32")
assert texts == right_texts
np.testing.assert_allclose(scores, right_scores, atol=1e-4)
np.testing.assert_allclose(translate("cuda", "float16")[1], right_scores, atol=0.03)
np.testing.assert_allclose(translate("cuda", "int8")[1], right_scores, atol=0.2)
