"""Searching the archives for a post's images and videos."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from gramufen.archive.database import Archive
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import CheckpointError
from gramufen.evidence.finding import Finding, NotSearched
from gramufen.evidence.image_search.aggregation import aggregate_matches
from gramufen.evidence.image_search.search import search_images
from gramufen.preprocessing.media import Media
from gramufen.preprocessing.post import Post

FileKey = tuple[tuple[str, float | None], ...]  # The digest and timestamp of each keyframe.


class SeenBeforeFinder:
    """Loads an archive's encoder on the first search that needs it."""

    def __init__(self, archives: Iterable[Archive], encoders: EncoderPool) -> None:
        self.archives = archives
        self.encoders = encoders

    def find(self, posts: Sequence[Post]) -> list[list[Finding]]:
        cache: dict[FileKey, list[Finding]] = {}
        return [self._search_post(post, cache) for post in posts]

    def _search_post(self, post: Post, cache: dict[FileKey, list[Finding]]) -> list[Finding]:
        findings = []
        for index, group in groupby(post.media, key=lambda media: media.index):
            keyframes = list(group)
            key = tuple((media.original_image.digest, media.timestamp) for media in keyframes)
            if key not in cache:
                cache[key] = self._search_file(keyframes)
            findings += [replace(finding, media_index=index) for finding in cache[key]]
        return findings

    def _search_file(self, keyframes: Sequence[Media]) -> list[Finding]:
        matches, failures = [], []
        for archive in self.archives:
            try:
                for media in keyframes:
                    matches += search_images(archive, media, self.encoders)
            except CheckpointError as error:
                message = f"An archive was not searched for this image. {error.public_message}"
                failures.append(NotSearched(message))
        return [*aggregate_matches(matches, len(keyframes)), *dict.fromkeys(failures)]
