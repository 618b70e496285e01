from gramufen.inputs.chunks import BYTES_PER_IMAGE, ChunkSize, read_chunk

MAX_SIZE = ChunkSize(post_count=10, image_count=4, character_count=100)


def count_first_chunk(text, image):
    return len(read_chunk(iter([(text, image)] * 20), MAX_SIZE))


def test_a_chunk_ends_at_its_first_limit():
    assert count_first_chunk("a", None) == 10
    assert count_first_chunk("a" * 40, None) == 3
    assert count_first_chunk("a", "missing.jpg") == 4
    assert count_first_chunk("a", ["missing.jpg", b"image"]) == 2


def test_videos_and_large_files_count_as_several_images(tmp_path):
    (tmp_path / "video").write_bytes(b"\0\0\0\x18ftypisom")
    assert count_first_chunk(None, tmp_path / "video") == 1
    assert count_first_chunk(None, bytes(2 * BYTES_PER_IMAGE)) == 2
