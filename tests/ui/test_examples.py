"""Each example shows what its title says, with the shipped model and archive."""

import pytest
from playwright.sync_api import expect

from gramufen.messages import HEADLINES
from gramufen.ui.check import check_in_stages
from gramufen.ui.examples import EXAMPLES, write_example_images
from tests.ui.actions import assert_on_first_screen, show_check

UNSETTLED = {"related evidence", "no evidence"}
EXPECTED_ASSESSMENTS = {
    "A hoax": {"false claim"},
    "Its debunk": {"debunk"},
    "A true post on the subject": {"true claim"},
    "A screenshot": {"false claim"},
    "An AI-tagged image": {"declared AI image"},
    "Fake by its style": UNSETTLED,
    "Chinese": UNSETTLED,
}


@pytest.fixture(scope="module")
def example_paths(tmp_path_factory):
    return write_example_images(tmp_path_factory.mktemp("examples"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.title)
def test_an_example_shows_its_result_on_the_first_screen(page, detector, example_paths, example):
    *_, check = check_in_stages(detector, example.text, example_paths.get(example.image_name))
    assert check.verdict.assessment in EXPECTED_ASSESSMENTS[example.title]
    show_check(page, check)
    expect(page.locator(".result .headline")).to_have_text(HEADLINES[check.verdict.assessment])
    if example.title == "Fake by its style":
        expect(page.locator(".lean .toward-fake")).to_be_visible()
    assert_on_first_screen(page)
