"""Synthetic video clips and their encodings."""

import io
import random
from fractions import Fraction
from itertools import chain

import av
from PIL import Image, ImageDraw

DEFAULT_CODECS = {"mp4": "libx264", "mov": "libx264", "webm": "libvpx-vp9"}
CODEC_OPTIONS = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def generate_shot(seed, size=(320, 240)):
    """Return an image of random polygons."""
    rng = random.Random(seed)
    image = Image.new("RGB", size, tuple(rng.choices(range(60, 200), k=3)))
    draw = ImageDraw.Draw(image)
    for _ in range(40):
        corners = [tuple(rng.uniform(-0.2, 1.2) * side for side in size) for _ in range(3)]
        draw.polygon(corners, tuple(rng.choices(range(256), k=3)))
    return image


def generate_clip(seed, shot_count=3, frames_per_shot=10, size=(320, 240)):
    """Return the frames of `shot_count` static shots."""
    shots = [generate_shot(f"{seed}/{index}", size) for index in range(shot_count)]
    return [shot for shot in shots for _ in range(frames_per_shot)]


def draw_caption(image, text):
    captioned = image.copy()
    position = image.width / 2, 0.9 * image.height
    style = {"font_size": image.height / 18, "stroke_width": 1, "stroke_fill": "black"}
    ImageDraw.Draw(captioned).text(position, text, "white", anchor="mm", **style)
    return captioned


def encode_video(
    frames,
    container_format="mp4",
    codec=None,
    fps=10,
    rotation=0,
    *,
    timestamps=None,
    metadata=None,
    container_options=None,
    codec_options=None,
    **codec_attributes,
):
    """Encode PIL images, which a player then rotates by `rotation` counterclockwise.

    `timestamps`, in seconds, give a variable frame rate.
    """
    buffer = io.BytesIO()
    frames = iter(frames)
    first_frame = next(frames)
    if container_format == "gif":
        first_frame.save(buffer, "GIF", save_all=True, append_images=frames, duration=1000 / fps)
        return buffer.getvalue()
    codec = codec or DEFAULT_CODECS[container_format]
    options = CODEC_OPTIONS.get(codec, {}) | (codec_options or {})
    with av.open(buffer, "w", container_format, container_options=container_options) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, fps, options)
        encoder = stream.cctx
        encoder.width, encoder.height = first_frame.size
        encoder.time_base = Fraction(1, 3000)
        for name, value in ({"pix_fmt": "yuv420p"} | codec_attributes).items():
            setattr(encoder, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(chain([first_frame], frames)):
            frame = av.VideoFrame.from_image(image)
            frame.pts = round(3000 * (timestamps[index] if timestamps else index / fps))
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()
