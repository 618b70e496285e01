"""Previews and region heatmaps as data URIs, which a page or a report can hold inline."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

FAKE_COLOR, REAL_COLOR = (255, 106, 20), (30, 130, 255)
HEATMAP_SIDE = 168
MAX_OPACITY = 0.8


def encode_preview(image: Image.Image, max_width: int) -> str:
    """Encode `image` as a JPEG of at most `max_width` pixels, without its metadata."""
    preview = image.copy()
    preview.thumbnail((max_width, 4 * max_width))
    return _encode_data_uri(preview, "jpeg", quality=85)


def encode_heatmap(region_effects: Sequence[Sequence[float]]) -> str:
    """Encode a grid of effects, not all zero, as a smooth and transparent PNG."""
    cells = np.array(region_effects, dtype=np.float32)
    normalized = Image.fromarray(cells / np.abs(cells).max())
    enlarged = normalized.resize((HEATMAP_SIDE, HEATMAP_SIDE), Image.Resampling.BICUBIC)
    strength = np.asarray(enlarged).clip(-1, 1)[..., None]  # (side, side, 1)
    color = np.where(strength > 0, FAKE_COLOR, REAL_COLOR)
    opacity = 255 * MAX_OPACITY * np.abs(strength)
    pixels = np.concatenate([color, opacity], axis=-1).astype(np.uint8)
    return _encode_data_uri(Image.fromarray(pixels), "png")


def _encode_data_uri(image: Image.Image, image_format: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return f"data:image/{image_format};base64,{base64.b64encode(buffer.getvalue()).decode()}"
