import csv
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen import InputError
from gramufen.preprocessing.normalization import normalize_unicode
from gramufen.preprocessing.segments import normalize_text
from gramufen.preprocessing.tokens import tokenize_text
from tests.conftest import ROOT

PLAIN = "Bananas sold this month have been injected with a virus"
LOOK_ALIKES = dict(zip("aceiopsxyB", "асеіорѕхуВ", strict=True))


def read_cases(name):
    with (ROOT / "tests/preprocessing/cases" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("case", read_cases("disguised.csv"), ids=lambda case: case["edit"])
def test_a_disguised_claim_is_read_as_the_plain_one(case):
    (claim,) = (
        row["claim"] for row in read_cases("claims.csv") if row["id"] == case["expected_check"]
    )
    assert tokenize_text(case["text"]) == tokenize_text(claim)
    assert normalize_text(case["text"]).lower() == claim.lower()


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("𝐕𝐚𝐜𝐜𝐢𝐧𝐞𝐬 𝓴𝓲𝓵𝓵", "Vaccines kill"),
        ("ᴠᴀᴄᴄɪɴᴇꜱ ᴋɪʟʟ", "vaccines kill"),
        ("v̶a̶c̶c̶i̶n̶e̶s̶", "vaccines"),
        ("v̷̢͓a̸̛͜c̵͎̈c̴̺͝i̶͉͝n̷̰͑e̵͙͝", "vaccine"),
        ("🇻\u200b🇦\u200b🇽\u200b 🇳\u200b🇴", "vax no"),
        ("vac\u034fci\u00adne\ufe0fs\u2060", "vaccines"),
        ("Vαccines cοntain chiρs", "Vaccines contain chips"),
        ("Вaкцины сoдepжaт чипы", "Вакцины содержат чипы"),
        ("this👏is👏not👏true", "this is not true"),
        ("اللقـــاح یسبب العقم", "اللقاح يسبب العقم"),
    ],
)
def test_other_disguises_are_undone(disguised, plain):
    assert normalize_unicode(disguised) == plain


@pytest.mark.parametrize(
    "text",
    [
        "نمی\u200cخواهم به خانه\u200cها بروم",
        "क्\u200dष और र्\u200dय",
        "A family 👨\u200d👩\u200d👧 in 🇫🇷🇩🇪, ❤️ 1️⃣ and blood type 🅰️ 🏴󠁧󠁢󠁳󠁣󠁴󠁿",
        "Москва и Россия: сор, оса, а не COVID и не Apple",
        "The Russian word сор means litter",
        "Take 5 μg of it",
        "Tiếng Việt, ẹ̀kọ́ Yorùbá, ılık, Ελληνικά",
        "في المدينة كلام كثير",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert normalize_unicode(text) == unicodedata.normalize("NFKC", text)


@given(st.lists(st.sampled_from(["plain", "look-alike", "joiner", "underline"]), min_size=60))
def test_any_mix_of_disguises_gives_the_plain_tokens(edits):
    disguised = "".join(
        {
            "plain": letter,
            "look-alike": LOOK_ALIKES.get(letter, letter),
            "joiner": letter + "\u200c",
            "underline": letter + "\u0332",
        }[edit]
        for letter, edit in zip("With " + PLAIN, ["plain", "look-alike", *edits], strict=False)
    )
    assert tokenize_text(disguised) == tokenize_text("With " + PLAIN)


@given(st.text(max_size=40))
def test_any_text_is_normalized_without_invisible_characters(text):
    assert not set(normalize_unicode(f"a\u200b{text}\u00ad")) & set("\u200b\u00ad")


def test_the_length_limit_also_holds_after_ligatures_expand():
    with pytest.raises(InputError, match="expands to 540,000 characters"):
        tokenize_text("ﷺ" * 30_000)
