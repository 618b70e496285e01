"""Classification of recognized lines, without running a network."""

import pytest

from gramufen.preprocessing.ocr.geometry import Box
from gramufen.preprocessing.ocr.lines import Line
from gramufen.preprocessing.ocr.pipeline import Transcript
from gramufen.preprocessing.screenshots.layout import Layout
from gramufen.preprocessing.screenshots.result import classify_text

POST = "The dam will be opened without warning."
REPLY = "Bananas have been injected with a flesh-eating virus."
FAINT = {"contrast": 150}
BOLD = {"stroke_width": 3.6}
SPACED = {"gap": 25}
DEFAULT_STYLE = {
    "is_horizontal": True,
    "background": (255, 255, 255),
    "contrast": 240,
    "is_colored": False,
    "has_faint_end": False,
    "stroke_width": 2.4,
}


def classify_rows(*rows):
    """Each row, from the top down, is a text, or a text and its differences from DEFAULT_STYLE."""
    lines = []
    top = 100
    for text, overrides in (row if isinstance(row, tuple) else (row, {}) for row in rows):
        style = DEFAULT_STYLE | overrides
        top += 30 + style.pop("gap", 0)
        width = style.pop("width", None) or 12 * len(text)
        lines.append(Line(Box(20, top, 20 + width, top + 30), text, **style))
    return classify_text(Transcript(lines, False), Layout(None), Box(0, 0, 800, top + 60))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            ["The dam will be opened without any warning", "on 4 March", "2:11 PM · 48K Views"],
            "The dam will be opened without any warning on 4 March",
        ),
        (
            ["The dam will be opened without warning", ("#flood", FAINT | {"is_colored": True})],
            "The dam will be opened without warning #flood",
        ),
        (["The dam has burst, leave now 14:32 ✓✓"], "The dam has burst, leave now"),
        (["The dam will be opened at 14:32"], "The dam will be opened at 14:32"),
        (
            [
                ("Daily Sample", BOLD),
                ("@dailysample · 2h", FAINT),
                ("Dam burst!", {"gap": 15}),
                ("12 Reposts 80 Likes", FAINT | {"gap": 15}),
                ("I was there this morning and saw nothing of the kind.", {"gap": 40}),
            ],
            "Dam burst!",
        ),
        (["Liked by someone and 2,041 others", POST], POST),
        (["9:41", ("Like Comment Share", {"gap": 90})], None),
    ],
)
def test_ui_text_is_not_scored(rows, expected):
    assert classify_rows(*rows).post_text == expected


@pytest.mark.parametrize(
    "label",
    [
        "Forwarded many times",
        "→Forwarded many times",
        "AForwarded many times",
        "户 Forwardedmany tines",
        "Häufig weitergeleitet",
        "Diteruskan berkali-kali",
    ],
)
@pytest.mark.parametrize("message", [POST, "Dam burst"])
def test_forwarded_message_is_scored_instead_of_its_label(label, message):
    result = classify_rows(
        "Good morning to everyone in the family, have a nice day 08:02",
        ("Aunt Sample", SPACED | {"is_colored": True}),
        (label, FAINT),
        message,
        ("14:32", FAINT),
    )
    assert result.post_text == result.search_text == message


@pytest.mark.parametrize(
    "rows",
    [
        [("@first · 2h", FAINT), POST, ("@second · 1h", FAINT | SPACED), REPLY],
        [("@first · 2h", FAINT), POST, ("Like Comment Share", FAINT | SPACED), (REPLY, SPACED)],
        [("Daily Sample", BOLD), POST, ("Pat Sample", BOLD | SPACED), REPLY],
        [("Daily Sample", BOLD), POST, ("Pat Sample", {"stroke_width": 3}), REPLY],
        [f"{POST} 14:32", (f"{REPLY} 14:35", SPACED | {"background": (217, 253, 211)})],
    ],
    ids=["byline", "buttons", "name", "dense list", "chat bubble"],
)
def test_reply_is_separated_from_post(rows):
    result = classify_rows(*rows)
    assert (result.post_text, result.search_text, result.reply_text) == (POST, POST, REPLY)


def test_latin_name_does_not_make_a_post_in_an_uncased_script_a_title():
    post = "أعلنت شركة Google أنها ستغلق كل مكاتبها في المدينة هذا العام"
    result = classify_rows(("@first · 2h", FAINT), post, ("12 Likes", FAINT | SPACED), REPLY)
    assert (result.search_text, result.reply_text) == (post, REPLY)


def test_same_authors_thread_is_searched_with_post():
    byline = "@first · 2h", FAINT | SPACED
    result = classify_rows(byline, POST, ("12 Likes", FAINT | SPACED), byline, REPLY)
    assert (result.search_text, result.reply_text) == (f"{POST}\n{REPLY}", None)


def test_article_body_is_searched_with_headline():
    dateline = "Published 4 March 2024, 09:12", FAINT | SPACED
    result = classify_rows((POST, BOLD), dateline, (REPLY, SPACED))
    assert (result.post_text, result.search_text) == (POST, f"{POST}\n{REPLY}")


def test_reply_does_not_replace_unread_post():
    result = classify_rows(
        ("@first · 2h", FAINT), (None, {"width": 500}), ("@second · 1h", FAINT | SPACED), REPLY
    )
    assert (result.post_text, result.search_text, result.reply_text) == (None, None, REPLY)
    assert result.has_unread_text


def test_one_short_unread_line_of_a_paragraph_is_reported():
    assert classify_rows("The dam will be opened, which is", (None, {"width": 100})).has_unread_text
