"""Edits that alter an image or a post's text."""

import random
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps, ImageStat

Box = tuple[int, int, int, int]
PatchFactory = Callable[[Image.Image, Image.Image, Box, random.Random], Image.Image]

MIN_MEAN_CHANGE = 20  # In gray levels. Sky pasted over sky is not a visible edit.


def splice_patch(
    photo: Image.Image, donor: Image.Image, box: Box, rng: random.Random
) -> Image.Image:
    """Return the center of `donor`, at the size of `box`."""
    return ImageOps.fit(donor, photo.crop(box).size, bleed=0.25)


def clone_patch(
    photo: Image.Image, donor: Image.Image, box: Box, rng: random.Random
) -> Image.Image:
    """Return another part of `photo`, at the size of `box`."""
    width, height = photo.crop(box).size
    left, top = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
    return photo.crop((left, top, left + width, top + height))


def inpaint_patch(
    photo: Image.Image, donor: Image.Image, box: Box, rng: random.Random
) -> Image.Image:
    """Return `box` filled from its border, as when an object is erased."""
    patch = photo.crop(box)
    mask = np.pad(np.ones((28, 28), np.uint8), 2)
    filled = cv2.inpaint(np.asarray(patch.resize((32, 32))), mask, 3, cv2.INPAINT_TELEA)
    return Image.fromarray(filled).resize(patch.size)


def edit_region(
    photo: Image.Image, donor: Image.Image, create_patch: PatchFactory, rng: random.Random
) -> Image.Image:
    """Blend a patch into an ellipse of 1% to 10% of `photo`, retrying until it is visible."""
    for _ in range(30):
        side = (10 ** rng.uniform(-2, -1) * photo.width * photo.height * 4 / np.pi) ** 0.5
        aspect = rng.uniform(0.7, 1.4)
        width, height = round(side * aspect), round(side / aspect)
        width, height = min(width, photo.width), min(height, photo.height)
        left, top = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
        box = left, top, left + width, top + height
        patch, mask = create_patch(photo, donor, box, rng), Image.new("L", (width, height))
        ImageDraw.Draw(mask).ellipse((1, 1, width - 2, height - 2), 255)
        change = ImageChops.difference(patch.convert("L"), photo.crop(box).convert("L"))
        if ImageStat.Stat(change, mask).mean[0] >= MIN_MEAN_CHANGE:
            break
    edited = photo.copy()
    edited.paste(patch, box, mask.filter(ImageFilter.GaussianBlur(1.5)))
    return edited


def insert_word(words: list[str], rng: random.Random) -> None:
    words.insert(rng.randrange(1, len(words)), rng.choice(["not", "never", "no", "only"]))


def delete_word(words: list[str], rng: random.Random) -> None:
    del words[rng.randrange(1, len(words) - 1)]


def replace_word(words: list[str], rng: random.Random) -> None:
    words[rng.randrange(len(words))] = rng.choice(["unsafe", "banned", "illegal", "billion"])


def change_number(words: list[str], rng: random.Random) -> None:
    """Change one digit of the first number, or append two."""
    index = next(index for index, word in enumerate(words) if word.isdigit())
    number = words[index]
    other_digit = rng.choice([digit for digit in "123456789" if digit != number[0]])
    words[index] = rng.choice([other_digit + number[1:], number + "40"])


PATCH_FACTORIES: list[PatchFactory] = [splice_patch, clone_patch, inpaint_patch]
WORD_EDITS = [insert_word, delete_word, replace_word, change_number]
