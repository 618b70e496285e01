"""The Many posts tab, in a browser."""

import re
import time
from threading import Event
from types import SimpleNamespace

import openpyxl
import pytest
from playwright.sync_api import expect

from gramufen import limits
from gramufen.ui.models import Models
from tests.batch.conftest import read_rows
from tests.inputs.tables.helpers import write_csv, write_workbook
from tests.synthetic import encode_image, generate_scene
from tests.ui.actions import (
    PHONE,
    add_files,
    choose_option,
    get_cells,
    load_table,
    open_row,
    press_score,
    score_table,
    submit_post,
    wait_for_explanation,
)
from tests.ui.conftest import MARKUP, serve_in_process

FAKE, REAL = "shocking ghost shark miracle secret", "council officials traffic meeting reports"
TYPED_MARKUP = MARKUP.replace("<img", "<video")  # With <img>, it would be read as an HTML body.
POSTS = [
    ["id", "text", "image", "rating"],
    ["007", REAL, "", "Mostly True"],
    ["A-10", FAKE, "", "Pants on Fire"],
    ["A-9", "the river rose over the old bridge today", "Old.jpg", "Half True"],
    ["A-11", "the weather in the city", "gone.jpg", "False"],
    [MARKUP, f"football tickets {TYPED_MARKUP}", "", "True"],
]


@pytest.fixture(scope="module")
def slow_server(small_detector, small_model):
    """A server whose model takes 10 ms a post, and records the texts that it scores.

    While `can_finish` is cleared, it blocks at row 300 of a long table.
    """
    scored_texts = []
    can_finish = Event()
    can_finish.set()
    models = Models("small", [], lambda name: small_detector.with_checkpoint(str(small_model)))
    predict_batch = models.first.predict_batch

    def predict_slowly(posts):
        time.sleep(0.01 * len(posts))
        if any(post.text == f"{REAL} 300" for post in posts):
            can_finish.wait(timeout=300)
        scored_texts.extend(post.text for post in posts)
        return predict_batch(posts)

    models.first.predict_batch = predict_slowly
    with serve_in_process(models) as url:
        yield SimpleNamespace(url=url, scored_texts=scored_texts, can_finish=can_finish)


def add_photo(page, name, content):
    photo = {"name": name, "mimeType": "image/jpeg", "buffer": content}
    add_files(page, photo, zone="table-media")


@pytest.fixture
def scored_page(page, tmp_path):
    return score_posts(page, tmp_path)


def score_posts(page, directory):
    load_table(page, write_csv(directory / "posts.csv", POSTS))
    add_photo(page, "old.JPG", encode_image(generate_scene(0), "JPEG"))
    return score_table(page)


def expect_rows(page, *numbers):
    expect(get_cells(page, "number")).to_have_text([f"Row {number}" for number in numbers])


def download_results(page, button="Download CSV"):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value


def start_long_table(page, directory, row_count):
    rows = [["text"], *([f"{REAL} {number}"] for number in range(row_count))]
    press_score(load_table(page, write_csv(directory / "long.csv", rows)))
    wait_for_progress(page)
    return page


def wait_for_progress(page):
    expect(page.locator(".progress")).to_have_text(re.compile(r"Scoring: [1-9][\d,]* of"))


def get_label_box(page, meaning, label):
    group = page.locator("fieldset", has_text=f"Labels that mean {meaning}")
    return group.get_by_role("checkbox", name=re.compile(f"^{label} "))


def test_results_carry_evidence_with_the_users_id_and_label(scored_page):
    page = scored_page
    row = page.locator("[data-row='4']")
    for text in "False image", "A-9", "Half True", "2019":
        expect(row).to_contain_text(text)
    expect(row.get_by_role("link")).to_have_attribute("href", "https://desk.example/flood?a=1&b=2")
    expect(page.locator("[data-row='5']")).to_contain_text("No photo called 'gone.jpg'")
    expect(page.locator("[data-row='6']")).to_contain_text(TYPED_MARKUP)
    assert page.evaluate("window.hit") is None

    metrics = page.locator(".metrics")
    expect(metrics).to_contain_text("in “rating”, on 3 posts")
    expect(metrics).to_contain_text("Left out, as neither fake nor real: 'Half True' (1).")
    expect(metrics).to_contain_text("Left out, as not scored: 1.")


def test_results_are_sorted_and_filtered(scored_page):
    page = scored_page
    choose_option(page, "Sort by", "Row")
    expect_rows(page, 2, 3, 4, 5, 6)
    choose_option(page, "Sort by", "Your id")
    expect_rows(page, 2, 6, 4, 3, 5)
    for name, number in ("Not scored (1)", 5), ("Evidence against (1)", 4):
        page.get_by_role("radio", name=name).check()
        expect_rows(page, number)
    page.get_by_role("radio", name="All (5)").check()
    page.get_by_label("Search the results").fill("desk.example")
    expect_rows(page, 4)
    page.get_by_label("Search the results").fill("")


def test_the_queue_groups_repeats_and_lists_new_posts_before_checked_ones(page, tmp_path):
    claim = "The city will shut off all tap water for 3 days from Monday"
    rows = [
        ["text", "image"],
        ["Look at our town today", "a.jpg"],
        ["Good morning, have a lovely day", ""],
        [claim, ""],
        ["Flooding right now, please share", "copy.jpg"],
        [f"{claim}!!", ""],
        ["La ciudad cortará toda el agua del grifo durante 3 días a partir del lunes", ""],
    ]
    load_table(page, write_csv(tmp_path / "tips.csv", rows))
    add_photo(page, "a.jpg", encode_image(generate_scene(0), "JPEG"))
    add_photo(page, "copy.jpg", encode_image(generate_scene(0).reduce(2), "JPEG"))
    expect(page.locator(".table-description")).to_contain_text("2 added")
    score_table(page)
    choose_option(page, "Sort by", "Queue")
    expect(page.locator(".table-list tbody tr")).to_contain_text(
        ["New", "3 posts", "Good morning", "Already checked", "2 posts"]
    )
    expect(page.locator("[data-row]")).to_have_count(3)
    page.locator("[data-row] button").first.click()
    page.get_by_text("2 other posts with the same claim or image").click()
    expect(page.locator(".row-heading")).to_contain_text("La ciudad")
    page.keyboard.press("Escape")
    page.get_by_label("Group posts").uncheck()
    expect(page.locator("[data-row]")).to_have_count(6)
    page.get_by_label("Group posts").check()


def test_a_row_opens_its_whole_result(scored_page):
    page = scored_page
    choose_option(page, "Sort by", "Row")
    expect_rows(page, 2, 3, 4, 5, 6)
    view = open_row(page, 4)
    wait_for_explanation(view)
    expect(view).to_contain_text("Row 4 of posts.csv · id A-9 · your label Half True")
    expect(view.locator(".assessment")).to_contain_text("desk.example")

    view.get_by_role("button", name="Previous").click()
    expect(view.locator(".graph:visible")).to_contain_text("shark")
    expect(view).not_to_contain_text("desk.example")
    view.get_by_role("button", name="Previous").click()
    expect(view.get_by_role("button", name="Previous")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.locator("[data-row='2'] button")).to_be_focused()
    page.locator("[data-row='5'] button").press("Enter")
    expect(view.locator(".panel > [role=alert]")).to_contain_text("gone.jpg")
    assert page.evaluate("window.hit") is None


def test_results_and_downloads_name_their_table_and_model(scored_page, tmp_path):
    page = scored_page
    page.locator("#many-posts").get_by_role("radio", name="twitter").check()
    expect(page.locator(".outdated")).to_contain_text("from before your last change")
    expect(page.locator(".table-header h2")).to_have_text("posts.csv scored by model small")
    page.locator("#many-posts").get_by_role("radio", name="small").check()
    expect(page.locator(".outdated")).to_have_count(0)

    download = download_results(page)
    assert download.suggested_filename == "posts-scored-by-small.csv"
    first, _, matched, *_ = read_rows(download.path())
    assert first["id"] == "007" and "https://desk.example/flood" in matched["seen_before"]
    with download_results(page, "Download for Excel").path().open("rb") as file:
        assert openpyxl.load_workbook(file).active["A2"].value == "007"

    add_files(page, write_csv(tmp_path / "newer.csv", [["text"]]), zone="table-file")
    expect(page.locator("#many-posts")).to_contain_text("newer.csv needs a header and rows")
    expect(page.locator("#table-results")).to_be_hidden()
    expect(page.locator("#table-file")).not_to_contain_text("posts.csv")


def test_expired_results_say_so(page, tmp_path, app):
    score_table(load_table(page, write_csv(tmp_path / "expiring.csv", POSTS[:3])))
    (upload,) = app.temp.rglob("expiring.csv")
    upload.unlink()
    page.get_by_role("button", name="Download CSV").click()
    expect(page.get_by_text("These results have expired")).to_be_visible()


def test_ambiguous_columns_and_labels_are_chosen(page, tmp_path):
    rows = [["tweet", "caption", "label"], ["other", FAKE, "0"], ["other", REAL, "1"]]
    press_score(load_table(page, write_csv(tmp_path / "t.csv", rows)))
    expect(page.locator("#table-status")).to_contain_text("Several columns could hold the text")
    choose_option(page, "Text column", "caption")
    score_table(page)
    expect(page.locator("[data-row='2'] .text")).to_have_text(FAKE)
    expect(page.locator(".summary")).to_contain_text("tick above which labels")

    get_label_box(page, "fake", "0").check()
    expect(page.locator(".metrics")).to_contain_text("one class")
    get_label_box(page, "real", "1").check()
    expect(page.locator(".metrics")).to_contain_text("1.000 AUC")
    get_label_box(page, "real", "0").check()
    expect(get_label_box(page, "fake", "0")).not_to_be_checked()
    expect(page.get_by_role("radio", name="Unlike your label (1)")).to_be_visible()


def test_giving_one_label_a_meaning_keeps_the_others(scored_page):
    get_label_box(scored_page, "fake", "Half True").check()
    expect(scored_page.locator(".metrics")).to_contain_text("on 4 posts")
    for meaning, label in ("fake", "Pants on Fire"), ("real", "True"), ("real", "Mostly True"):
        expect(get_label_box(scored_page, meaning, label)).to_be_checked()


def test_a_table_without_a_header_keeps_its_first_post(page, tmp_path):
    load_table(page, write_csv(tmp_path / "t.csv", [["17", FAKE], ["18", REAL]]), "no header")
    choose_option(page, "Text column", FAKE)
    expect(page.locator(".table-description")).to_contain_text("2 posts")
    expect(score_table(page).locator("[data-row='1'] .text")).to_have_text(FAKE)


def test_an_ambiguous_sheet_or_encoding_is_chosen(page, tmp_path):
    sheets = {"May": [["text"], [FAKE]], "June": [["words"], [REAL]]}
    load_table(page, write_workbook(tmp_path / "t.xlsx", **sheets), "Only the sheet 'May'")
    page.get_by_text("How the file is read").click()
    choose_option(page, "Sheet", "June")
    expect(page.get_by_label("Text column")).to_have_value("Choose…")
    choose_option(page, "Text column", "words")
    expect(get_cells(score_table(page), "text").last).to_have_text(REAL)

    truncated = ("text\n" + "It’s a café\n" * 5 + "fun 😂").encode()[:-2] + b"\n"
    (tmp_path / "cut.csv").write_bytes(truncated)
    load_table(page, tmp_path / "cut.csv", "cut.csv may be UTF-8 with a character cut")
    choose_option(page, "Encoding", "utf-8")
    expect(score_table(page).locator(".table-list")).to_contain_text("It’s a café")


def test_a_dropped_directory_is_read_and_an_oversized_file_blocks_nothing(page, tmp_path):
    directory = tmp_path / "photos"
    (directory / "nested").mkdir(parents=True)
    generate_scene(0).save(directory / "nested/Old.jpg")
    with (directory / "huge.mp4").open("wb") as file:
        file.truncate(limits.MAX_VIDEO_BYTES + 1)
    load_table(page, write_csv(tmp_path / "posts.csv", POSTS))
    box = page.locator("#table-media").bounding_box()
    drag = {"x": box["x"] + 50, "y": box["y"] + 60}
    drag["data"] = {"items": [], "files": [str(directory)], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in "dragEnter", "dragOver", "drop":
        devtools.send("Input.dispatchDragEvent", drag | {"type": step})
    expect(page.locator("#table-media .skipped-files")).to_contain_text("huge.mp4 is over 500 MB")
    expect(page.locator(".table-description")).to_contain_text("1 added")
    (directory / "nested/Old.jpg").unlink()  # It has been uploaded, so it may move.
    expect(score_table(page).locator("[data-row='4']")).to_contain_text("False image")


def test_a_repaired_photo_replaces_the_old_one(open_page, tmp_path, slow_server):
    table = write_csv(tmp_path / "t.csv", [["text", "image"], [FAKE, "a.jpg"], [REAL, ""]])
    page = load_table(open_page(slow_server.url), table)
    add_photo(page, "a.jpg", b"not a photo")
    expect(score_table(page).locator("[data-row='2']")).to_contain_text("Not scored")
    slow_server.scored_texts.clear()
    add_photo(page, "a.jpg", encode_image(generate_scene(1), "JPEG"))
    expect(page.locator(".outdated")).to_be_visible()
    expect(score_table(page).locator("[data-row='2']")).not_to_contain_text("Not scored")
    assert slow_server.scored_texts == [FAKE]


def test_stop_keeps_the_scored_rows_through_a_double_click(open_page, tmp_path, slow_server):
    slow_server.can_finish.clear()
    page = start_long_table(open_page(slow_server.url), tmp_path, 400)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".progress")).to_contain_text("Stopped after")
    slow_server.can_finish.set()
    count = int(re.search(r"(\d+) of 400", page.locator(".progress").inner_text())[1])
    download = download_results(page)
    assert download.suggested_filename == f"long-scored-by-small-{count}-of-400-rows.csv"
    rows = read_rows(download.path())
    assert [bool(row["p_fake"]) for row in rows] == [True] * count + [False] * (400 - count)
    assert "was stopped" in rows[-1]["error"]

    slow_server.scored_texts.clear()
    page.get_by_role("button", name="Score the table").dblclick()
    expect(page.locator(".progress")).to_have_text("400 of 400 posts done.")
    assert f"{REAL} 0" not in slow_server.scored_texts
    page.get_by_label("Group posts").uncheck()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("[data-row]")).to_have_count(200)


@pytest.mark.parametrize("action", ["close", "another table"])
def test_leaving_ends_the_run(open_page, tmp_path, slow_server, action):
    page = start_long_table(open_page(slow_server.url), tmp_path, 5000)
    if action == "close":
        page.close()
    else:
        load_table(page, write_csv(tmp_path / "posts.csv", POSTS))
        expect(page.locator("#table-results")).to_be_hidden()
    scored_count = None
    while scored_count != len(slow_server.scored_texts):
        scored_count = len(slow_server.scored_texts)
        assert f"{REAL} 1500" not in slow_server.scored_texts
        time.sleep(3)


def test_a_large_table_starves_no_other_user(open_page, tmp_path, slow_server):
    first_page = start_long_table(open_page(slow_server.url), tmp_path, 10_000)
    second_page = open_page(slow_server.url)
    submit_post(second_page, FAKE)
    wait_for_explanation(second_page)
    score_table(load_table(second_page, write_csv(tmp_path / "posts.csv", POSTS[:3])))
    wait_for_progress(first_page)


def test_on_a_phone_every_part_of_a_row_is_in_view(open_page, tmp_path):
    page = score_posts(open_page(**PHONE), tmp_path)
    expect(page.locator(".table-header h2")).to_be_in_viewport()
    width = PHONE["viewport"]["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for cell in page.locator("[data-row='4'] td:visible").all():
        box = cell.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= width
    assert get_cells(page, "text").first.bounding_box()["width"] > 0.75 * width
    wait_for_explanation(open_row(page, 4))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
