import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen.archive.claims.terms import hash_term, split_words
from gramufen.preprocessing.segments import MAX_SEGMENT_WIDTH, normalize_text, segment_query


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("RT @x: -5°C in #NewYork https://t.co/a", "-5°C in New York"),
        ("Ask @BorisJohnson about “$350m” &amp; more", "Ask Boris Johnson about '$350m' & more"),
        ("THEY ARE LYING TO YOU about the FBI", "They are lying to you about the FBI"),
        ("vac\u200bcine", "vaccine"),
    ],
)
def test_markup_goes_and_the_rest_stays(typed, read):
    assert normalize_text(typed) == read


@pytest.mark.parametrize(
    ("one", "other"), [("Vaccines", "vaccinées"), ("10,000", "10.000"), ("Trump's", "TRUMP")]
)
def test_forms_of_a_word_share_a_term(one, other):
    assert list(map(hash_term, split_words(one))) == list(map(hash_term, split_words(other)))


def test_long_numbers_differ_and_chinese_is_cut_into_words():
    assert hash_term("1000000") != hash_term("10000000")
    assert split_words("5G信号传播病毒") == ["5g", "信号", "传播", "病毒"]


def test_abbreviations_end_no_sentence():
    first = "Mr. Smith of the U.S. Army met George W. Bush."
    second = "They talked for an hour."
    assert segment_query(f"{first} Wow! {second}") == ([f"{first} Wow! {second}"], [first, second])


@pytest.mark.parametrize("words_before", range(60, 100, 7))
def test_a_claim_stays_whole_in_a_text_without_full_stops(words_before):
    claim = "the mayor has put poison in the tap water of every school"
    runs, sentences = segment_query("and so " * words_before + claim + " and on" * 80)
    assert any(claim in part for part in runs + sentences)


@given(st.lists(st.text() | st.sampled_from([". ", "\n", "很长" * 200, "\ud83d"])).map("".join))
def test_any_text_is_cut_into_short_parts(text):
    runs, sentences = segment_query(text)
    assert all(0 < len(part) <= 1.1 * MAX_SEGMENT_WIDTH for part in runs + sentences)
