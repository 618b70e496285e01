import pytest

from gramufen.inputs.ratings import FALSE_RATINGS, TRUE_RATINGS, get_rating_polarity


@pytest.mark.parametrize(
    "rating",
    [
        *["FALSE", "Pants on Fire!", "pants-fire", "barely-true", "Not true", "Miscaptioned"],
        *["False. The photo is from 2012.", "Falso: es un montaje", "ENGANOSO", "YANLIŞ", "錯誤"],
        *["Altered Photo/Video", "Altered picture", "Manipulated image", "Incorrect Attribution"],
        *["False Connection", "Misleading/partly false", "This is false", "Not correct"],
        *["C’est faux", "Photo détournée", "descontextualizado", "notizia fuori contesto"],
        *["مركّب", "невярно", "дезинформация", "sahte", "Es falso", "É falso", "Noticia falsa"],
        *["False headline", "It's a hoax", "False and misleading", "False / Missing context"],
        *["Verdict: Fake", "Fake (label of the CoAID data set)", "False (old video)"],
    ],
)
def test_false_polarity(rating):
    assert get_rating_polarity(rating) == "false"


@pytest.mark.parametrize(
    "rating",
    ["True", "mostly_true", "Verdadeiro", "non-rumour", "非谣言", "This is true", "C'est vrai"],
)
def test_true_polarity(rating):
    assert get_rating_polarity(rating) == "true"


@pytest.mark.parametrize(
    "rating",
    [
        *[None, "", "1", "Half True", "Mixture", "Missing context", "Unproven", "Satire", "True?"],
        *["Verdadeiro, mas", "True. But it happened in 2012.", "Not false", "Our own word"],
        *["Real photo", "True/False", "Partly true, partly false", "Rumor: true", "Photo", "Fake?"],
        *["This is not false", "Not altered", "Listed as a case", "Half false", "No evidence"],
    ],
)
def test_mixed_and_unknown_ratings_have_no_polarity(rating):
    assert get_rating_polarity(rating) is None


def test_no_two_listed_ratings_collide():
    for polarity, languages in ("false", FALSE_RATINGS), ("true", TRUE_RATINGS):
        ratings = ",".join(languages.values()).split(",")
        assert {get_rating_polarity(rating) for rating in ratings} == {polarity}
