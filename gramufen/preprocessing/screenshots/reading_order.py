"""Paragraphs to text in reading order, by recursive XY-cut."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from gramufen.preprocessing.ocr.words import is_right_to_left
from gramufen.preprocessing.screenshots.paragraphs import (
    SENTENCE_END,
    Paragraph,
    have_same_font,
    unwrap_lines,
)


def list_texts(paragraphs: Sequence[Paragraph]) -> list[str]:
    """Each paragraph's text, down each column. One that wraps to the next column is rejoined."""
    ordered = sort_paragraphs([paragraph for paragraph in paragraphs if paragraph.text])
    texts = [paragraph.text for paragraph in ordered[:1]]
    for previous, paragraph in pairwise(ordered):
        if _wraps_to_next_column(previous, paragraph):
            texts[-1] = unwrap_lines([texts[-1], paragraph.text])
        else:
            texts.append(paragraph.text)
    return texts


def sort_paragraphs(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Cut between columns of prose where possible, and otherwise at the widest vertical gap."""
    if sum(len(paragraph.lines) > 1 for paragraph in paragraphs) < 2:
        return paragraphs
    parts = _cut_at_widest_gap(paragraphs, lambda p: (p.box.left, p.box.right))
    if is_right_to_left("".join(paragraph.text for paragraph in paragraphs)):
        parts = parts[1], parts[0]
    if not all(any(len(paragraph.lines) > 1 for paragraph in part) for part in parts):
        parts = _cut_at_widest_gap(paragraphs, lambda p: (p.lines[0].box.y, p.lines[-1].box.y))
    return [p for part in parts for p in sort_paragraphs(part)] if all(parts) else paragraphs


def _cut_at_widest_gap(
    paragraphs: list[Paragraph], get_interval: Callable[[Paragraph], tuple[float, float]]
) -> tuple[list[Paragraph], list[Paragraph]]:
    """The paragraphs before and after the widest gap. Without a gap, none is before."""
    intervals = sorted(map(get_interval, paragraphs))
    cut, end = intervals[0]
    max_gap = 0.0
    for start, stop in intervals[1:]:
        if start - end > max_gap:
            cut, max_gap = start, start - end
        end = max(end, stop)
    return (
        [p for p in paragraphs if get_interval(p)[0] < cut],
        [p for p in paragraphs if get_interval(p)[0] >= cut],
    )


def _wraps_to_next_column(previous: Paragraph, paragraph: Paragraph) -> bool:
    is_next_column = paragraph.box.top < previous.box.bottom
    is_unfinished = len(previous.lines) > 1 and not SENTENCE_END.search(previous.text)
    is_mid_sentence = paragraph.text[0].isalpha() and not paragraph.text[0].isupper()
    is_same_font = have_same_font(previous.style, paragraph.style)
    return is_next_column and is_unfinished and is_mid_sentence and is_same_font
