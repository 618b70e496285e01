"""Accuracy and cost of OCR on English and Chinese screenshots, and on the corpora's photos.

python -m benchmarks.image_text --data DIR [--seed 1]

Screenshots are rendered from the corpora's texts and photos, in the installed fonts, by Pillow
(tests/screenshots.py) and by Chromium (pages.html).
"""

import argparse
import csv
import random
import time
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import regex
from icu4py.breakers import WordBreaker
from matplotlib.font_manager import FontProperties, findfont, get_font_names
from PIL import Image, ImageChops, ImageStat

from benchmarks import pages
from benchmarks.markdown import write_table
from gramufen.inputs.images import load_image
from gramufen.preprocessing.media import Media, preprocess_image
from tests import screenshots
from tests.screenshots import REPLY, Rendered

DOC_PATH = Path(__file__).parent.parent / "docs/image-text.md"
ENGLISH_CORPORA, CHINESE_CORPUS = ("pheme-news", "verite-half"), "weibo-ced"
LATIN_FONTS = ["DejaVu Sans", "Liberation Sans", "Liberation Serif", "Noto Sans", "Noto Serif"]
CHINESE_FONTS = ["Noto Sans CJK JP", "Noto Serif CJK JP"]


@dataclass(frozen=True)
class Trial:
    text: str
    media: Media
    seconds: float
    is_dark: bool
    is_recompressed: bool
    is_crop_correct: bool


def run_trial(text: str, rendered: Rendered, content: bytes) -> Trial:
    """Preprocess `content`, the file of `rendered`, which shows the post `text`."""
    media, seconds = time_preprocessing(content)
    is_dark, is_jpeg = rendered.theme in ("dark", "dim"), content.startswith(b"\xff\xd8")
    return Trial(text, media, seconds, is_dark, is_jpeg, is_crop_correct(media, rendered))


def time_preprocessing(source: bytes | Path) -> tuple[Media, float]:
    start = time.process_time()
    media = preprocess_image(source)
    return media, time.process_time() - start


def is_crop_correct(media: Media, rendered: Rendered) -> bool:
    actual, box = media.cropped_image, rendered.picture_box
    if actual is None or box is None:
        return actual is None and box is None
    pair = [image.resize((32, 32)) for image in (actual.image, rendered.image.crop(box))]
    return mean(ImageStat.Stat(ImageChops.difference(*pair)).mean) < 8


def split_words(text: str | None) -> list[str]:
    """Without case, punctuation and joiners. A Chinese character is a word; ICU segments Thai."""
    text = regex.sub(r"\p{Cf}", "", unicodedata.normalize("NFC", text or "")).lower()
    text = regex.sub(r"\p{Thai}+", lambda run: " ".join(WordBreaker(run[0], "th")), text)
    return regex.findall(r"\p{Han}|[^\W\p{Han}]+", text)


def count_matching_words(expected: str, actual: str | None) -> int:
    matcher = SequenceMatcher(None, split_words(expected), split_words(actual), autojunk=False)
    return sum(block.size for block in matcher.get_matching_blocks())


def compute_recall(trials: Sequence[Trial], field: str) -> float:
    """The fraction of the posts' words that `field` of the OCR result has, in order."""
    matching_count = sum(count_matching_words(t.text, getattr(t.media.ocr, field)) for t in trials)
    return matching_count / sum(len(split_words(trial.text)) for trial in trials)


def find_fonts(families: list[str]) -> list[tuple[str, ...]]:
    """The regular and bold files of each installed family."""
    return [
        tuple(findfont(FontProperties([family], weight=weight)) for weight in ("normal", "bold"))
        for family in families
        if family in get_font_names()
    ]


def load_texts(data_directory: Path, corpus: str) -> list[str]:
    """Without emoji, which the fonts lack."""
    with open(data_directory / corpus / "posts.csv", encoding="utf-8", newline="") as file:
        texts = [regex.sub(r"[\p{So}\p{C}\s]+", " ", row["text"]) for row in csv.DictReader(file)]
    return [text for text in map(str.strip, texts) if 30 <= len(text) <= 200]


def choose_picture(pictures: list[Path], rng: random.Random) -> Image.Image | None:
    return load_image(rng.choice(pictures)) if rng.random() < 0.6 else None


def render_with_pillow(
    data_directory: Path, pictures: list[Path], seed: int, count: int
) -> Iterator[tuple[str, Rendered, bytes]]:
    rng = random.Random(seed)
    sources = [(load_texts(data_directory, c), find_fonts(LATIN_FONTS)) for c in ENGLISH_CORPORA]
    if chinese_fonts := find_fonts(CHINESE_FONTS):
        sources.append((load_texts(data_directory, CHINESE_CORPUS), chinese_fonts))
    for index in range(count):
        texts, fonts = sources[index % len(sources)]
        text, picture = rng.choice(texts), choose_picture(pictures, rng)
        rendered = screenshots.render_app(seed * 1024 + index, text, picture, fonts)
        yield text, rendered, pages.encode_as_shared(rendered.image, rng)


def render_with_chromium(
    data_directory: Path, pictures: list[Path], seed: int, count: int, apps: list[str]
) -> Iterator[tuple[str, Rendered, bytes]]:
    rng = random.Random(seed)
    sources = [load_texts(data_directory, name) for name in (*ENGLISH_CORPORA, CHINESE_CORPUS)]
    with pages.launch_chromium() as browser:
        for index in range(count):
            text, picture = rng.choice(rng.choice(sources)), choose_picture(pictures, rng)
            rendered = pages.render_page(browser, apps[index % len(apps)], text, picture, rng)
            yield text, rendered, pages.encode_as_shared(rendered.image, rng)


def render_overlays(
    data_directory: Path, pictures: list[Path], seed: int, count: int
) -> Iterator[tuple[str, Rendered, bytes]]:
    rng = random.Random(seed)
    for index, caption in enumerate(rng.sample(load_texts(data_directory, "verite-half"), count)):
        text = " ".join(caption.split()[:10])
        render_image = screenshots.render_tv_still if index % 2 else screenshots.render_meme
        image = render_image(text, load_image(rng.choice(pictures)))
        rendered = Rendered(image, "overlay", "light", (0, 0, image.width, image.height))
        yield text, rendered, pages.encode_as_shared(image, rng)


def summarize_screenshots(name: str, trials: list[Trial]) -> list[Any]:
    results = [trial.media.ocr for trial in trials]
    correct_count = sum(count_matching_words(t.text, t.media.ocr.post_text) for t in trials)
    precision = correct_count / sum(len(split_words(ocr.post_text)) for ocr in results)
    recalls = [compute_recall(trials, field) for field in ("text", "search_text", "post_text")]
    crop_accuracy = mean(float(trial.is_crop_correct) for trial in trials)
    with_reply = [ocr for ocr in results if REPLY[:24] in (ocr.text or "")]
    separated_count = sum(REPLY[:24] not in (ocr.search_text or "") for ocr in with_reply)
    return [
        name,
        len(trials),
        *(f"{share:.1%}" for share in (*recalls, precision, crop_accuracy)),
        f"{separated_count} of {len(with_reply)}",
        round(1000 * median(trial.seconds for trial in trials)),
    ]


def summarize_photos(directory: Path, seed: int, count: int) -> list[Any]:
    paths = random.Random(seed).sample(sorted((directory / "images").iterdir()), count)
    results, durations = zip(*map(time_preprocessing, paths), strict=True)
    statistics = median(durations), mean(durations), np.percentile(durations, 95), max(durations)
    return [
        directory.name,
        count,
        sum(media.ocr.text is not None for media in results),
        sum(media.ocr.has_unread_text for media in results),
        sum(media.cropped_image is not media.original_image for media in results),
        *(round(1000 * seconds) for seconds in statistics),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1, help="thresholds were chosen on seed 0")
    parser.add_argument("--screenshots", type=int, default=18, help="count of each kind")
    parser.add_argument("--photos", type=int, default=60, help="count from each corpus")
    options = parser.parse_args()
    pictures = sorted(options.data.glob("image-verification-corpus/mediaeval2016/devset/**/*.jpg"))

    arguments = options.data, pictures, options.seed, options.screenshots
    groups = {
        "Pillow, 8 tuning layouts": render_with_pillow(*arguments),
        "Chromium, 9 tuning layouts": render_with_chromium(*arguments, pages.TUNING_APPS),
        "Chromium, 6 held-out layouts": render_with_chromium(*arguments, pages.HELD_OUT_APPS),
        "Memes and TV stills": render_overlays(*arguments),
    }
    header = "Images, Count, Read, Searched, Scored, Precision, Crop, Replies, Median CPU ms"
    rows = [
        summarize_screenshots(name, [run_trial(*sample) for sample in samples])
        for name, samples in groups.items()
    ]
    write_table(DOC_PATH, "screenshots", header.split(", "), rows)
    header = "Corpus, Images, With text, Unread, Cropped, Median CPU ms, Mean, 95th percentile, Max"
    rows = [
        summarize_photos(options.data / corpus, options.seed, options.photos)
        for corpus in ENGLISH_CORPORA
    ]
    write_table(DOC_PATH, "photos", header.split(", "), rows)


if __name__ == "__main__":
    main()
