import random

import pytest

from benchmarks.copies import COPY_TRANSFORMS, recompress_image
from benchmarks.frames import FRAMES
from gramufen.archive.images.geometry import Geometry
from gramufen.evidence.image_search.verification import ImageQuery
from gramufen.inputs.images import load_image
from tests.screenshots import render_screenshot
from tests.synthetic import generate_scene


def is_copy(query, stored, *, has_pattern=True):
    keypoints, pattern = Geometry.from_image(stored).to_blobs()
    geometry = Geometry.from_blobs(keypoints, pattern if has_pattern else None)
    return ImageQuery(query).find_alignment(geometry) is not None


@pytest.mark.parametrize("transform", COPY_TRANSFORMS)
@pytest.mark.parametrize("has_pattern", [True, False])
def test_only_a_copy_is_verified(transform, has_pattern):
    copy, other = (transform(generate_scene(seed), random.Random(0)) for seed in range(2))
    assert is_copy(copy, generate_scene(0), has_pattern=has_pattern)
    assert not is_copy(other, generate_scene(0), has_pattern=has_pattern)


@pytest.mark.parametrize("add_frame", FRAMES)
@pytest.mark.parametrize("seed", range(2))
def test_verification_ignores_a_shared_frame(add_frame, seed, photos):
    photo, other = (load_image(photos / name) for name in ("coffee.png", "astronaut.png"))
    framed = add_frame(photo, seed)
    assert not is_copy(add_frame(other.resize(photo.size), seed), framed)
    assert is_copy(photo, framed)
    assert is_copy(framed, photo)


@pytest.mark.parametrize("seed", range(0, 72, 9))
def test_posts_of_one_account_differ_without_ocr(seed):
    hoax = load_image(render_screenshot(seed, "Вода отравлена. Не пейте её и скажите всем."))
    news = load_image(render_screenshot(seed, "Участки открыты до десяти часов вечера."))
    assert not is_copy(news, hoax)
    assert is_copy(recompress_image(hoax, random.Random(seed)), hoax)


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3), (64, 64)])
@pytest.mark.parametrize("has_pattern", [True, False])
def test_an_image_of_any_shape_can_be_compared(size, has_pattern):
    blank = generate_scene(0).resize((1, 1)).resize(size)
    assert not is_copy(blank, generate_scene(0), has_pattern=has_pattern)
    assert not is_copy(generate_scene(0), blank, has_pattern=has_pattern)
