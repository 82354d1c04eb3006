"""Keras on jax, on the processor, whatever the user's own settings for them say."""

import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

from ....compiler import refusal
from .extra import require_libraries

require_libraries("a neural network")

# Keras reads its settings as it is imported, and writes a file of them into its home.
with TemporaryDirectory() as _home, patch.dict(os.environ, KERAS_HOME=_home, KERAS_BACKEND="jax", JAX_PLATFORMS="cpu"):
    import jax
    import keras

if keras.backend.backend() != "jax":
    raise refusal(
        "this program has already imported Keras with a backend other than jax",
        "set KERAS_BACKEND=jax before importing it, or use the command `prespec run`",
    )

__all__ = ["jax", "keras"]
