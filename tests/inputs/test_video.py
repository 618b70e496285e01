import io
import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import ColorTrc
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs import video
from gramufen.inputs.media_files import load_preview, open_media_file
from gramufen.inputs.video import sample_frames
from tests.servers import serve_responses
from tests.videos import encode_video, generate_clip, generate_shot

CLIP = generate_clip(0, size=(160, 120))
MP4 = encode_video(CLIP)
WEBM = encode_video(CLIP, "webm")
GIF = encode_video(CLIP, "gif")
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def compute_mean_difference(first, second):
    assert first.size == second.size
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def copy_video(content, path, trim_seconds=0, **options):
    """Remux without re-encoding, as a phone's trimming tool does."""
    with av.open(io.BytesIO(content)) as source, av.open(path, "w", options=options) as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            offset = round(trim_seconds / float(packet.time_base))
            packet.pts, packet.dts, packet.stream = packet.pts - offset, packet.dts - offset, stream
            copy.mux(packet)


def encode_counter(frame_count, **options):
    """Encode frames whose grey level is their index."""
    return encode_video(
        [Image.new("RGB", (64, 64), (n,) * 3) for n in range(frame_count)], **options
    )


@pytest.mark.parametrize(
    ("container_format", "options"),
    [
        ("mp4", {}),
        ("mp4", {"container_options": FRAGMENTED}),
        ("mp4", {"codec": "mpeg4", "bit_rate": 4_000_000, "qmax": 3}),
        ("mov", {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
        ("mov", {"codec": "prores", "pix_fmt": "yuv422p10le"}),
        ("mov", {"codec": "mjpeg", "pix_fmt": "yuvj420p", "qmax": 3}),
        ("webm", {}),
        ("webm", {"codec": "libsvtav1"}),
        ("webm", {"codec": "libvpx", "container_options": {"live": "1"}}),
        ("gif", {}),
    ],
)
def test_each_format_gives_its_frames_with_their_timestamps(container_format, options, capfd):
    # As root, SVT-AV1 gives its calling thread real-time priority, which new threads inherit.
    with ThreadPoolExecutor(1) as thread:
        content = thread.submit(encode_video, CLIP, container_format, **options).result()
    capfd.readouterr()  # The AV1 encoder logs its settings.
    assert open_media_file(content).is_video
    frames = sample_frames(content)
    assert {int(frame.timestamp) for frame in frames} == {0, 1, 2}
    for frame in frames:
        assert compute_mean_difference(frame.to_image(), CLIP[round(10 * frame.timestamp)]) < 12
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_the_display_rotation_is_applied(rotation):
    stored = [CLIP[0].rotate(-rotation, expand=True)] * 2
    frame = sample_frames(encode_video(stored, "mov", rotation=rotation))[0]
    assert compute_mean_difference(frame.to_image(), CLIP[0]) < 12
    expected_thumbnail = CLIP[0].convert("L").resize((32, 32))
    assert compute_mean_difference(Image.fromarray(frame.to_thumbnail(32)), expected_thumbnail) < 12


def test_anamorphic_and_large_frames_are_rescaled():
    anamorphic = encode_video(CLIP[:2], sample_aspect_ratio=Fraction(2))
    assert sample_frames(anamorphic)[0].to_image().size == (320, 120)
    large = encode_video([Image.new("RGB", (1920, 1080))])
    assert sample_frames(large)[0].to_image().size == (1280, 720)


@pytest.mark.parametrize(
    ("color_trc", "reference_white"), [(ColorTrc.ARIB_STD_B67, 0.75), (ColorTrc.SMPTE2084, 0.58)]
)
def test_hdr_reference_white_is_mapped_to_near_white(color_trc, reference_white):
    image = Image.new("RGB", (64, 64), (round(255 * reference_white),) * 3)
    image.paste("black", (0, 0, 32, 64))
    content = encode_video([image], "mov", "libx265", pix_fmt="yuv420p10le", color_trc=color_trc)
    mapped = sample_frames(content)[0].to_image()
    assert mapped.getpixel((56, 32)) == pytest.approx((240,) * 3, abs=8)
    assert mapped.getpixel((8, 32)) == pytest.approx((0,) * 3, abs=8)


def test_frames_that_an_edit_list_trims_are_not_sampled(tmp_path):
    copy_video(MP4, tmp_path / "trimmed.mp4", trim_seconds=1.5)
    frames = sample_frames(tmp_path / "trimmed.mp4")
    assert (frames[0].timestamp, frames[-1].timestamp) == (0, 1.4)
    assert compute_mean_difference(frames[0].to_image(), CLIP[15]) < 12


def test_a_variable_frame_rate_keeps_the_frame_that_stays_on_screen():
    shots = [generate_shot(seed, (160, 120)) for seed in range(6)]
    content = encode_video(shots, timestamps=[0, 0.02, 0.04, 0.06, 30, 30.1])
    frame = next(frame for frame in sample_frames(content) if frame.timestamp == 0.06)
    assert compute_mean_difference(frame.to_image(), shots[3]) < 12


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libvpx-vp9"])
@pytest.mark.parametrize("target_cost", [0, video.TARGET_COST])
def test_skipping_packets_keeps_frames_correct_and_evenly_spaced(codec, target_cost, monkeypatch):
    monkeypatch.setattr(video, "TARGET_COST", target_cost)
    frames = sample_frames(encode_counter(250, codec=codec, gop_size=25))
    timestamps = [frame.timestamp for frame in frames]
    assert (len(frames) > 100) == bool(target_cost)
    assert (
        0 < np.diff([-0.1, *timestamps, 25]).min() <= np.diff([*timestamps, 25]).max() < 2 * 25 / 15
    )
    for frame in frames:
        assert frame.to_image().getpixel((9, 9))[1] == pytest.approx(10 * frame.timestamp, abs=8)


def test_a_preview_is_the_image_or_the_first_frame():
    for source in MP4, WEBM, GIF, CLIP[0]:
        assert compute_mean_difference(load_preview(source), CLIP[0]) < 12


def test_a_still_image_is_not_a_video():
    for image_format in "GIF", "AVIF", "JPEG":
        CLIP[0].save(buffer := io.BytesIO(), image_format)
        assert not open_media_file(buffer.getvalue()).is_video


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_VIDEO_SECONDS", 1, "minutes long"),
        ("MAX_VIDEO_FRAMES", 20, "over 20 frames"),
        ("MAX_VIDEO_PIXELS", 15_000, "megapixels"),
        ("MAX_VIDEO_BYTES", 1_000, "is over .* MB"),
    ],
)
def test_limits_are_checked_before_decoding(limit, value, message, monkeypatch, tmp_path):
    (tmp_path / "clip").write_bytes(MP4)
    without_duration = encode_video(CLIP, "webm", container_options={"live": "1"})
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.delattr(video, "_decode_packets")
    for source in MP4, tmp_path / "clip", without_duration:
        with pytest.raises(InputError, match=message):
            sample_frames(open_media_file(source).source)


def test_an_excessive_decoding_cost_is_refused(monkeypatch):
    monkeypatch.setattr(video, "MAX_COST", 1000)
    with pytest.raises(InputError, match="too long to decode"):
        sample_frames(MP4)


def test_a_truncated_file_is_refused(tmp_path):
    path = tmp_path / "faststart.mp4"
    copy_video(MP4, path, movflags="faststart")
    assert sample_frames(path)
    for content in MP4, WEBM, path.read_bytes():
        with pytest.raises(InputError, match="cut short"):
            sample_frames(content[: len(content) // 2])


def test_audio_and_unsupported_codecs_are_refused_by_cause():
    with av.open(buffer := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode(None)])
    with pytest.raises(InputError, match="no video track"):
        sample_frames(buffer.getvalue())
    with pytest.raises(InputError, match="codec is not supported"):
        sample_frames(encode_video(CLIP, "matroska", "ffv1"))


def test_no_url_or_path_in_a_file_is_opened(tmp_path):
    (tmp_path / "other.mp4").write_bytes(MP4)
    requests = []
    with serve_responses(lambda *request: requests.append(request) or (200, {}, MP4)) as url:
        playlists = [
            f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}/other.mp4\n#EXT-X-ENDLIST\n",
            "ffconcat version 1.0\nfile other.mp4\n",
        ]
        for playlist in playlists:
            for prefix in b"", struct.pack(">I4s", 8, b"free"):
                (path := tmp_path / "playlist.m3u8").write_bytes(prefix + playlist.encode())
                with pytest.raises(InputError):
                    sample_frames(path)
    assert requests == []


@given(st.sampled_from([MP4, WEBM, GIF]), st.data())
def test_corrupt_bytes_give_frames_or_an_input_error(content, data):
    corrupt = bytearray(content)
    positions = st.integers(0, 600) | st.integers(-1200, -1)
    for position in data.draw(st.lists(positions, min_size=1, max_size=6)):
        corrupt[position] = data.draw(st.sampled_from([0, 1, 64, 128, 255]))
    try:
        frames = sample_frames(bytes(corrupt))
    except InputError:
        return
    assert frames[0].to_image().mode == "RGB"
