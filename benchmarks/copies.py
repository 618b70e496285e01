"""Transforms that reposting applies to an image. Each result is a faithful copy."""

import io
import random
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from benchmarks.frames import generate_headline


def recompress_image(photo: Image.Image, rng: random.Random) -> Image.Image:
    scale, buffer = rng.uniform(0.5, 0.9), io.BytesIO()
    smaller = photo.resize((round(photo.width * scale), round(photo.height * scale)))
    smaller.save(buffer, "JPEG", quality=rng.randint(25, 50))
    return Image.open(buffer).convert("RGB")


def crop_randomly(photo: Image.Image, rng: random.Random) -> Image.Image:
    width, height = (round(side * rng.uniform(0.65, 0.9)) for side in photo.size)
    left, top = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
    return photo.crop((left, top, left + width, top + height))


def mirror_image(photo: Image.Image, rng: random.Random) -> Image.Image:
    return ImageOps.mirror(photo)


def stretch_image(photo: Image.Image, rng: random.Random) -> Image.Image:
    ratio = rng.choice([0.8, 1.25])
    return photo.resize((round(photo.width * ratio), photo.height))


def recolor_image(photo: Image.Image, rng: random.Random) -> Image.Image:
    for enhancer in ImageEnhance.Brightness, ImageEnhance.Contrast:
        photo = enhancer(photo).enhance(rng.uniform(0.7, 1.3))
    return ImageEnhance.Color(photo).enhance(rng.choice([0, 1.6]))


def add_caption(photo: Image.Image, rng: random.Random) -> Image.Image:
    copy, band_height = photo.copy(), max(12, photo.height // 5)
    top, draw = rng.choice([0, photo.height - band_height]), ImageDraw.Draw(copy)
    draw.rectangle((0, top, photo.width, top + band_height), rng.choice(["black", "darkred"]))
    draw.text(
        (8, top + band_height / 5),
        generate_headline(rng).upper(),
        "white",
        ImageFont.load_default(band_height / 2),
    )
    return copy


def wrap_in_screenshot(photo: Image.Image, rng: random.Random) -> Image.Image:
    """Render `photo` in a post on a phone's screen, in a light or a dark theme."""
    background, foreground = rng.sample(["white", "#15202b"], 2)
    inner = ImageOps.contain(photo, (660, 760))
    screen, font = (
        Image.new("RGB", (720, inner.height + 480), background),
        ImageFont.load_default(28),
    )
    screen.paste(inner, (30, 270))
    draw = ImageDraw.Draw(screen)
    draw.ellipse((30, 40, 110, 120), "grey")
    for x, y in (130, 62), (30, 150), (30, 195), (30, inner.height + 310), (30, inner.height + 400):
        draw.text((x, y), generate_headline(rng), foreground, font)
    return screen


def photograph_at_angle(
    photo: Image.Image, rng: random.Random, degrees: float | None = None
) -> Image.Image:
    """Simulate a camera at 15 to 30 `degrees` to a wall or a screen that shows `photo`."""
    tilt, direction = np.radians(degrees or rng.uniform(15, 30)), rng.uniform(0, 2 * np.pi)
    tilt_rotation, _ = cv2.Rodrigues(tilt * np.array([np.cos(direction), np.sin(direction), 0]))
    roll_rotation, _ = cv2.Rodrigues(np.array([0, 0, rng.uniform(-0.1, 0.1)]))
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * photo.size
    points = np.pad(corners - corners.mean(axis=0), ((0, 0), (0, 1)))
    points = points @ (roll_rotation @ tilt_rotation).T
    projected = points[:, :2] / (points[:, 2:] + rng.uniform(1.2, 2) * max(photo.size))
    projected -= (projected.min(axis=0) + projected.max(axis=0)) / 2
    size = np.array([960, 720] if photo.width >= photo.height else [720, 960])
    projected *= rng.uniform(0.7, 0.95) * (size / np.ptp(projected, axis=0)).min()
    homography, _ = cv2.findHomography(corners, projected + size / 2)
    wall_color = rng.choices(range(20, 220), k=3)
    pixels = cv2.warpPerspective(np.asarray(photo), homography, tuple(size), borderValue=wall_color)
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size), sparse=True)
    lighting = 0.85 + rng.uniform(-0.15, 0.15) * x + rng.uniform(-0.15, 0.15) * y
    glare = 60 * np.exp(-((x - rng.uniform(-1, 1)) ** 2 + (y - rng.uniform(-1, 1)) ** 2) / 0.08)
    moire = rng.choice([0, 6]) * np.sin(rng.uniform(80, 200) * (x + 0.3 * y + 0.1 * x * y))
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.6, 1.4)) * lighting[..., None]
    return Image.fromarray((pixels + (glare + moire)[..., None]).clip(0, 255).astype(np.uint8))


COPY_TRANSFORMS: list[Callable[[Image.Image, random.Random], Image.Image]] = [
    recompress_image,
    crop_randomly,
    mirror_image,
    stretch_image,
    recolor_image,
    add_caption,
    wrap_in_screenshot,
]
