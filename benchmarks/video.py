"""Times keyframe extraction and the whole check on one-minute clips, for docs/video.md.

Each clip is a few captioned pans over sample photos with sensor noise, encoded once and repeated
without re-encoding. Times are CPU seconds, summed over threads.
"""

import argparse
import io
import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
import skimage.data
from av.video.reformatter import ColorPrimaries, ColorTrc
from PIL import Image

from benchmarks.markdown import write_table
from gramufen import Detector
from gramufen.preprocessing.keyframes import extract_keyframes
from gramufen.preprocessing.post import MAX_KEYFRAMES_PER_VIDEO
from gramufen.storage import get_cache_directory, write_atomically
from tests.videos import draw_caption, encode_video

DOC_PATH = Path(__file__).parent.parent / "docs/video.md"
FPS = 30
DURATION_SECONDS = 60
PHOTO_NAMES = "astronaut", "coffee", "chelsea", "rocket"
HDR_ATTRIBUTES = {
    "pix_fmt": "yuv420p10le",
    "color_trc": ColorTrc.ARIB_STD_B67,
    "color_primaries": ColorPrimaries.BT2020,
}


class ClipSpec(NamedTuple):
    name: str
    container_format: str
    codec: str
    size: tuple[int, int]
    bit_rate: int
    gop_size: int
    shot_count: int  # Each shot is one GOP.
    codec_attributes: dict[str, Any] | None = None


CLIPS = [
    ClipSpec("H.264 480p", "mp4", "libx264", (848, 480), 1_500_000, 60, 12),
    ClipSpec("H.264 720p", "mp4", "libx264", (1280, 720), 2_500_000, 250, 1),
    ClipSpec("VP9 720p", "webm", "libvpx-vp9", (1280, 720), 2_500_000, 120, 1),
    ClipSpec("H.264 1080p", "mp4", "libx264", (1920, 1080), 17_000_000, 30, 12),
    ClipSpec("HEVC 4K HDR", "mov", "libx265", (3840, 2160), 25_000_000, 30, 1, HDR_ATTRIBUTES),
]


def generate_frames(spec: ClipSpec) -> Iterator[Image.Image]:
    width, height = spec.size
    noise = np.random.default_rng(0).integers(0, 8, (height + 16, width, 3), np.uint8)
    for shot in range(spec.shot_count):
        photo = getattr(skimage.data, PHOTO_NAMES[shot % len(PHOTO_NAMES)])()
        scene = cv2.resize(photo, (2 * width, 2 * height), interpolation=cv2.INTER_CUBIC)
        top = shot * height // spec.shot_count
        for index in range(spec.gop_size):
            left = index * width // 300
            pixels = cv2.add(
                scene[top : top + height, left : left + width], noise[index % 16 :][:height]
            )
            caption = f"Officials say that {3 + shot + index // 60} bridges will close this week"
            yield draw_caption(Image.fromarray(pixels), caption)


def write_clip(spec: ClipSpec, path: Path) -> None:
    segment = encode_video(
        generate_frames(spec),
        spec.container_format,
        spec.codec,
        FPS,
        bit_rate=spec.bit_rate,
        gop_size=spec.gop_size,
        **(spec.codec_attributes or {}),
    )
    segment_seconds = spec.shot_count * spec.gop_size / FPS
    with write_atomically(path) as temporary_path, av.open(temporary_path, "w") as output:
        for repetition in itertools.count():
            with av.open(io.BytesIO(segment), "r") as source:
                template = source.streams.video[0]
                if repetition == 0:
                    stream = output.add_stream_from_template(template)
                offset = round(repetition * segment_seconds / float(template.time_base))
                for packet in source.demux(template):
                    if packet.pts is None or packet.dts is None:
                        continue
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    if packet.dts * float(template.time_base) >= DURATION_SECONDS:
                        return
                    packet.stream = stream
                    output.mux(packet)


def get_clip_path(spec: ClipSpec) -> Path:
    path = get_cache_directory() / "benchmark-videos" / f"{spec.name}.{spec.container_format}"
    if not path.exists():
        write_clip(spec, path)
    return path


def measure_cpu_seconds[T](function: Callable[[], T]) -> tuple[T, str]:
    start = time.process_time()
    result = function()
    return result, f"{time.process_time() - start:.1f}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    detector = Detector.load()
    warm_up_frame = next(generate_frames(CLIPS[0]))
    detector.predict(image=warm_up_frame)
    rows = []
    for spec in CLIPS:
        path = get_clip_path(spec)
        keyframes, extraction_seconds = measure_cpu_seconds(
            partial(extract_keyframes, path, MAX_KEYFRAMES_PER_VIDEO)
        )
        start = time.perf_counter()
        _, check_seconds = measure_cpu_seconds(partial(detector.predict, image=path))
        print(f"{spec.name}: checked in {time.perf_counter() - start:.1f} s of wall time")
        megabytes, gop_seconds = path.stat().st_size / 1e6, spec.gop_size / FPS
        description = spec.name, f"{megabytes:.0f}", f"{gop_seconds:.0f}"
        rows.append([*description, len(keyframes), extraction_seconds, check_seconds])
    header = "Clip", "MB", "GOP, s", "Keyframes", "Keyframe extraction, CPU s", "Whole check, CPU s"
    write_table(DOC_PATH, "video-time", header, rows)


if __name__ == "__main__":
    main()
