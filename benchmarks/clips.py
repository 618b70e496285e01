"""Synthetic video clips, and the copies that sharing makes of them."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageOps

from benchmarks.frames import add_tv_banner
from tests.videos import encode_video

Clip = list[Image.Image]

FPS = 1
FRAME_SIZE = 426, 240
SHOT_SECONDS = 4


def render_shot(background: Image.Image, actor: Image.Image, rng: random.Random) -> Clip:
    """Pan and zoom over `background`, while a cutout of `actor` moves across it."""
    background = ImageOps.fit(background, (852, 480))
    sprite = ImageOps.fit(actor, (80, 110))
    mask = (
        ImageOps.invert(Image.radial_gradient("L")).resize(sprite.size).point(lambda v: 4 * v - 300)
    )
    start, end = ([rng.uniform(0.5, 0.9), *(rng.random() for _ in range(4))] for _ in range(2))
    frames = []
    for zoom, x, y, sprite_x, sprite_y in np.linspace(start, end, 2 * SHOT_SECONDS * FPS).tolist():
        width, height = background.width * zoom, background.height * zoom
        left, top = x * (background.width - width), y * (background.height - height)
        frame = background.resize(FRAME_SIZE, box=(left, top, left + width, top + height))
        position = (
            sprite_x * (frame.width - sprite.width),
            sprite_y * (frame.height - sprite.height),
        )
        frame.paste(sprite, (round(position[0]), round(position[1])), mask)
        frames.append(frame)
    return frames


def render_clip(photos: Sequence[Image.Image], has_banner: bool, rng: random.Random) -> Clip:
    """Render one shot per photo, at twice `FPS`. Clips with `has_banner` share one TV banner."""
    actors = [*photos[1:], photos[0]]
    frames = [f for pair in zip(photos, actors, strict=True) for f in render_shot(*pair, rng)]
    return [add_tv_banner(f, seed=1).resize(FRAME_SIZE) for f in frames] if has_banner else frames


def encode_clip(clip: Clip, crf: int = 23) -> bytes:
    return encode_video(clip, fps=FPS, codec_options={"crf": str(crf)})


def trim_clip(clip: Clip, rng: random.Random) -> bytes:
    """Keep 30% to 60% of the frames."""
    frame_count = round(len(clip) * rng.uniform(0.3, 0.6))
    start = rng.randint(0, len(clip) - frame_count)
    return encode_clip(clip[start : start + frame_count], crf=28)


def recompress_clip(clip: Clip, rng: random.Random) -> bytes:
    return encode_clip([frame.resize((284, 160)) for frame in clip], crf=rng.randint(30, 36))


def letterbox_clip(clip: Clip, rng: random.Random) -> bytes:
    """Pad to a portrait or square frame, and trim."""
    size = rng.choice([(360, 640), (400, 400)])
    return trim_clip([ImageOps.pad(frame, size) for frame in clip], rng)


CLIP_TRANSFORMS: list[Callable[[Clip, random.Random], bytes]] = [
    trim_clip,
    recompress_clip,
    letterbox_clip,
]
