import pytest

from gramufen.evidence.image_search.word_changes import WordChange, diff_words

POST = "The council says that 3 schools in the north are safe and will open on Monday."


def list_causes(current, archived=POST):
    return [(c.archived, c.current, cause) for c, cause in diff_words(archived, current)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("are safe", "are not safe", ("", "not", "edit")),
        ("3", "340", ("3", "340", "edit")),
        ("3", "8", ("3", "8", "edit")),
        ("safe", "unsafe", ("safe", "unsafe", "edit")),
        ("will open", "open", ("will", "", "edit")),
        ("will", "won't", ("will", "won't", "edit")),
        ("north", "nortn", ("north", "nortn", "ambiguous")),
        ("Monday.", "Monday at last", ("", "at last", "ambiguous")),
        (" on Monday.", "", ("on Monday", "", "truncation")),
        ("Monday.", "Monday.\nSHARE THIS", ("", "SHARE THIS", "addition")),
    ],
)
def test_a_change_is_classified_by_its_cause(old, new, expected):
    assert list_causes(POST.replace(old, new)) == [expected]


@pytest.mark.parametrize(
    "current",
    [POST.upper(), POST.replace("will open", "wi11open"), POST.replace("safe and", "sâfe,\nand")],
)
def test_case_spacing_and_confusable_characters_are_no_change(current):
    assert diff_words(POST, current) == []


def test_lines_cut_by_a_crop_are_no_edit_in_either_direction():
    cropped = "The council says that 3 sch north are safe and wi"
    assert {cause for *_, cause in list_causes(cropped)} == {"crop"}
    assert {cause for *_, cause in list_causes(POST, archived=cropped)} == {"addition"}


def test_an_edit_is_found_in_a_cropped_text():
    assert ("", "not", "edit") in list_causes("council says that 3 sch north are not safe and wi")


def test_text_without_spaces_is_compared_by_character():
    ((change, cause),) = diff_words("北区的自来水可以安全饮用", "北区的自来水不可以安全饮用")
    assert (change, cause) == (WordChange("", "不", "自来水", "可以安"), "edit")


@pytest.mark.parametrize("current", ["", "The mayor says that buses are free on Monday."])
def test_another_text_is_no_edit(current):
    assert diff_words(POST, current) is None
