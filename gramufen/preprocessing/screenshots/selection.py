"""Selection of the paragraphs that are scored: a screenshot's post, or a picture's caption."""

import regex

from gramufen.preprocessing.ocr.counting import count_words
from gramufen.preprocessing.ocr.geometry import Box
from gramufen.preprocessing.screenshots.paragraphs import (
    MAX_LABEL_WORD_COUNT,
    SENTENCE_END,
    Paragraph,
    compute_ratio,
    have_same_colors,
    have_same_font,
    may_be_next_name,
)
from gramufen.preprocessing.screenshots.ui_text import (
    is_byline,
    is_forwarding_label,
    remove_message_time,
)

MIN_CAPTION_WORD_COUNT = 4
MIN_CAPTION_WIDTH = 0.4  # In picture widths. Narrower text is a sign or a watermark.


def select_post_paragraphs(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """The first post in `paragraphs`: its main paragraph and those that continue it."""
    candidates = [p for p in paragraphs if not p.is_boilerplate and not is_header(p, paragraphs)]
    main = _find_forwarded_message(paragraphs) or _find_main_paragraph(
        [p for p in candidates if p.word_count >= (3 if p.is_label else 2)], paragraphs
    )
    if main is None:
        return []
    column = [p for p in paragraphs if p.box.overlaps_horizontally(main.box)]
    main_index = column.index(main)
    post = [main]
    for paragraph in reversed(column[:main_index]):
        is_prose = not paragraph.is_label or _has_body_style(paragraph, main)
        if paragraph not in candidates or not is_prose or not _is_continuation(paragraph, post[0]):
            break
        post.insert(0, paragraph)
    for paragraph in column[main_index + 1 :]:
        is_link = paragraph.style.is_colored and "/" in paragraph.text
        is_prose = not paragraph.is_label or have_same_font(paragraph.style, main.style)
        is_name = paragraph.is_label and may_be_next_name(paragraph.lines[0], main)
        is_content = is_link or (is_prose and not is_name and paragraph in candidates)
        if not is_content or not _is_continuation(post[-1], paragraph):
            break
        post.append(paragraph)
    return post


def select_caption_paragraphs(paragraphs: list[Paragraph], picture: Box) -> list[Paragraph]:
    """The large text overlaid on `picture`, as in a meme or on a TV banner."""
    prose = [p for p in paragraphs if not p.is_boilerplate]
    wide = [p for p in prose if p.box.width > MIN_CAPTION_WIDTH * picture.width]
    # A few slanted words are a sign in the scene. Many are a photographed screen or leaflet.
    wide = [p for p in wide if p.style.is_horizontal or p.word_count > MAX_LABEL_WORD_COUNT]
    if not wide:
        return []
    main = max(wide, key=_compute_prominence)
    caption = [p for p in prose if compute_ratio(p.style.box.height, main.style.box.height) < 1.4]
    is_sentence = sum(p.word_count for p in caption) >= MIN_CAPTION_WORD_COUNT
    return caption if is_sentence and not main.is_unread else []


def join_post_text(post: list[Paragraph], paragraphs: list[Paragraph]) -> str | None:
    """The text of `post`, which is among `paragraphs`, without UI text."""
    text = "\n".join(remove_message_time(paragraph.text) for paragraph in post if paragraph.text)
    return remove_user_name(text, post, paragraphs) or None


def remove_user_name(text: str, post: list[Paragraph], paragraphs: list[Paragraph]) -> str:
    """Some apps repeat the user name, which also stands above `post`, before a caption."""
    first_word, _, remainder = text.partition(" ")
    texts_above = [p.text for p in paragraphs if post and p.box.y < post[0].box.top]
    is_repeated = any(above.partition(" ")[0] == first_word for above in texts_above)
    return remainder if first_word.islower() and is_repeated else text


def is_header(paragraph: Paragraph, paragraphs: list[Paragraph]) -> bool:
    """Whether `paragraph` is an account's name or the screen's title."""
    return is_account_name(paragraph, paragraphs) or _is_screen_title(paragraph, paragraphs)


def is_account_name(paragraph: Paragraph, paragraphs: list[Paragraph]) -> bool:
    """A few words with a handle, a date or a forwarding label directly below them."""
    if SENTENCE_END.search(paragraph.text) or (paragraph.lines[1:] and not paragraph.is_label):
        return False
    box = paragraph.lines[-1].box
    return paragraph.word_count <= MAX_LABEL_WORD_COUNT and any(
        0 < below.box.y - box.y < 1.45 * box.height
        and min(abs(below.box.left - box.left), abs(below.box.right - box.right)) < box.height
        and (is_byline(below.lines[0]) or is_forwarding_label(below.lines[0]))
        for below in paragraphs
    )


def _is_screen_title(paragraph: Paragraph, paragraphs: list[Paragraph]) -> bool:
    """A few words directly below a phone's status bar."""
    bar = paragraphs[0].lines[0]
    text = bar.text or ""
    has_bar = bar.box.top < 2 * bar.box.height and regex.search(r"^\W*\d\d?:\d\d|\d%\W*$", text)
    is_below = paragraph.box.top < bar.box.bottom + 1.5 * bar.box.height
    is_short = paragraph.word_count <= MAX_LABEL_WORD_COUNT
    is_title = is_below and is_short and not SENTENCE_END.search(paragraph.text)
    return bool(has_bar) and count_words(text) <= 3 and is_title


def _find_forwarded_message(paragraphs: list[Paragraph]) -> Paragraph | None:
    """The paragraph directly below a chat's first forwarding label, however short it is."""
    labels = [p for p in paragraphs if is_forwarding_label(p.lines[0])]
    messages = (p for p in paragraphs if any(_is_directly_below(label, p) for label in labels))
    return next((p for p in messages if not p.is_boilerplate), None)


def _find_main_paragraph(
    candidates: list[Paragraph], paragraphs: list[Paragraph]
) -> Paragraph | None:
    """The first of `candidates` that is below a byline or is prominent."""
    if not candidates:
        return None
    bylines = [p for p in paragraphs if is_byline(p.lines[0])]
    sentences = [p for p in candidates if not p.is_label] or candidates
    widest = max(sentences, key=lambda p: p.box.width)  # Sidebars are narrower.
    candidates = [p for p in candidates if p.box.overlaps_horizontally(widest.box)]
    max_contrast = max(p.style.contrast for p in candidates)
    candidates = [p for p in candidates if _get_contrast(p) > 0.7 * max_contrast]
    min_prominence = 0.6 * max(map(_compute_prominence, candidates), default=0)
    for candidate in candidates:
        has_byline = any(_is_directly_below(byline, candidate) for byline in bylines)
        is_prominent = _compute_prominence(candidate) >= min_prominence
        if is_prominent or (has_byline and not candidate.is_label):
            return candidate
    return None


def _get_contrast(paragraph: Paragraph) -> float:
    """UI text is gray. Links and text on a colored card have as little contrast, and are exempt."""
    is_gray = all(not line.is_colored and line.background for line in paragraph.lines)
    return max(line.contrast for line in paragraph.lines) if is_gray else 255


def _compute_prominence(paragraph: Paragraph) -> float:
    """The word count is capped, so that an article's body does not outrank its headline."""
    prominence = min(paragraph.word_count, 20) * paragraph.style.stroke_width
    return prominence / 3 if paragraph.is_label else prominence


def _has_body_style(paragraph: Paragraph, body: Paragraph) -> bool:
    """A name above a post is bolder than `body`, or colored."""
    weight_ratio = compute_ratio(paragraph.style.stroke_width, body.style.stroke_width)
    return not paragraph.style.is_colored and weight_ratio < 1.12


def _is_directly_below(above: Paragraph, below: Paragraph) -> bool:
    gap = below.box.top - above.box.bottom
    height = above.style.box.height
    return -height < gap < 2 * height and above.box.overlaps_horizontally(below.box)


def _is_continuation(above: Paragraph, below: Paragraph) -> bool:
    is_same_surface = (above.style.background is None) == (below.style.background is None)
    is_same_style = is_same_surface and have_same_colors(above.style, below.style)
    return is_same_style and _is_directly_below(above, below)
