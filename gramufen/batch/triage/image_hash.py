"""A perceptual hash that survives resizing and recompression."""

import numpy as np
from PIL import Image
from scipy.fft import dctn

RESIZED_SIDE = 48
FREQUENCY_COUNT = 12  # In each direction, which gives 144 bits.
MIN_STANDARD_DEVIATION = 8  # Of gray levels. The hash of a flatter image is mostly noise.


def compute_image_hash(image: Image.Image) -> bytes | None:
    """Return the signs of the lowest DCT frequencies, or None for an almost blank image."""
    resized = image.convert("L").resize((RESIZED_SIDE, RESIZED_SIDE), Image.Resampling.BOX)
    pixels = np.asarray(resized, np.float32)
    if pixels.std() < MIN_STANDARD_DEVIATION:
        return None
    return np.packbits(dctn(pixels)[:FREQUENCY_COUNT, :FREQUENCY_COUNT] > 0).tobytes()
