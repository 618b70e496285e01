"""Builds the shipped archive: fingerprints, metadata and the catalog, without pixels or wording."""

import logging
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from tqdm import tqdm

from gramufen.archive.claims.catalog import read_catalog, replace_statements
from gramufen.archive.claims.sources import read_shipped_claims
from gramufen.archive.claims.store import add_claims
from gramufen.archive.database import Archive
from gramufen.archive.images.appearance import Appearance
from gramufen.archive.images.fingerprint import fingerprint_file
from gramufen.archive.images.store import add_appearance
from gramufen.batch.archiving import create_reference_encoders
from gramufen.encoders.pool import EncoderPool
from gramufen.storage import SHIPPED_DIRECTORY, write_atomically
from train.data.readers.mediaeval import get_training_event, group_posts_by_image
from train.data.source import Source
from train.data.spec import Spec, load_spec

log = logging.getLogger(__name__)
CATALOG_DIRECTORY = SHIPPED_DIRECTORY / "catalog"
CORPUS = "mediaeval2016"
CORPUS_2015 = str(Path(__file__).with_name("mediaeval2015.toml"))
SOURCE = "MediaEval 2016 Verifying Multimedia Use"
TWITTER_EPOCH_MILLISECONDS = 1_288_834_974_657
TWEET_ID_TIMESTAMP_SHIFT = 22


def build_archive(data_directory: Path | None, path: Path, catalog_only: bool = False) -> None:
    """With `catalog_only`, replace only the statements of the archive at `path`."""
    encoders = create_reference_encoders()
    with write_atomically(path) as temporary_path:
        if catalog_only:
            archive = Archive(shutil.copyfile(path, temporary_path))
        else:
            archive = Archive.create(temporary_path)
            add_shipped_images(archive, data_directory, encoders)
            claims = read_shipped_claims(data_directory)
            add_claims(archive, claims, encoders, origin="shipped", show_progress=True)
        replace_statements(archive, read_catalog(CATALOG_DIRECTORY), encoders, True)
        with closing(sqlite3.connect(temporary_path)) as db:
            db.execute("VACUUM")
    log.info("Saved %s (%.1f MB)", path, path.stat().st_size / 1e6)


def add_shipped_images(
    archive: Archive, data_directory: Path | None, encoders: EncoderPool
) -> None:
    encoder = encoders.get_image_encoder(archive.encoder)
    for path, appearance in tqdm(list(read_appearances(data_directory)), "Fingerprinting images"):
        add_appearance(archive, appearance, fingerprint_file(path, encoder).strip_content())


def read_appearances(data_directory: Path | None) -> Iterator[tuple[Path, Appearance]]:
    """Yield each MediaEval training image with its earliest post."""
    spec, directory = load_spec(CORPUS), Source(data_directory).get_directory(CORPUS)
    posts_path, humor_posts = directory / spec.files[0].path, _read_humor_posts(data_directory)
    for path, posts in sorted(group_posts_by_image(posts_path).items()):
        event = get_training_event(path, posts_path.parent).replace("_", " ")
        if rated_posts := [(int(post.id), post.label) for post in posts] or humor_posts[path.stem]:
            tweet_id, rating = min(rated_posts)
            label = "real" if rating == "real" else "fake"  # The corpus counts humor as fake.
            date, url = _get_tweet_date(tweet_id), f"https://x.com/i/status/{tweet_id}"
            yield path, Appearance(path.stem, label, event, date, SOURCE, url, rating)
        else:
            name_label, url = _parse_label(path), _get_image_url(spec, path.relative_to(directory))
            yield path, Appearance(path.stem, name_label, event, None, SOURCE, url, name_label)


def _read_humor_posts(data_directory: Path | None) -> dict[str, list[tuple[int, str]]]:
    """Return the id and label of each post that the 2015 edition rates "humor", by image name."""
    path = Source(data_directory).get_directory(CORPUS_2015) / load_spec(CORPUS_2015).files[0].path
    posts = defaultdict(list)
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line.endswith("\thumor"):
            tweet_id, _, _, image_names, *_ = line.split("\t")
            for name in image_names.split(","):
                posts[name.strip()].append((int(tweet_id), "humor"))
    return posts


def _get_tweet_date(tweet_id: int) -> str:
    milliseconds = (tweet_id >> TWEET_ID_TIMESTAMP_SHIFT) + TWITTER_EPOCH_MILLISECONDS
    return datetime.fromtimestamp(milliseconds / 1000, UTC).date().isoformat()


def _parse_label(image_path: Path) -> str | None:
    return next((word for word in image_path.stem.split("_") if word in ("fake", "real")), None)


def _get_image_url(spec: Spec, image_path: Path) -> str:
    """Return the image's page in the corpus's repository."""
    assert spec.repository
    commits = {file.path: file.commit for file in spec.image_files}
    commit = commits.get(image_path.as_posix()) or spec.repository.commit
    path = quote(f"{spec.repository.folder}/{image_path.as_posix()}")
    return f"https://github.com/{spec.repository.name}/blob/{commit}/{path}"
