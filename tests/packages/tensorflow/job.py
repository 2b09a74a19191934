"""Trains a small Keras model on the GPU and the CPU, with TensorFlow's kernels and with XLA's."""

import keras
import numpy as np
import tensorflow as tf

assert len(tf.config.list_physical_devices("GPU")) == 1
tf.config.experimental.enable_tensor_float_32_execution(False)

generator = np.random.default_rng(1)
images = generator.normal(size=(64, 8, 8, 3)).astype(np.float32)
labels = generator.integers(0, 4, 64)


def train(device, with_xla):
    keras.utils.set_random_seed(1)
    with tf.device(device):
        model = keras.Sequential(
            [
                keras.Input(images.shape[1:]),
                keras.layers.Conv2D(8, 3, use_bias=False),
                keras.layers.BatchNormalization(),
                keras.layers.ReLU(),
                keras.layers.MaxPooling2D(),
                keras.layers.Flatten(),
                keras.layers.Dense(4, activation="softmax"),
            ]
        )
        optimizer = keras.optimizers.SGD(0.05, momentum=0.5)
        model.compile(optimizer, "sparse_categorical_crossentropy", jit_compile=with_xla)
        history = model.fit(images, labels, batch_size=32, epochs=6, shuffle=False, verbose=0)
        scores = model(images)
    assert scores.device.endswith(device), scores.device
    return history.history["loss"], scores.numpy()


expected = train("CPU:0", with_xla=False)
assert expected[0][-1] < 0.7 * expected[0][0], expected[0]
for with_xla in False, True:
    for actual, wanted in zip(train("GPU:0", with_xla), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=2e-3)
