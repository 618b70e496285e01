"""An image's text, divided by what each part is used for."""

from collections.abc import Sequence
from dataclasses import dataclass

from gramufen.preprocessing.ocr.counting import count_words
from gramufen.preprocessing.ocr.geometry import Box
from gramufen.preprocessing.ocr.pipeline import Transcript
from gramufen.preprocessing.screenshots.authorship import attribute_paragraphs
from gramufen.preprocessing.screenshots.layout import Layout
from gramufen.preprocessing.screenshots.paragraphs import Paragraph, group_lines
from gramufen.preprocessing.screenshots.reading_order import list_texts
from gramufen.preprocessing.screenshots.selection import (
    join_post_text,
    remove_user_name,
    select_caption_paragraphs,
    select_post_paragraphs,
)
from gramufen.preprocessing.screenshots.ui_text import remove_message_time

MIN_WORD_COUNT = 2  # Fewer are a logo, or a pattern that resembles text.
MIN_UNREAD_WORD_COUNT = 3


@dataclass(frozen=True)
class OcrResult:
    """Each text has one paragraph per line, or is None."""

    text: str | None = None  # Everything that was recognized.
    post_text: str | None = None  # A screenshot's post, or a picture's caption: what is scored.
    search_text: str | None = None  # All that is the post's, without UI text and replies.
    reply_text: str | None = None  # Other accounts' replies, comments and posts.
    has_unread_text: bool = False  # Whether text was detected and not recognized.
    has_text_on_picture: bool = False  # Whether any line, read or not, is in the cropped image.
    is_screenshot: bool = False


def classify_text(transcript: Transcript, layout: Layout | None, image_box: Box) -> OcrResult:
    """Divide `transcript` into the post, replies and UI text. `layout` is None for a photo."""
    lines = transcript.lines
    picture = layout.picture if layout else image_box
    picture_lines = [line for line in lines if picture and picture.contains_center(line.box)]
    is_embedded = picture != image_box
    page_lines = [line for line in lines if not (is_embedded and line in picture_lines)]
    page_paragraphs, picture_paragraphs = group_lines(page_lines), group_lines(picture_lines)

    horizontal_paragraphs = [p for p in page_paragraphs if p.style.is_horizontal]
    post = select_post_paragraphs(horizontal_paragraphs)
    authored, replies = attribute_paragraphs(page_paragraphs, post)
    if is_embedded:  # The picture can itself be a screenshot with replies.
        picture_post = select_post_paragraphs(picture_paragraphs)
        picture_authored, picture_replies = attribute_paragraphs(picture_paragraphs, picture_post)
        authored, replies = authored + picture_authored, replies + picture_replies

    scored = post if layout else []
    if picture and all(paragraph.is_label for paragraph in scored):
        scored = select_caption_paragraphs(picture_paragraphs, picture) or scored
    paragraphs = group_lines(lines)
    search_text = _join_messages(authored)
    return OcrResult(
        text=_join_texts(list_texts(paragraphs)),
        post_text=join_post_text(scored, page_paragraphs if layout else []),
        search_text=search_text and remove_user_name(search_text, post, page_paragraphs),
        reply_text=_join_messages(replies),
        has_unread_text=transcript.has_skipped_text or _has_unread_text(paragraphs),
        has_text_on_picture=bool(picture_lines),
        is_screenshot=layout is not None,
    )


def _join_messages(paragraphs: Sequence[Paragraph]) -> str | None:
    return _join_texts([remove_message_time(text) for text in list_texts(paragraphs)])


def _join_texts(texts: Sequence[str]) -> str | None:
    text = "\n".join(texts)
    return text if count_words(text) >= MIN_WORD_COUNT else None


def _has_unread_text(paragraphs: Sequence[Paragraph]) -> bool:
    """Whether a few words are unread in all, or a paragraph that was read is missing a line."""
    is_incomplete = any(p.text and p.unread_word_count for p in paragraphs)
    word_counts = [p.unread_word_count for p in paragraphs if p.unread_word_count > 1]
    return is_incomplete or sum(word_counts) >= MIN_UNREAD_WORD_COUNT
