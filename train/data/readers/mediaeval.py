"""MediaEval 2016 Verifying Multimedia Use (Boididou et al.), the paper's "Twitter"."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from train.data.example import UNKNOWN_LABEL, Example
from train.data.spec import File, Spec

# The 2015 post file confirms these three by tweet id. Other Sandy numbers do not line up.
RENAMED_IMAGES = {f"sandy_real_{number}": f"sandyB_real_{number}" for number in ("09", "10", "90")}
# Grouped so that each fold has both labels. Every other event is in fold 4.
FOLDS = {
    "Hurricane Sandy": 1,
    **dict.fromkeys(["BostonMarathon", "Malaysia Airlines", "Passport"], 2),
    **dict.fromkeys(["Nepal_earthquake", "Sochi Olympics", "Livr", "Pig Fish"], 3),
}
SUFFIXES = {".jpg", ".jpeg", ".png", ".gif"}


def read_examples(spec: Spec, file: File, path: Path) -> Iterator[Example]:
    """Each post with the first of its images."""
    for post, images in _read_posts(path, file.split, _find_image_files(path.parent)):
        if post.fault:
            yield post
        elif not images:
            yield replace(post, fault="no image file")
        elif file.split == "test":
            yield replace(post, image=images[0], event=images[0].stem.rpartition("_")[0])
        else:
            event = get_training_event(images[0], path.parent)
            yield replace(post, image=images[0], event=event, fold=FOLDS.get(event, 4))


def group_posts_by_image(path: Path) -> dict[Path, list[Example]]:
    """Every image beside the training posts' file, with all the posts that name it, if any."""
    files = _find_image_files(path.parent)
    posts: dict[Path, list[Example]] = {image: [] for image in files.values()}
    for post, images in _read_posts(path, "train", files):
        for image in images:
            posts[image].append(post)
    return posts


def get_training_event(image: Path, devset: Path) -> str:
    """The name of the image's event directory. The file name's prefix is unreliable."""
    return image.relative_to(devset).parts[:2][-1]


def _find_image_files(directory: Path) -> dict[str, Path]:
    """By the image id that posts use."""
    paths = sorted(directory.rglob("*"))
    files = {path.stem: path for path in paths if path.suffix.lower() in SUFFIXES}
    return {old: files[new] for old, new in RENAMED_IMAGES.items() if new in files} | files


def _read_posts(
    path: Path, split: str, files: dict[str, Path]
) -> Iterator[tuple[Example, list[Path]]]:
    """Each post, and the images that it names. Many name a video, which has no file."""
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        lines = (line.replace("\r", "") for line in file)
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""):
            label = row["label"].strip()
            post = Example(row["post_id"], row["post_text"], label, split)
            if label not in ("fake", "real"):
                yield replace(post, fault=UNKNOWN_LABEL), []
                continue
            names = (row.get("image_id(s)") or row.get("image_id", "")).split(",")
            images = [files[name] for name in map(str.strip, names) if name in files]
            yield replace(post, date=_parse_date(row["timestamp"])), images


def _parse_date(timestamp: str) -> str | None:
    try:
        moment = datetime.strptime(timestamp.replace(": ", ":"), "%a %b %d %H:%M:%S %z %Y")
    except ValueError:
        return None
    return moment.date().isoformat()
