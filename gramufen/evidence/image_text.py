"""The text in an image as a finding."""

from collections.abc import Sequence
from dataclasses import dataclass

from gramufen.evidence.finding import Finding
from gramufen.preprocessing.media import Media
from gramufen.preprocessing.post import Post

MAX_SUMMARY_LENGTH = 300


@dataclass(frozen=True)
class ImageText(Finding):
    kind = "image_text"
    title = "Words in the image"

    text: str | None  # Everything that was recognized, one paragraph per line.
    post_words: str | None  # A screenshot's post without UI text, or a picture's caption.
    scored: bool  # Whether `post_words` were scored, because no text was typed.
    unread: bool  # Whether text was detected and not recognized.

    @property
    def is_search_gap(self) -> bool:
        return self.unread

    @property
    def summary(self) -> str:
        text = " ".join((self.post_words or self.text or "").split())
        if len(text) > MAX_SUMMARY_LENGTH:
            text = text[:MAX_SUMMARY_LENGTH] + "…"
        parts = [f"“{text}”"] if text else []
        if self.unread:
            parts.append("Some writing could not be read.")
        return " ".join(parts)


class ImageTextFinder:
    def find(self, posts: Sequence[Post]) -> list[list[ImageText]]:
        """One finding for each image with text. A video's repeated caption is reported once."""
        return [
            [_create_finding(post, media) for media in _select_distinct_media(post)]
            for post in posts
        ]


def _select_distinct_media(post: Post) -> list[Media]:
    distinct_media: dict[tuple[int, str | None, bool], Media] = {}
    for media in post.media:
        if media.ocr.text is not None or media.ocr.has_unread_text:
            key = media.index, media.ocr.text, media.ocr.has_unread_text
            distinct_media.setdefault(key, media)
    return list(distinct_media.values())


def _create_finding(post: Post, media: Media) -> ImageText:
    return ImageText(
        text=media.ocr.text,
        post_words=media.ocr.post_text,
        scored=post.is_text_from_image and media.ocr.post_text is not None,
        unread=media.ocr.has_unread_text,
        media_index=media.index,
        timestamp=media.timestamp,
    )
