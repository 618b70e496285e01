"""Sampling of frames from MP4, MOV, WebM and GIF files, within a bounded decoding cost.

A frame depends on the earlier packets of its group of pictures (GOP). The file is demuxed once to
index its packets, and then only the prefix of each GOP that the sampled frames need is decoded.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs.hdr import apply_tone_mapping

VideoSource = bytes | Path

SIGNATURE_BYTES = 16
DEMUXERS = {
    rb"....(ftyp|moov|mdat|wide|free|skip)": "mov",
    rb"\x1a\x45\xdf\xa3": "matroska",
    rb"GIF8[79]a": "gif",
}
DECODERS = "h264 hevc vp8 vp9 libdav1d mpeg4 h263 mjpeg prores gif".split()
CONTAINER_OPTIONS = {
    "protocol_whitelist": "none",  # FFmpeg may open no URL or path that the file references.
    "codec_whitelist": ",".join(DECODERS),
}
DEMUXER_OPTIONS = {"mov": {"export_xmp": "1"}}
# Bounds allocation while the stream is probed, and lets 8K reach the check of MAX_VIDEO_PIXELS.
DECODER_OPTIONS = {"max_pixels": str(8192 * 4352)}
MAX_FRAME_SIDE = 1280
DECODER_THREAD_COUNT = 4
MAX_SAMPLE_COUNT = 120
SAMPLE_COUNT_DIVISORS = 1, 2, 4, 8  # The first whose decoding cost fits the budget is used.

# A packet's decoding cost is its pixel count plus COST_PER_BYTE times its size.
COST_PER_BYTE = 60
TARGET_COST = 2e9
MAX_COST = 2e10

DAMAGED_MESSAGE = "The video is damaged or cut short. Save or download it again."


@dataclass(frozen=True)
class Frame:
    timestamp: float  # In seconds from the first frame.
    pixels: av.VideoFrame  # Downscaled, with square pixels, in the stored orientation.
    rotation: int  # In degrees, counterclockwise.

    def to_image(self) -> Image.Image:
        """Convert to upright RGB. HDR is tone-mapped to BT.709."""
        image = apply_tone_mapping(self.pixels.to_image(threads=1), self.pixels.color_trc)
        return image.rotate(self.rotation, expand=True)

    def to_thumbnail(self, side: int) -> NDArray[np.uint8]:
        """Convert to upright luma of shape (`side`, `side`)."""
        luma = self.pixels.reformat(side, side, "gray", interpolation="AREA", threads=1)
        return np.rot90(np.asarray(luma.to_ndarray(), np.uint8), self.rotation // 90)


class _PacketIndex(NamedTuple):
    """One element per packet of the video stream, in decoding order."""

    timestamps: NDArray[np.float64]  # In seconds; NaN for a frame that is not displayed.
    gop_starts: NDArray[np.int64]  # The index of the first packet of its GOP.
    costs: NDArray[np.float64]
    end_timestamp: float


def detect_demuxer(header: bytes) -> str | None:
    """Return the name of FFmpeg's demuxer for a file that starts with `header`."""
    return next((name for key, name in DEMUXERS.items() if re.match(key, header, re.DOTALL)), None)


def open_stream(source: bytes | Path) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def read_video_metadata(source: VideoSource) -> dict[str, str]:
    """Return the container's tags. An XMP packet has the key "xmp"."""
    with _open_video(source) as (container, _):
        return dict(container.metadata)


def sample_frames(source: VideoSource, max_count: int = MAX_SAMPLE_COUNT) -> list[Frame]:
    """Decode 1 to `max_count` frames at about equal intervals."""
    with _open_video(source) as (container, stream):
        index = _index_packets(container, stream)
    samples = _choose_sampling(index, max_count)
    first_timestamp = float(np.nanmin(index.timestamps))
    sample_timestamps = set(index.timestamps[samples].tolist())
    reformatter = VideoReformatter()
    frames: list[Frame] = []
    decoded_pixel_count = 0
    with _open_video(source) as (container, stream):
        for frame in _decode_packets(container, stream, _mark_required_packets(index, samples)):
            # The resolution can change in mid-stream, which the packet index does not show.
            decoded_pixel_count += frame.width * frame.height
            _check_frame_size(frame.width * frame.height)
            _check_cost(decoded_pixel_count)
            timestamp = (frame.pts or 0) * float(stream.time_base)
            if timestamp in sample_timestamps:
                sample_timestamps.remove(timestamp)
                pixels = reformatter.reformat(
                    frame, *_compute_output_size(frame, stream), interpolation="AREA", threads=1
                )
                rotation = 90 * round(frame.rotation / 90)
                frames.append(Frame(round(timestamp - first_timestamp, 3), pixels, rotation))
    if not frames:
        raise InputError(DAMAGED_MESSAGE)
    return frames


@contextmanager
def _open_video(source: VideoSource) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Open `source` with the demuxer of its signature, so no playlist format is ever probed."""
    try:
        with open_stream(source) as file:
            demuxer = detect_demuxer(file.read(SIGNATURE_BYTES))
            file.seek(0)
            if demuxer is None:
                raise InputError(DAMAGED_MESSAGE)
            options = CONTAINER_OPTIONS | DEMUXER_OPTIONS.get(demuxer, {})
            with av.open(file, "r", demuxer, DECODER_OPTIONS, options) as container:
                stream = _select_stream(container)
                stream.cctx.options = dict(DECODER_OPTIONS)
                yield container, stream
    except av.FFmpegError as error:
        raise InputError(DAMAGED_MESSAGE) from error
    except OSError as error:
        raise InputError(f"The video file cannot be read: {error.strerror}.") from error


def _select_stream(container: InputContainer) -> av.VideoStream:
    streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    if not streams:
        raise InputError("That file has no video track. Sound alone cannot be checked.")
    stream = streams[0]
    if stream.cctx is None or stream.cctx.name not in DECODERS:
        raise InputError("The video's codec is not supported. Export it as H.264, HEVC or VP9.")
    _check_frame_size(stream.cctx.width * stream.cctx.height)
    _check_length((container.duration or 0) / av.time_base, stream.frames)
    return stream


def _check_frame_size(pixel_count: int) -> None:
    if pixel_count > limits.MAX_VIDEO_PIXELS:
        megapixels = limits.MAX_VIDEO_PIXELS // 10**6
        raise InputError(f"The video's frames are over {megapixels} megapixels. Shrink it to 4K.")


def _check_cost(cost: float) -> None:
    if cost > MAX_COST:
        raise InputError("The video would take too long to decode. Trim it or shrink it first.")


def _check_length(seconds: float, frame_count: int) -> None:
    if seconds > limits.MAX_VIDEO_SECONDS + 1:  # The audio track can end slightly later.
        minutes = limits.MAX_VIDEO_SECONDS // 60
        raise InputError(f"The video is over {minutes} minutes long. Trim it first.")
    if frame_count > limits.MAX_VIDEO_FRAMES:
        raise InputError(f"The video has over {limits.MAX_VIDEO_FRAMES:,} frames. Trim it first.")


def _index_packets(container: InputContainer, stream: av.VideoStream) -> _PacketIndex:
    """Demux without decoding. The limits are rechecked, since a header may omit the duration."""
    pixel_count = stream.cctx.width * stream.cctx.height
    timestamps: list[float] = []
    gop_starts: list[int] = []
    costs: list[float] = []
    start = (container.start_time or 0) / av.time_base
    gop_start, gop_timestamp = 0, -np.inf
    video_end = file_end = start
    for packet in container.demux(stream, *container.streams.audio):
        if not packet.size:
            continue
        timestamp = (packet.pts or 0) * float(packet.time_base)
        end = timestamp + (packet.duration or 0) * float(packet.time_base)
        file_end = max(file_end, end)
        if packet.stream_index != stream.index:
            continue
        if packet.is_keyframe:
            gop_start, gop_timestamp = len(timestamps), timestamp
        # The leading frames of an open GOP reference the previous GOP.
        is_displayed = not packet.is_discard and timestamp >= gop_timestamp
        timestamps.append(timestamp if is_displayed else np.nan)
        gop_starts.append(gop_start)
        costs.append(pixel_count + COST_PER_BYTE * packet.size)
        video_end = max(video_end, end) if is_displayed else video_end
        _check_length(video_end - start, len(timestamps))
    is_truncated = file_end - start < 0.9 * ((container.duration or 0) / av.time_base - start) - 0.5
    if is_truncated or not pixel_count or np.isnan(timestamps).all():
        raise InputError(DAMAGED_MESSAGE)
    return _PacketIndex(np.array(timestamps), np.array(gop_starts), np.array(costs), video_end)


def _choose_sampling(index: _PacketIndex, max_count: int) -> NDArray[np.int64]:
    """Return the packet indices of the densest sampling that fits TARGET_COST.

    With long GOPs none may fit. The budget is then a little over the lowest cost.
    """
    plans = [_select_samples(index, max(1, max_count // d)) for d in SAMPLE_COUNT_DIVISORS]
    costs = [index.costs[_mark_required_packets(index, plan)].sum() for plan in plans]
    _check_cost(min(costs))
    budget = min(MAX_COST, max(TARGET_COST, 1.25 * min(costs)))
    return next(plan for plan, cost in zip(plans, costs, strict=True) if cost <= budget)


def _select_samples(index: _PacketIndex, count: int) -> NDArray[np.int64]:
    """From each of `count` equal intervals, select the frame nearest the start of its GOP.

    With a variable frame rate an interval can be empty. It then takes the frame still on screen.
    """
    displayed = np.flatnonzero(~np.isnan(index.timestamps))
    displayed = displayed[np.argsort(index.timestamps[displayed])]
    timestamps = index.timestamps[displayed]
    depths = displayed - index.gop_starts[displayed]
    edges = np.linspace(timestamps[0], index.end_timestamp, count + 1)
    offsets = np.searchsorted(timestamps, edges)
    ends = np.maximum(offsets[1:], 1)
    bounds = zip(np.minimum(offsets[:-1], ends - 1), ends, strict=True)
    return np.unique([displayed[first + depths[first:end].argmin()] for first, end in bounds])


def _mark_required_packets(index: _PacketIndex, samples: NDArray[np.int64]) -> NDArray[np.bool_]:
    is_required = np.zeros(len(index.costs), bool)
    for sample in samples:
        is_required[index.gop_starts[sample] : sample + 1] = True
    return is_required


def _decode_packets(
    container: InputContainer, stream: av.VideoStream, is_required: NDArray[np.bool_]
) -> Iterator[av.VideoFrame]:
    """Decode the required packets, draining and resetting the decoder after each run of them."""
    decoder = stream.cctx
    decoder.thread_type, decoder.thread_count = "AUTO", DECODER_THREAD_COUNT
    is_run_end = is_required & ~np.append(is_required[1:], False)
    packets = (packet for packet in container.demux(stream) if packet.size)
    for position, packet in zip(range(len(is_required)), packets, strict=False):
        if is_required[position]:
            yield from decoder.decode(packet)
        if is_run_end[position]:
            yield from decoder.decode(None)
            decoder.flush_buffers()


def _compute_output_size(frame: av.VideoFrame, stream: av.VideoStream) -> tuple[int, int]:
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(1, MAX_FRAME_SIDE / max(width, frame.height))
    return max(1, round(width * scale)), max(1, round(frame.height * scale))
