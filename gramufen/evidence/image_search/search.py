"""Searching one archive: rank every image by its bit strings, verify the nearest, and compare."""

import base64
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gramufen.archive.database import Archive
from gramufen.archive.images.entries import (
    ImageEntry,
    has_entry_without_pattern,
    iter_entries,
    load_reference,
    translate_decode_errors,
)
from gramufen.archive.images.fingerprint import embed_as_bits, select_views
from gramufen.archive.images.shingles import hash_shingles
from gramufen.archive.images.store import get_appearances
from gramufen.encoders.pool import EncoderPool
from gramufen.evidence.image_search.comparison import (
    EDITED_TEXT_THRESHOLD,
    Comparison,
    compare_with_fingerprint,
    compare_with_reference,
)
from gramufen.evidence.image_search.index import (
    load_feature_index,
    load_text_index,
    load_text_only_index,
)
from gramufen.evidence.image_search.match import Match, MatchedOn, TimePair
from gramufen.evidence.image_search.verification import Alignment, ImageQuery
from gramufen.inputs.decoded_image import DecodedImage
from gramufen.preprocessing.media import Media
from gramufen.scheduling import yield_to_shorter_jobs

# Keypoints alone cannot reject a shared frame, so an entry without a pattern needs a higher cosine.
NO_PATTERN_THRESHOLD, NO_PATTERN_PAGE_THRESHOLD = 0.7, 0.9
MAX_FAILED_CANDIDATES = 10  # Verified candidates are not counted, so every copy is found.
MAX_FAILED_KEYFRAMES = 4  # Per video, so that one video leaves room for other candidates.


@dataclass(frozen=True)
class _Hit:
    entry: ImageEntry
    similarity: float
    matched_on: MatchedOn
    comparison: Comparison


def search_images(archive: Archive, media: Media, encoders: EncoderPool) -> list[Match]:
    """Return every appearance of every archived file with the same picture or the same post."""
    with translate_decode_errors(archive):
        if not archive.get_cached(load_feature_index).numbers:
            return []
    search = _MediaSearch(archive, media, encoders)
    hits = list(search.iter_word_hits())
    if media.cropped_image is not None:
        hits += search.iter_picture_hits(select_views(media), is_page=False)
    if not hits and _may_be_archived_as_page(archive, media):
        hits += search.iter_picture_hits([media.original_image], is_page=True)
    hits += search.iter_identical_hits({hit.entry.number for hit in hits})
    # A later hit replaces an earlier one, so a picture match replaces a word match.
    hits_by_root = {hit.entry.root_number: hit for hit in hits}
    return [match for hit in hits_by_root.values() for match in search.create_matches(hit)]


def _may_be_archived_as_page(archive: Archive, media: Media) -> bool:
    """Whether a screenshot is worth encoding whole. An entry without a pattern is not cropped."""
    if media.cropped_image is media.original_image:
        return False
    return media.cropped_image is None or archive.get_cached(has_entry_without_pattern)


class _MediaSearch:
    def __init__(self, archive: Archive, media: Media, encoders: EncoderPool) -> None:
        self.archive, self.media, self.encoders = archive, media, encoders
        statement = "SELECT number FROM photos WHERE digest = ?"
        with archive.connect() as db:
            rows = db.execute(statement, [media.original_image.digest])
            self.identical_numbers = {number for (number,) in rows}

    def iter_word_hits(self) -> Iterator[_Hit]:
        """Two images that both have a picture never match by words: one caption fits many."""
        bits = hash_shingles(self.media.ocr.post_text)
        if bits is None:
            return
        load_index = load_text_index if self.media.cropped_image is None else load_text_only_index
        with translate_decode_errors(self.archive):
            index = self.archive.get_cached(load_index)
            candidates = index.search_by_jaccard(bits, EDITED_TEXT_THRESHOLD)
        failure_count, matched_roots = 0, set()
        for entry in iter_entries(self.archive, candidates):
            if entry.root_number in matched_roots:
                continue
            similarity, comparison = candidates[entry.number], self._compare_entry(entry, None)
            is_same_text = similarity >= self.archive.image_index.text_match_threshold
            if is_same_text or comparison.word_changes:
                matched_roots.add(entry.root_number)
                yield _Hit(entry, similarity, "words", comparison)
            elif (failure_count := failure_count + 1) == MAX_FAILED_CANDIDATES:
                return

    def iter_picture_hits(self, views: list[DecodedImage], *, is_page: bool) -> Iterator[_Hit]:
        """`is_page` states that `views` is a whole screenshot, and not the picture in it."""
        encoder = self.encoders.get_image_encoder(self.archive.encoder)
        queries = embed_as_bits(views, encoder)
        with translate_decode_errors(self.archive):
            candidates = self.archive.get_cached(load_feature_index).search_by_cosine(
                queries, encoder.network.size, self.archive.image_index.candidate_threshold
            )
        no_pattern_threshold = NO_PATTERN_PAGE_THRESHOLD if is_page else NO_PATTERN_THRESHOLD
        query, failure_counts, matched_roots = ImageQuery(views[0].image), Counter[int](), set()
        for entry in iter_entries(self.archive, candidates):
            root, similarity = entry.root_number, candidates[entry.number]
            is_decided = root in matched_roots or root in self.identical_numbers
            if is_decided or failure_counts[root] == MAX_FAILED_KEYFRAMES:
                continue
            yield_to_shorter_jobs()
            is_eligible = entry.geometry.pattern is not None or similarity >= no_pattern_threshold
            is_text = is_page or not entry.has_picture
            if is_eligible and (alignment := query.find_alignment(entry.geometry, is_page=is_text)):
                matched_roots.add(root)
                comparison = self._compare_entry(entry, None if is_text else alignment)
                yield _Hit(entry, similarity, "picture", comparison)
                continue
            failure_counts[root] += 1
            if failure_counts.total() == MAX_FAILED_CANDIDATES:
                return

    def iter_identical_hits(self, excluded_numbers: set[int]) -> Iterator[_Hit]:
        """The same file needs no verification, which one without detail would fail."""
        for entry in iter_entries(self.archive, self.identical_numbers - excluded_numbers):
            yield _Hit(entry, 1.0, "picture", Comparison())

    def create_matches(self, hit: _Hit) -> list[Match]:
        statement = "SELECT thumbnail FROM photos WHERE number = ? AND typeof(thumbnail) = 'blob'"
        with self.archive.connect() as db:
            row = db.execute(statement, [hit.entry.number]).fetchone()
            appearances = get_appearances(db, hit.entry.root_number)
        times = TimePair(self.media.timestamp, hit.entry.timestamp)
        return [
            Match(
                **vars(appearance),
                **vars(hit.comparison),
                similarity=round(hit.similarity, 3),
                matched_on=hit.matched_on,
                matched_times=[] if times == TimePair(None, None) else [times],
                thumbnail=row and f"data:image/jpeg;base64,{base64.b64encode(row[0]).decode()}",
                media_index=self.media.index,
                timestamp=self.media.timestamp,
            )
            for appearance in appearances
        ]

    def _compare_entry(self, entry: ImageEntry, alignment: Alignment | None) -> Comparison:
        if entry.number in self.identical_numbers:
            return Comparison()
        if reference := load_reference(self.archive, entry.number):
            return compare_with_reference(self.media, reference, alignment)
        return compare_with_fingerprint(self.media, entry, alignment)
