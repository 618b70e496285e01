"""Tone mapping of HDR video frames (ITU-R BT.2100) to standard dynamic range.

FFmpeg's own conversion builds a 3D lookup table first, which takes seconds per video.
"""

import cv2
import numpy as np
from av.video.reformatter import ColorTrc
from numpy.typing import NDArray
from PIL import Image

BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
REFERENCE_WHITE_NITS = 203
KNEE = 0.5  # Linear light above this is compressed into the remaining range.
DISPLAY_GAMMA = 2.2


def _decode_hlg(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return nits on a 1,000-nit display."""
    highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return 1000 * np.where(signal <= 0.5, signal**2 / 3, highlights) ** 1.2


def _decode_pq(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return nits."""
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return 10_000 * ratio ** (1 / 0.1593017578125)


DECODERS = {ColorTrc.ARIB_STD_B67.value: _decode_hlg, ColorTrc.SMPTE2084.value: _decode_pq}


def apply_tone_mapping(image: Image.Image, color_trc: int) -> Image.Image:
    """Convert `image` if its transfer function `color_trc` is HLG or PQ, or else return it."""
    if color_trc not in DECODERS:
        return image
    table = DECODERS[color_trc](np.linspace(0, 1, 256)) / REFERENCE_WHITE_NITS
    linear = cv2.LUT(np.asarray(image), table.astype(np.float32))
    linear = cv2.transform(linear, BT2020_TO_BT709).clip(0, None)
    shoulder = (1 - KNEE) * np.tanh(np.maximum(linear - KNEE, 0) / (1 - KNEE))
    encoded = (np.minimum(linear, KNEE) + shoulder) ** (1 / DISPLAY_GAMMA)
    return Image.fromarray((255 * encoded).round().astype(np.uint8))
