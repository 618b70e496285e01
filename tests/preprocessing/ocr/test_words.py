import pytest

from gramufen.preprocessing.ocr.words import Word, join_words


@pytest.mark.parametrize(
    ("visual_order", "logical_order"),
    [
        (["один", "two", "3"], ["один", "two", "3"]),
        (["שלוש", "20", "אחת"], ["אחת", "20", "שלוש"]),
        (["الأخيرة", "New", "York", "زيارة"], ["زيارة", "New", "York", "الأخيرة"]),
        (["خطير", "COVID", "19", "فيروس"], ["فيروس", "COVID", "19", "خطير"]),
        (
            ["Everybody", "said", "עולם", "שלום", "again"],
            ["Everybody", "said", "שלום", "עולם", "again"],
        ),
    ],
)
def test_words_are_joined_in_logical_order(visual_order, logical_order):
    words = [Word(text, index, index + 1, 1) for index, text in enumerate(visual_order)]
    assert join_words(reversed(words)).split() == logical_order
