"""A reviewer's decisions and the search of the archive, in a browser."""

import shutil

import httpx
import pytest
from playwright.sync_api import expect

from gramufen import Detector
from gramufen.archive.claims.claim import Claim
from gramufen.archive.claims.store import add_claims
from gramufen.archive.database import Archive
from gramufen.cli import main
from gramufen.messages import HEADLINES
from gramufen.ui.models import Models
from tests.inputs.tables.helpers import write_csv
from tests.synthetic import generate_scene
from tests.ui.actions import (
    DESKTOP,
    add_files,
    choose_option,
    load_table,
    open_row,
    read_answers,
    score_table,
    wait_for_explanation,
)
from tests.ui.conftest import MARKUP, open_browser_session, serve_in_process

WATER_CLAIM = "The city will shut off all tap water for 3 days from Monday"
BRIDGE_CLAIM = "The harbour bridge collapsed under a train"
TIPS = [
    ["text", "image"],
    [WATER_CLAIM, ""],
    [f"Urgent: {WATER_CLAIM.lower()}!", ""],
    ["Look at our town this morning", "flood.png"],
]


@pytest.fixture(scope="module")
def review_url(tmp_path_factory, desk_archive, small_detector):
    path = shutil.copy(desk_archive, tmp_path_factory.mktemp("review") / "archive.sqlite")
    archive = Archive(path)
    claims = [
        Claim(BRIDGE_CLAIM, "False", publisher="Harbour Checks", date="2021-02-03", note=MARKUP),
        Claim("The harbour bridge was repainted", "True", publisher="City Desk", date="2023-04-05"),
    ]
    add_claims(archive, claims, small_detector.encoders)
    detector = Detector(
        small_detector.checkpoint, small_detector.device, small_detector.encoders, [archive]
    )
    with serve_in_process(Models("small", [], lambda name: detector), review_archive=path) as url:
        yield url


@pytest.fixture(scope="module")
def review_page(browser, app, review_url):
    with open_browser_session(browser, app) as open_page:
        yield open_page(review_url, **DESKTOP)


def score_tips(page, directory):
    generate_scene(0).save(directory / "flood.png")
    load_table(page, write_csv(directory / "tips.csv", TIPS))
    add_files(page, directory / "flood.png", zone="table-media")
    return score_table(page)


def test_a_rating_of_a_group_changes_its_results(review_page, tmp_path):
    page = score_tips(review_page, tmp_path)
    page.locator("[data-row]", has_text="2 posts").get_by_role("button").click()
    view = page.locator("#table-row")
    wait_for_explanation(view)
    view.get_by_role("button", name="Save the rating").click()
    expect(page.locator("#review-status")).to_contain_text("Give a rating")

    view.get_by_role("radio", name="False").check()
    view.get_by_label("Link to your check").fill("https://desk.example/water")
    view.get_by_label("Note").fill("The utility denies it")
    view.get_by_label("Your name").fill("Reviewer One")
    view.get_by_label("Rate all 2 posts of this group").check()
    view.get_by_role("button", name="Save the rating").click()
    expect(page.locator("#review-status")).to_contain_text("2 posts rated “False”")
    expect(view.locator(".headline")).to_have_text(HEADLINES["false claim"])
    expect(view.locator(".assessment a")).to_have_attribute("href", "https://desk.example/water")
    view.get_by_role("button", name="Back to the list").click()
    expect(page.locator("[data-row]", has_text="2 posts")).to_contain_text("False claim")
    expect(page.get_by_role("radio", name="Already checked (3)")).to_be_visible()


def test_a_match_is_confirmed_and_then_rejected(review_page, tmp_path):
    page = score_tips(review_page, tmp_path)
    view = open_row(page, 4)
    view.get_by_role("button", name="Confirm this match").click()
    expect(page.locator("#review-status")).to_contain_text("confirmed")
    expect(view.locator("[data-kind=decision]")).to_be_visible()
    view.get_by_role("button", name="Reject this match").click()
    expect(page.locator("#review-status")).to_contain_text("rejected")
    expect(view.locator(".headline")).to_have_text(HEADLINES["no evidence"])
    view.get_by_role("button", name="Back to the list").click()
    expect(page.locator("[data-row='4']")).to_contain_text("No evidence")


def test_the_search_filters_by_publisher_date_and_rating(review_page):
    page = review_page
    page.get_by_role("tab", name="Search").click()
    claims = page.locator(".search-results .claim")

    def search(label, value):
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")

    search("Words or a claim", "harbour bridge")
    expect(claims).to_have_count(2)
    expect(page.locator(".search-results")).to_contain_text("False by Harbour Checks, 2021-02-03")
    expect(page.locator(".search-results")).to_contain_text(MARKUP)
    search("From", "yesterday")
    expect(page.locator("#search-results")).to_contain_text("must be YYYY")
    search("From", "2022")
    expect(claims).to_contain_text(["repainted"])
    search("Publisher", "harbour")
    expect(page.locator(".search-results")).to_contain_text("No fact check matches")
    search("From", "")
    expect(claims).to_have_text([BRIDGE_CLAIM])
    choose_option(page, "Rating", "Rated true")
    expect(claims).to_have_count(0)


def test_the_api_searches_by_meaning_and_hides_the_desks_notes(review_url):
    with httpx.Client(base_url=review_url) as http:
        (response,) = read_answers(http, "search", "El puente del puerto se derrumbó bajo un tren")
        assert "must be a string" in next(read_answers(http, "search", ["bridge"]))
    assert (response["checks"][0]["claim"], response["checks"][0]["note"]) == (BRIDGE_CLAIM, None)


def test_by_default_the_server_has_no_event_that_writes(page, app, review_url, tmp_path):
    view = open_row(score_tips(page, tmp_path), 4)
    wait_for_explanation(view)
    expect(page.get_by_role("button", name="Save the rating")).to_have_count(0)
    expect(view.locator(".decision")).to_have_count(0)
    assert "_save_rating" in httpx.get(f"{review_url}config").text
    assert "_save_" not in httpx.get(f"{app.url}/config").text


def test_writing_is_refused_on_a_space(monkeypatch, capsys):
    monkeypatch.setenv("SPACE_ID", "lab/space")
    with pytest.raises(SystemExit) as raised:
        main(["serve", "--allow-review"])
    assert "refused on a Space" in f"{raised.value} {capsys.readouterr().err}"
