"""Comparing a matched image with its archived version, by words and by pixels."""

import math
from dataclasses import dataclass, field

import regex
from PIL import Image

from gramufen.archive.images.entries import ImageEntry
from gramufen.archive.images.geometry import Geometry
from gramufen.archive.images.reference import Reference, ReferenceText
from gramufen.archive.images.shingles import compute_jaccard_similarities, hash_shingles
from gramufen.evidence.image_search.pixel_changes import AlignedPair
from gramufen.evidence.image_search.regions import (
    Region,
    find_differing_cells,
    find_edited_boxes,
    project_box,
)
from gramufen.evidence.image_search.verification import Alignment, ImageQuery
from gramufen.evidence.image_search.word_changes import WordChange, diff_words
from gramufen.preprocessing.media import Media

MAX_PICTURE_AREA = 160_000  # In pixels.
MAX_PAGE_AREA = 1_000_000
EDITED_TEXT_THRESHOLD = 0.5  # The Jaccard index from which a text may be an edit of another.
MAX_REGION_COUNT = 5  # More suggest another shot of the same scene.
HANDLE_PREFIX = regex.compile(r"(?<!\w)@\w{4}")  # Apps truncate long handles.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    word_changes: list[WordChange] = field(default_factory=list, hash=False)
    changed_regions: list[Region] = field(default_factory=list, hash=False)
    is_compared: bool = True  # False if an edit cannot be ruled out.
    is_conclusive: bool = True  # False if the match alone supports no assessment.

    @property
    def has_changes(self) -> bool:
        return bool(self.word_changes or self.changed_regions)


def compare_with_reference(
    media: Media, stored: Reference, alignment: Alignment | None
) -> Comparison:
    """`alignment` is that of the two pictures, or None if only the words matched."""
    current = Reference.from_media(media)
    by_words = _compare_words(stored, current, has_picture=alignment is not None)
    if alignment is None:
        return by_words
    pictures = stored.crop_picture(), current.crop_picture()
    boxes = find_edited_boxes(AlignedPair.from_alignment(*pictures, alignment, MAX_PICTURE_AREA))
    is_conclusive = True  # Words that cannot be compared leave the picture to decide.
    if by_words.has_changes:
        is_conclusive = by_words.is_conclusive
    elif boxes:
        # Reflections, motion and an app's counters also change regions.
        has_ui_text = media.ocr.is_screenshot and media.cropped_image is media.original_image
        is_still = media.timestamp is None
        is_local = len(boxes) <= MAX_REGION_COUNT
        is_conclusive = is_still and is_local and not (alignment.has_perspective or has_ui_text)
    return Comparison(
        word_changes=by_words.word_changes,
        changed_regions=[project_box(b, alignment.unit_transform, media.crop_box) for b in boxes],
        is_compared=by_words.is_compared,
        is_conclusive=is_conclusive,
    )


def compare_with_fingerprint(
    media: Media, entry: ImageEntry, alignment: Alignment | None
) -> Comparison:
    """Compare with an entry that has no pixels or text. Only equal shingles rule out an edit."""
    bits, similarity = hash_shingles(media.ocr.post_text), 0.0
    if bits is not None and entry.word_bits is not None:
        (similarity,) = compute_jaccard_similarities(bits, entry.word_bits[:, None]).tolist()
    if alignment is None:
        return Comparison(is_compared=similarity == 1, is_conclusive=similarity == 1)
    if media.timestamp is not None or entry.timestamp is not None:
        return Comparison(is_compared=False)
    if EDITED_TEXT_THRESHOLD <= similarity < 1:
        return Comparison(is_compared=False, is_conclusive=False)
    if entry.geometry.pattern is None or alignment.has_perspective:
        return Comparison(is_compared=False)
    boxes = find_differing_cells(entry.geometry.pattern, alignment)
    regions = [project_box(box, alignment.unit_transform, media.crop_box) for box in boxes]
    return Comparison(changed_regions=regions, is_compared=False, is_conclusive=not regions)


def _compare_words(stored: Reference, current: Reference, *, has_picture: bool) -> Comparison:
    undecided = Comparison(is_compared=False, is_conclusive=False)
    changes = diff_words(stored.text.post, current.text.post)
    has_unread_text = stored.text.has_unread_text or current.text.has_unread_text
    if changes is None and has_picture:  # Another caption, or none, does not alter a picture.
        are_screenshots = stored.text.is_screenshot and current.text.is_screenshot
        if not (are_screenshots and has_unread_text):
            return Comparison(is_compared=not (stored.text.post and current.text.post))
    if changes == [] and not has_unread_text:
        return Comparison()
    has_pixel_changes = _compare_pages(stored, current)
    if has_pixel_changes is False:
        return Comparison()
    if not changes:
        return undecided
    edits = [change for change, cause in changes if cause == "edit"]
    # The changed pixels belong to these words only if all other text is unchanged.
    other_changes = diff_words(stored.text.full, current.text.full)
    if not edits and has_pixel_changes and other_changes and len(other_changes) <= len(changes):
        edits = [change for change, cause in changes if cause in ("ambiguous", "truncation")]
    if not _has_same_shape(stored.image, current.image):  # A crop can cut words off one line.
        edits = [change for change in edits if change.current not in change.archived]
    if edits:
        is_same_account = _may_be_same_account(stored.text, current.text)
        return Comparison(word_changes=edits, is_conclusive=is_same_account)
    is_cropped = all(cause in ("crop", "truncation") for _, cause in changes)
    return Comparison() if is_cropped and not has_unread_text else undecided


def _compare_pages(stored: Reference, current: Reference) -> bool | None:
    """Return whether any character differs where both images overlap; None if they do not align."""
    alignment = ImageQuery(current.image).find_page_alignment(Geometry.from_image(stored.image))
    if alignment is None:
        return None
    pair = AlignedPair.from_alignment(stored.image, current.image, alignment, MAX_PAGE_AREA)
    return pair.has_changed_strokes()


def _has_same_shape(first: Image.Image, second: Image.Image) -> bool:
    """Whether the images have one width, or one aspect ratio as after a resize."""
    aspect_ratios = first.width / first.height, second.width / second.height
    return first.width == second.width or math.isclose(*aspect_ratios, rel_tol=0.005)


def _may_be_same_account(first: ReferenceText, second: ReferenceText) -> bool:
    """Similar words under another handle are another post, such as a correction or a parody."""
    first_handles, second_handles = (
        set(HANDLE_PREFIX.findall(text.full.casefold())[:1]) for text in (first, second)
    )
    return first_handles == second_handles or not (first_handles and second_handles)
