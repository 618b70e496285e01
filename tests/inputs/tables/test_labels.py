import pytest

from gramufen import InputError
from gramufen.inputs.tables.labels import map_labels
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions


def get_meanings(column, labels, fake=(), real=(), strict=True):
    meanings = map_labels(column, labels, TableOptions(fake_labels=fake, real_labels=real), strict)
    return [meanings.get(label) for label in labels]


@pytest.mark.parametrize(
    ("column", "labels", "fake"),
    [
        ("label", ["Rumour", "non-rumour"], ()),
        ("label", ["fake", "true"], ()),
        ("verdict", ["FALSE", "TRUE"], ()),
        ("label", ["Pants on Fire!", "Mostly True"], ()),
        ("is_fake", ["1", "0"], ()),
        ("is_fake", ["WAHR", "FALSCH"], ()),
        ("label", ["0", "1"], ("0",)),
        ("label", ["1.0", "0.0"], ("1",)),
        ("label", ["True", "False"], ("true",)),
    ],
)
def test_fake_and_real(column, labels, fake):
    assert get_meanings(column, labels, fake) == ["fake", "real"]


def test_a_label_that_we_do_not_know_is_never_real():
    assert get_meanings("rating", ["False", "Pants on Fire"], ("False",)) == ["fake", "fake"]
    assert get_meanings("rating", ["False", "Half True"], ("False",)) == ["fake", None]
    assert get_meanings("label", ["spam", "ham"], ("spam",)) == ["fake", None]
    assert get_meanings("label", ["spam", "ham"], ("spam",), ("ham",)) == ["fake", "real"]
    assert get_meanings("label", ["0", "1", "5"], ("1",)) == [None, "fake", None]


@pytest.mark.parametrize("labels", [["0", "1"], ["False", "True"]])
def test_the_question_about_labels_is_neutral(labels):
    with pytest.raises(AmbiguousTableError) as raised:
        get_meanings("label", labels, strict=False)
    assert str(raised.value).endswith(f"--fake-label VALUE: {labels[0]!r}, {labels[1]!r}.")


def test_a_column_of_unknown_words():
    assert get_meanings("label", ["Satire"], strict=False) == [None]
    with pytest.raises(AmbiguousTableError):
        get_meanings("label", ["Satire"])
    with pytest.raises(InputError, match="No label is 'typo'"):
        get_meanings("label", ["Satire"], ("typo",))
