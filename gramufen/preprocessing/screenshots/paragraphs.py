"""Grouping of lines into paragraphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import regex

from gramufen.preprocessing.ocr.counting import WIDE_LETTER, count_words
from gramufen.preprocessing.ocr.geometry import Box
from gramufen.preprocessing.ocr.lines import Line
from gramufen.preprocessing.screenshots.ui_text import is_credit, is_forwarding_label, is_ui_text

MAX_LABEL_WORD_COUNT = 6
MAX_NAME_WORD_COUNT = 4
MIN_BOLD_RATIO = 1.15  # Of stroke widths.
MEAN_WORD_LENGTH = 2.2  # In line heights.
SENTENCE_END = regex.compile(r"[\p{Terminal_Punctuation}…]\W*$")
BREAK_WITHOUT_SPACE = regex.compile(
    rf"(?<={WIDE_LETTER.pattern}|[，。！？、]|\p{{L}}-)\n|(?<=\p{{Thai}})\n(?=\p{{Thai}})"
)


@dataclass(frozen=True, eq=False)
class Paragraph:
    lines: tuple[Line, ...]

    @cached_property
    def box(self) -> Box:
        return reduce(Box.union, (line.box for line in self.lines))

    @cached_property
    def style(self) -> Line:
        """The longest line that is not a link, whose style is measured most reliably."""
        return max(self.lines, key=lambda line: (not line.is_colored, line.box.width))

    @cached_property
    def is_unread(self) -> bool:
        """Among unread lines a recognized one is probably homoglyphs, as Russian's "не так" is."""
        unread_width = sum(line.box.width for line in self.lines if line.text is None)
        return 2 * unread_width > sum(line.box.width for line in self.lines)

    @cached_property
    def text(self) -> str:
        if self.is_unread:
            return ""
        return unwrap_lines([line.text for line in self.lines if line.text])

    @cached_property
    def is_boilerplate(self) -> bool:
        """Whether it has only UI text and credits."""
        return all(is_ui_text(line) or is_credit(line) for line in self.lines)

    @cached_property
    def is_label(self) -> bool:
        """Whether it resembles a name, a title or a menu item more than a sentence."""
        if SENTENCE_END.search(self.text) or self.text.isupper() or self.is_unread:
            return False
        if regex.search(r"#\w|://|[!?，。]", self.text):
            return False
        if len(self.lines) > 1:
            return self.is_title_case and self.word_count <= MAX_LABEL_WORD_COUNT
        return self.is_title_case or self.word_count <= MAX_LABEL_WORD_COUNT

    @property
    def is_title_case(self) -> bool:
        initials = regex.findall(r"(?<!\S)\p{L}", self.text)
        return sum(map(str.isupper, initials)) > 0.7 * len(initials)

    @cached_property
    def word_count(self) -> int:
        return self.unread_word_count + count_words(self.text)

    @property
    def unread_word_count(self) -> int:
        """An estimate from the length of the unread lines."""
        unread_lines = [line for line in self.lines if self.is_unread or not line.text]
        return round(sum(line.box.aspect_ratio for line in unread_lines) / MEAN_WORD_LENGTH)


def group_lines(lines: Sequence[Line]) -> list[Paragraph]:
    """The paragraphs of `lines`, which are ordered by row, in the order of their first lines."""
    paragraphs: list[Paragraph] = []
    for line in lines:
        for index in reversed(range(len(paragraphs))):
            if _continues_paragraph(paragraphs[index], line):
                paragraphs[index] = Paragraph((*paragraphs[index].lines, line))
                break
        else:
            paragraphs.append(Paragraph((line,)))
    return paragraphs


def unwrap_lines(texts: Sequence[str]) -> str:
    return BREAK_WITHOUT_SPACE.sub("", "\n".join(texts)).replace("\n", " ")


def have_same_font(first: Line, second: Line) -> bool:
    is_same_weight = compute_ratio(first.stroke_width, second.stroke_width) < 1.3
    return is_same_weight and have_same_colors(first, second)


def have_same_colors(first: Line, second: Line) -> bool:
    channels = zip(first.background or (), second.background or (), strict=False)
    is_same_background = all(abs(a - b) < 40 for a, b in channels)
    has_link = first.is_colored or second.is_colored
    return is_same_background and (has_link or compute_ratio(first.contrast, second.contrast) < 1.3)


def compute_ratio(first: float, second: float) -> float:
    """The larger value divided by the smaller."""
    return max(first, second) / max(min(first, second), 1e-6)


def _continues_paragraph(paragraph: Paragraph, line: Line) -> bool:
    above, box = paragraph.lines[-1].box, line.box
    height = max(above.height, box.height)
    if not 0.5 * height < box.y - above.y < 1.6 * height:
        return False
    offsets = box.left - above.left, box.x - above.x, box.right - above.right
    is_aligned = min(map(abs, offsets)) < height
    first_word = (line.text or " ").partition(" ")[0]
    first_word_width = box.width * min(0.5, len(first_word) / len(line.text or " "))
    is_wrapped = above.width + first_word_width > 0.7 * box.width
    if not (is_aligned and is_wrapped) or is_ui_text(paragraph.lines[0]):
        return False
    if is_ui_text(line) and not _may_end_sentence(line, paragraph):
        return False
    if line.background is None and paragraph.style.background is None:
        return compute_ratio(above.height, box.height) < 1.5  # Style is unreliable on a picture.
    return have_same_font(paragraph.style, line) and not may_be_next_name(line, paragraph)


def may_be_next_name(line: Line, paragraph: Paragraph) -> bool:
    """In a dense list of comments, only its weight separates a name from the text above it."""
    candidate = Paragraph((line,))
    is_bolder = line.stroke_width > MIN_BOLD_RATIO * paragraph.style.stroke_width
    is_short = candidate.word_count <= MAX_NAME_WORD_COUNT
    return is_bolder and is_short and candidate.is_label and candidate.is_title_case


def _may_end_sentence(line: Line, paragraph: Paragraph) -> bool:
    """A post's last line can be just "today", "on 4 March" or a mention."""
    text = line.text or ""
    is_faint = not line.is_colored and line.contrast < 0.8 * paragraph.style.contrast
    is_short = len(text.split()) <= 3 or SENTENCE_END.search(text) or text.startswith("@")
    is_metadata = is_forwarding_label(line) or regex.search("[·•|]", text)
    return bool(is_short) and not is_faint and not is_metadata
