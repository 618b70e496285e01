"""Attribution of paragraphs to the post's author or to other accounts.

The post's column is divided into entries at each account's header and each row of reactions.
Attributing a reply to the post can get a true post called false, so an entry whose author is
unknown counts as a reply.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from gramufen.preprocessing.screenshots.paragraphs import (
    MAX_NAME_WORD_COUNT,
    MIN_BOLD_RATIO,
    Paragraph,
    compute_ratio,
)
from gramufen.preprocessing.screenshots.selection import is_account_name, is_header
from gramufen.preprocessing.screenshots.ui_text import (
    find_handle,
    has_message_time,
    is_entry_header,
    is_reaction_row,
    is_ui_text,
)

BUBBLE_COLOR_TOLERANCE = 8


@dataclass(eq=False)
class _Entry:
    """One post, comment or message."""

    author: str | None = None
    paragraphs: list[Paragraph] = field(default_factory=list)


def attribute_paragraphs(
    paragraphs: list[Paragraph], post: list[Paragraph]
) -> tuple[list[Paragraph], list[Paragraph]]:
    """Divide `paragraphs` into those by the author of `post` and replies, dropping UI text."""
    lines = [line for paragraph in paragraphs for line in paragraph.lines]
    has_ui = sum(is_ui_text(line) or has_message_time(line) for line in lines) >= 2
    headers = [p for p in paragraphs if p not in post and is_header(p, paragraphs)]
    content = [p for p in paragraphs if p in post or not (p.is_boilerplate or p in headers)]
    if not post:
        return content, []
    column = [p for p in paragraphs if any(p.box.overlaps_horizontally(q.box) for q in post)]
    names = _find_names(column, post, has_ui)
    content = [p for p in content if p not in names]
    entries = _split_into_entries(column, content, names)
    post_entries = [entry for entry in entries if any(p in post for p in entry.paragraphs)]
    authors = {entry.author for entry in post_entries if entry.author}
    authored = [
        paragraph
        for entry in entries
        if entry in post_entries or entry.author in authors
        for paragraph in entry.paragraphs
    ]
    if has_ui:
        if not any(author.startswith("@") for author in authors):
            authored = [p for p in authored if p in post or not _is_in_other_bubble(p, post[0])]
        content = [p for p in content if p in post or not _is_menu_item(p, post[0])]
    else:
        authored += [p for p in content if p not in column]  # A document's other columns.
    replies = [p for p in content if p not in authored and p.word_count > 1]
    return [p for p in content if p in authored], replies


def _find_names(column: list[Paragraph], post: list[Paragraph], has_ui: bool) -> list[Paragraph]:
    """The account names in `column`. Without UI text or a byline, a lone one is a heading."""
    unmarked_names = [
        above for above, below in pairwise(column) if above not in post and _is_name(above, below)
    ]
    if not has_ui and len(unmarked_names) < 2:
        unmarked_names = []
    return unmarked_names + [p for p in column if p not in post and is_account_name(p, column)]


def _is_name(paragraph: Paragraph, below: Paragraph) -> bool:
    """A few bold or colored words, directly above text of the same size."""
    style, body = paragraph.style, below.style
    is_emphasized = style.is_colored or style.stroke_width > MIN_BOLD_RATIO * body.stroke_width
    is_same_size = compute_ratio(style.box.height, body.box.height) < 1.3
    is_adjacent = 0.5 * style.box.height < below.lines[0].box.y - style.box.y < 2 * style.box.height
    is_short = paragraph.is_label and paragraph.word_count <= MAX_NAME_WORD_COUNT
    is_content = not paragraph.is_boilerplate and not below.is_boilerplate
    return is_content and is_short and is_emphasized and is_same_size and is_adjacent


def _split_into_entries(
    column: list[Paragraph], content: list[Paragraph], names: list[Paragraph]
) -> list[_Entry]:
    entries = [_Entry()]
    for paragraph in column:
        line = paragraph.lines[0]
        if paragraph in content:
            entries[-1].paragraphs.append(paragraph)
        elif paragraph in names or is_entry_header(line):
            if entries[-1].paragraphs:
                entries.append(_Entry())
            name = paragraph.text if paragraph in names else None
            entries[-1].author = find_handle(line) or name or entries[-1].author
        elif is_reaction_row(line):
            entries.append(_Entry())
    return entries


def _is_in_other_bubble(paragraph: Paragraph, post: Paragraph) -> bool:
    """A chat shows each side's messages on a different color."""
    channels = zip(paragraph.style.background or (), post.style.background or (), strict=False)
    return any(abs(a - b) > BUBBLE_COLOR_TOLERANCE for a, b in channels)


def _is_menu_item(paragraph: Paragraph, post: Paragraph) -> bool:
    """A few words that are faint, or that lie above `post` or beside its column."""
    if not paragraph.is_label or paragraph.word_count > MAX_NAME_WORD_COUNT:
        return False
    is_faint = paragraph.style.contrast < 0.75 * post.style.contrast
    is_below = paragraph.box.y > post.box.y and paragraph.box.overlaps_horizontally(post.box)
    return is_faint or not is_below
