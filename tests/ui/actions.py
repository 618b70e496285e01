"""What a user does on the page, or a program through the API."""

import json
import re

from playwright.sync_api import expect

from gramufen.ui.render import render_result

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
FILE_META = {"meta": {"_type": "gradio.FileData"}}
LOAD_TIMEOUT_MS = 300_000  # A model may have to load first.


def add_files(page, *files, zone="post-files"):
    page.locator(f"#{zone} input[type=file]").set_input_files(list(files))


def clear_files(page, zone="post-files"):
    page.locator(f"#{zone} .skipped-files").wait_for(state="attached")
    for button in page.locator(f"#{zone}").get_by_role("button", name="Clear").all():
        button.click()


def press_check(page):
    page.get_by_role("button", name="Check", exact=True).click()


def submit_post(page, text, *files):
    page.get_by_label("Post text").fill(text)
    if files:
        add_files(page, *files)
    press_check(page)


def wait_for_explanation(page):
    """Wait for the whole result, and return the link to its report."""
    link = page.get_by_role("link", name="Download the report")
    error = page.locator(".panel > [role=alert]:not(:empty):visible")
    expect(link.or_(error)).to_be_visible(timeout=LOAD_TIMEOUT_MS)
    assert link.is_visible(), error.inner_text()
    return link


def show_check(page, check):
    """Put a result on the page without a request to the server."""
    page.evaluate(
        """(html) => gramufen.updatePanel(
            document.querySelector('#post-result'),
            { request: gramufen.resetPanel('post-result', ''), html, announcement: '' },
        )""",
        render_result(check),
    )


def get_graph_words(page):
    return page.locator(".graph:visible .word")


def assert_on_first_screen(page):
    for selector in ".assessment", ".prediction", ".graph:visible":
        box = page.locator(selector).bounding_box()
        assert 0 < box["y"] < box["y"] + box["height"] <= page.viewport_size["height"], selector
    assert page.evaluate("scrollY") == 0


def choose_option(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).first.click()


def load_table(page, path, expected_text=" post"):
    """Add a table, and wait until its description holds `expected_text`."""
    page.get_by_role("tab", name="Many posts").click()
    for zone in "table-file", "table-media":
        clear_files(page, zone)
    expect(page.locator("#table-description")).to_have_text("")
    add_files(page, path, zone="table-file")
    expect(page.locator("#table-description")).to_contain_text(expected_text)
    return page


def press_score(page):
    page.get_by_role("button", name="Score the table").click()


def score_table(page):
    press_score(page)
    expect(page.locator(".table-header:not(:has(.outdated)) .progress")).to_contain_text("done.")
    return page


def get_cells(page, column):
    return page.locator(f"tbody td.{column}")


def open_row(page, number):
    page.locator(f"[data-row='{number}'] button").click()
    return page.locator("#table-row")


def read_answers(http, endpoint, *data):
    """Yield an endpoint's outputs, requested as `curl` would. An error yields its message."""
    event_id = http.post(f"/gradio_api/call/{endpoint}", json={"data": data}).json()["event_id"]
    stream = http.get(f"/gradio_api/call/{endpoint}/{event_id}", timeout=300).text
    for event, payload in re.findall(r"event: (generating|complete|error)\ndata: (.*)", stream):
        yield json.loads(payload)["error"] if event == "error" else json.loads(payload)[0]


def request_check(http, text, paths, model_name):
    """Return the HTML of the page's finished result, or its error message."""
    references = [{"path": path, **FILE_META} for path in paths]
    *_, update = read_answers(http, "check", text, references, model_name, 1)
    return update.get("error") or update["html"]
