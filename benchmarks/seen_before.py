"""Accuracy and speed of the image search. Each part writes its table into docs/image-search.md.

python -m benchmarks.seen_before PART... --data DIR
"""

import argparse
import io
import random
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from PIL import Image, ImageOps

from benchmarks.clips import CLIP_TRANSFORMS, encode_clip, render_clip, trim_clip
from benchmarks.copies import (
    COPY_TRANSFORMS,
    add_caption,
    crop_randomly,
    photograph_at_angle,
    recompress_image,
)
from benchmarks.edits import PATCH_FACTORIES, WORD_EDITS, edit_region
from benchmarks.frames import FRAMES
from benchmarks.markdown import format_table, write_table
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive
from gramufen.archive.images.appearance import Appearance
from gramufen.archive.images.fingerprint import fingerprint_file
from gramufen.archive.images.store import add_appearance
from gramufen.encoders.pool import EncoderPool
from gramufen.evidence.image_search.finder import SeenBeforeFinder
from gramufen.evidence.image_search.match import Match
from gramufen.inputs.images import load_image
from gramufen.preprocessing.post import Post, preprocess_post
from gramufen.runtime.optimized import create_optimized_runner
from tests.screenshots import render_screenshot
from train.data.source import Source

Table = tuple[list[str], list[list[object]]]
Outcome = tuple[Match | None, bool]  # The expected match, and whether another entry matched.

DOC_PATH = Path(__file__).parents[1] / "docs/image-search.md"
PHOTO_SIZE = 640, 440  # One size for all, so that a frame has the same position on each.
DESIGN_COUNT = 2
PHOTO_COUNT = 28
POST_COUNT = 16
CLIP_COUNT = 10
SHOT_COUNT = 3
SHIPPED_COPY_COUNT = 35
UNRELATED_PHOTO_COUNT = 60


class Benchmark:
    """An archive whose ids name each image's content, and the outcomes of searches in it."""

    def __init__(
        self, archive: Archive, encoders: EncoderPool, source: Source, is_tuning: bool
    ) -> None:
        self.archive, self.encoders, self.source = archive, encoders, source
        self.is_tuning = is_tuning
        self.rng = random.Random(0 if is_tuning else 1)
        self.finder = SeenBeforeFinder([archive], encoders)
        self.outcomes: dict[str, list[Outcome]] = defaultdict(list)

    def list_image_paths(self, corpus: str) -> list[Path]:
        posts = self.source.read_records(corpus)
        paths = sorted({post.image for post in posts if post.image and post.split != "test"})
        return self.rng.sample(paths, len(paths))

    def iter_photos(self) -> Iterator[Image.Image]:
        """VERITE has a true and a false photo of each story. Tuning and testing take one each."""
        prefix = "false" if self.is_tuning else "true"
        paths = self.list_image_paths("verite-half")
        return (load_image(path) for path in paths if path.name.startswith(prefix))

    def iter_texts(self) -> Iterator[list[str]]:
        """Yield 8 to 30 words of a news tweet, including a number."""
        texts = sorted({post.text for post in self.source.read_records("pheme-news")})
        texts = texts[self.is_tuning :: 2]
        for text in self.rng.sample(texts, len(texts)):
            words = [word for word in text.split() if word.isascii() and "/" not in word][:29]
            if len(words) >= 7:
                words.insert(self.rng.randrange(1, len(words)), str(self.rng.randint(2, 99)))
                yield words

    def add_entry(self, entry_id: str, source: Image.Image | bytes) -> None:
        encoder = self.encoders.get_image_encoder(self.archive.encoder)
        fingerprint = fingerprint_file(encode_source(source), encoder)
        add_appearance(self.archive, Appearance(entry_id, rating="True"), fingerprint)

    def run_query(self, case: str, source: Image.Image | bytes, expected_id: str = "") -> None:
        (findings,) = self.finder.find([preprocess_post(None, encode_source(source))])
        matches = {match.id: match for match in findings if isinstance(match, Match)}
        expected = matches.pop(expected_id, None)
        self.outcomes[case].append((expected, bool(matches)))

    def tabulate(self, **predicates: Callable[[Match], bool]) -> Table:
        """Count the expected matches that were found, and those that satisfy each predicate."""
        names = [name.replace("_", " ").capitalize() for name in predicates]
        rows: list[list[object]] = []
        for case, outcomes in self.outcomes.items():
            found = [match for match, _ in outcomes if match]
            counts = [sum(map(predicate, found)) for predicate in predicates.values()]
            other_count = sum(has_other for _, has_other in outcomes)
            rows.append([case, len(outcomes), len(found), *counts, other_count])
        return ["Query", "Count", "Found", *names, "Matched another entry"], rows

    def tabulate_alterations(self) -> Table:
        return self.tabulate(
            altered_image=lambda match: match.is_altered,
            caveat_only=lambda match: bool(match.caveat) and not match.is_altered,
        )


def encode_source(source: Image.Image | bytes) -> bytes:
    if isinstance(source, bytes):
        return source
    buffer = io.BytesIO()
    source.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def measure_frames(benchmark: Benchmark) -> Table:
    """The archive holds bare photos, and two other photos in each design of each frame."""
    photos = (ImageOps.fit(photo, PHOTO_SIZE) for photo in benchmark.iter_photos())
    bare_photos = {f"photo {index}": next(photos) for index in range(DESIGN_COUNT)}
    unknown_photos = [next(photos) for _ in range(2 * DESIGN_COUNT)]
    for entry_id, photo in bare_photos.items():
        benchmark.add_entry(entry_id, photo)
    text = " ".join(next(benchmark.iter_texts()))
    for add_frame in [lambda photo, seed: render_screenshot(seed, text, photo), *FRAMES]:
        first_seed = benchmark.rng.randrange(10_000)
        seeds = [first_seed + 9 * index for index in range(DESIGN_COUNT)]  # Apps and themes vary.
        framed_photos = {f"{seed}/{index}": next(photos) for index, seed in enumerate(seeds * 2)}
        for seed, (entry_id, photo) in zip(seeds * 2, framed_photos.items(), strict=True):
            benchmark.add_entry(entry_id, add_frame(photo, seed))
        for seed, photo in zip(seeds * 2, unknown_photos, strict=True):
            benchmark.run_query("An unknown photo in an archived frame", add_frame(photo, seed))
        for seed, (entry_id, photo) in zip(seeds, bare_photos.items(), strict=True):
            benchmark.run_query("An archived photo, framed", add_frame(photo, seed), entry_id)
        for entry_id, photo in framed_photos.items():
            benchmark.run_query("The photo of a framed entry, bare", photo, entry_id)
    return benchmark.tabulate_alterations()


def measure_regions(benchmark: Benchmark) -> Table:
    photos, rng = benchmark.iter_photos(), benchmark.rng
    originals = {str(index): next(photos) for index in range(PHOTO_COUNT)}
    for entry_id, photo in originals.items():
        benchmark.add_entry(entry_id, photo)
    for index, (entry_id, photo) in enumerate(originals.items()):
        donor = next(photos)
        for offset in range(2):
            create_patch = PATCH_FACTORIES[(index + offset) % len(PATCH_FACTORIES)]
            edited = edit_region(photo, donor, create_patch, rng)
            edited = recompress_image(edited, rng) if offset else edited
            benchmark.run_query(f"Edit: `{create_patch.__name__}`", edited, entry_id)
        for transform in (COPY_TRANSFORMS * 2)[3 * index % len(COPY_TRANSFORMS) :][:3]:
            benchmark.run_query(f"Copy: `{transform.__name__}`", transform(photo, rng), entry_id)
        at_angle = photograph_at_angle(photo, rng)
        benchmark.run_query("Copy: `photograph_at_angle`", at_angle, entry_id)
    benchmark.outcomes = dict(sorted(benchmark.outcomes.items()))
    return benchmark.tabulate_alterations()


def measure_words(benchmark: Benchmark) -> Table:
    """Every fourth screenshot has a picture."""
    texts, photos, rng = benchmark.iter_texts(), benchmark.iter_photos(), benchmark.rng
    first_seed = rng.randrange(10_000)
    for index in range(POST_COUNT):
        entry_id, seed, words = str(index), first_seed + index, next(texts)
        picture = next(photos) if (index + index // 8) % 4 == 0 else None
        original = render_screenshot(seed, " ".join(words), picture)
        benchmark.add_entry(entry_id, original)
        for offset in range(2):
            edit_words, edited_words = WORD_EDITS[(index // 2 + 2 * offset) % 4], words.copy()
            edit_words(edited_words, rng)
            edited = render_screenshot(seed, " ".join(edited_words), picture)
            edited = recompress_image(edited, rng) if offset else edited
            benchmark.run_query(f"Edit: `{edit_words.__name__}`", edited, entry_id)
        for transform in recompress_image, [crop_randomly, add_caption][index // 8 % 2]:
            benchmark.run_query(f"Copy: `{transform.__name__}`", transform(original, rng), entry_id)
        other_app = render_screenshot(seed + 3, " ".join(words), picture)
        benchmark.run_query("Copy: in another app", other_app, entry_id)
        if index % 2:
            other_post = render_screenshot(seed, " ".join(next(texts)))
            benchmark.run_query("Another post of the account", other_post)
    benchmark.outcomes = dict(sorted(benchmark.outcomes.items()))
    return benchmark.tabulate_alterations()


def measure_videos(benchmark: Benchmark) -> Table:
    """A copy's frames lie midway between the archived ones, as a long video's keyframes can."""
    photos, rng = benchmark.iter_photos(), benchmark.rng
    clips = [
        render_clip(list(islice(photos, SHOT_COUNT)), index % 4 == 0, rng)
        for index in range(2 * CLIP_COUNT)
    ]
    for index, clip in enumerate(clips[:CLIP_COUNT]):
        benchmark.add_entry(str(index), encode_clip(clip[::2]))
    for index, clip in enumerate(clips[:CLIP_COUNT]):
        for transform in CLIP_TRANSFORMS:
            copy = transform(clip[1::2], rng)
            benchmark.run_query(f"Copy: `{transform.__name__}`", copy, str(index))
    for clip in clips[CLIP_COUNT:]:
        benchmark.run_query("An unknown clip", trim_clip(clip[::2], rng))
    return benchmark.tabulate(conclusive=lambda match: match.is_conclusive)


def measure_shipped(benchmark: Benchmark) -> Table:
    paths = benchmark.list_image_paths("mediaeval2016")[:SHIPPED_COPY_COUNT]
    for index, path in enumerate(paths):
        copy = COPY_TRANSFORMS[index % len(COPY_TRANSFORMS)](load_image(path), benchmark.rng)
        benchmark.run_query("A copy of an archived photo", copy, path.stem)
    for path in benchmark.list_image_paths("pheme-news")[:UNRELATED_PHOTO_COUNT]:
        benchmark.run_query("A `pheme-news` photo", load_image(path))
    return benchmark.tabulate(with_changed_regions=lambda match: match.has_changes)


def measure_time(benchmark: Benchmark) -> Table:
    """A decoy has one entry's features and another's geometry, so it must be verified."""
    posts = [
        preprocess_post(None, crop_randomly(load_image(path), benchmark.rng))
        for path in benchmark.list_image_paths("mediaeval2016")[:15]
    ]
    decoys = """INSERT INTO photos (digest, signs, has_picture, keypoints, pattern)
        SELECT '', one.signs, 1, other.keypoints, other.pattern FROM photos AS one, photos AS other
        WHERE one.digest != '' AND other.digest != '' AND other.number = one.number + ?"""
    filler = """INSERT INTO photos (digest, signs, has_picture, keypoints)
        VALUES ('', randomblob(96), 1, x'')"""
    insertions: dict[str, tuple[str, list[tuple[int, ...]]]] = {
        "As shipped": (filler, []),
        "With decoys": (decoys, [(offset,) for offset in range(-5, 6) if offset]),
        "With random entries too": (filler, [()] * 100_000),
    }
    rows: list[list[object]] = []
    for name, insertion in insertions.items():
        with benchmark.archive.connect(write=True) as db:
            db.executemany(*insertion)
            (photo_count,) = db.execute("SELECT count(*) FROM photos").fetchone()
        seconds = median(time_search(benchmark.finder, post) for post in posts)
        rows.append([name, f"{photo_count:,}", round(1000 * seconds)])
    return ["Archive", "Photos", "Median ms"], rows


def time_search(finder: SeenBeforeFinder, post: Post) -> float:
    """Return the CPU seconds of a search whose features and index are cached."""
    finder.find([post])
    start = time.process_time()
    finder.find([post])
    return time.process_time() - start


PARTS = {
    "frames": measure_frames,
    "regions": measure_regions,
    "words": measure_words,
    "videos": measure_videos,
    "shipped": measure_shipped,
    "time": measure_time,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tuning", action="store_true", help="use the tuning set, and only print")
    args = parser.parse_args()
    encoders = EncoderPool(create_optimized_runner(torch.device("cpu")))
    for name in args.parts:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "archive.sqlite")
            if name in ("shipped", "time"):
                shutil.copy(SHIPPED_ARCHIVE, path)
            benchmark = Benchmark(Archive.create(path), encoders, Source(args.data), args.tuning)
            header, rows = PARTS[name](benchmark)
        if args.tuning:
            print(format_table(header, rows), end="\n\n")
        else:
            write_table(DOC_PATH, name, header, rows)


if __name__ == "__main__":
    main()
