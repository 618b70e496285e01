"""The One post tab in a browser, against the real server."""

import base64
import random
import re
import shutil

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from benchmarks.app import run_app
from benchmarks.copies import crop_randomly
from gramufen import Detector, limits
from gramufen.messages import HEADLINES, describe_assessment, describe_lean, to_percent
from gramufen.preprocessing.post import TEXT_FROM_IMAGE_NOTE
from gramufen.ui.examples import EXAMPLES, SCREENSHOT_LINES
from tests.inputs.variants import encode_oriented_image
from tests.synthetic import encode_image, generate_scene
from tests.ui.actions import (
    PHONE,
    add_files,
    assert_on_first_screen,
    clear_files,
    get_graph_words,
    press_check,
    submit_post,
    wait_for_explanation,
)
from tests.ui.conftest import MARKUP, encode_clip

TEXT = "A shark near the city street today 火箭 🚀 #SecretPhoto"
OTHER_TEXT = "Council officials reports traffic"
STATUS, ALERT = "#post-result [role=status]", "#post-result [role=alert]"


def format_scores(*scores):
    return [f"{to_percent(score)}% fake" for score in scores]


def copy_image(page, name):
    """Return the size of the image that the button puts on the clipboard."""
    page.get_by_role("button", name=f"Copy {name}").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("""async () => {
        const [item] = await navigator.clipboard.read();
        const { width, height } = await createImageBitmap(await item.getType('image/png'));
        return [width, height];
    }""")


def test_the_first_screen_holds_the_models_result_and_announces_it(page, small_detector, photos):
    submit_post(page, TEXT, photos / "rocket.jpg")
    wait_for_explanation(page)
    verdict = small_detector.predict(TEXT, photos / "rocket.jpg")
    expect(page.locator(STATUS)).to_have_text(f"Result: {describe_assessment(verdict)}.")
    expect(page.locator(".lean .phrase")).to_have_text(describe_lean(verdict.p_fake))
    expect(page.locator(".prediction .model")).to_have_text("by model small")
    assert verdict.has_text_lean and not verdict.has_image_lean
    text_score, combined_score = format_scores(verdict.p_fake_text, verdict.p_fake)
    expect(page.locator(".scores dd")).to_have_text([text_score, "not judged", combined_score])
    expect(get_graph_words(page)).to_have_text(verdict.graph.words)
    expect(page.locator(".not-found")).to_contain_text("no earlier use")
    assert_on_first_screen(page)


def test_twitter_shows_one_score_and_says_what_it_is_for(page):
    text = "A shark swims in the flooded street after the hurricane"
    submit_post(page, text)
    page.locator("#one-post").get_by_role("radio", name="twitter").check()
    expect(page.locator(".prediction .model")).to_contain_text("twitter")
    detector = Detector.load("twitter", archive=False)
    verdict = detector.predict(text)
    p_fake = verdict.p_fake_uncalibrated if detector.calibration.own_scores else verdict.p_fake
    expect(page.locator(".lean")).to_have_text(
        f"{describe_lean(p_fake)} {to_percent(p_fake)}% fake"
    )
    expect(page.locator(".trust")).to_contain_text("to compare with the paper")


@pytest.mark.parametrize("change", ["text", "new file", "no file"])
def test_a_result_is_removed_when_its_inputs_change(page, photos, change):
    submit_post(page, TEXT, photos / "rocket.jpg")
    wait_for_explanation(page)
    if change == "text":
        page.get_by_label("Post text").press("Backspace")
    elif change == "new file":
        add_files(page, photos / "coffee.png")
    else:
        clear_files(page)
    expect(page.locator(".result")).to_have_count(0)
    expect(page.locator(STATUS)).to_contain_text("Press Check")


def test_a_failed_check_leaves_no_older_result(page):
    submit_post(page, TEXT)
    wait_for_explanation(page)
    page.route("**/queue/join*", lambda route: route.fulfill(status=503, json={}), times=1)
    press_check(page)
    expect(page.locator(ALERT)).to_contain_text("wait a moment and try again")
    expect(page.locator(".result")).to_have_count(0)


def test_a_late_answer_is_never_shown(page):
    held_routes = []
    page.route("**/queue/join*", lambda route: held_routes.append(route), times=1)
    with page.expect_request("**/queue/join*"):
        submit_post(page, TEXT)
    submit_post(page, OTHER_TEXT)
    wait_for_explanation(page)
    page.evaluate("""() => {
        const { updatePanel } = gramufen;
        gramufen.updatePanel = (element, update) => {
            updatePanel(element, update);
            window.hasLateUpdate = true;
        };
    }""")
    held_routes[0].continue_()
    page.wait_for_function("window.hasLateUpdate")
    expect(get_graph_words(page)).to_have_text(OTHER_TEXT.lower().split())


def test_check_waits_for_a_running_upload(page, photos):
    held_routes = []
    page.route("**/upload?*", lambda route: held_routes.append(route), times=1)
    with page.expect_request("**/upload?*"):
        submit_post(page, TEXT, photos / "rocket.jpg")
    page.get_by_label("Post text").fill(OTHER_TEXT)
    held_routes[0].continue_()
    wait_for_explanation(page)
    expect(page.locator(".strip li")).to_have_count(1)
    expect(get_graph_words(page)).to_have_text(OTHER_TEXT.lower().split())


def test_an_example_replaces_a_running_check(page):
    submit_post(page, TEXT)
    page.get_by_role("button", name=EXAMPLES[1].title).click()
    expect(page.get_by_label("Post text")).to_have_value(EXAMPLES[1].text)
    expect(page.locator(".graph.wide")).to_contain_text("astronauts")
    wait_for_explanation(page)
    expect(page.locator(".strip li")).to_have_count(1)


@pytest.mark.parametrize("text", ["", "https://пример.рф/новости/акула", "example.com"])
def test_a_post_without_words_is_not_scored(page, text):
    submit_post(page, text)
    expect(page.locator(ALERT)).to_contain_text("Type the post's text")


def test_on_a_phone_check_scrolls_to_the_result_or_the_error(open_page):
    page = open_page(**PHONE)
    press_check(page)
    expect(page.locator(ALERT)).to_contain_text("Type the post's text")
    expect(page.locator(ALERT)).to_be_in_viewport(ratio=1)
    submit_post(page, TEXT)
    wait_for_explanation(page)
    expect(page.locator(".assessment")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_shift_enter_breaks_the_line_and_the_keyboard_reaches_the_report(page):
    text_box = page.get_by_label("Post text")
    text_box.fill("The river rose")
    text_box.press("Shift+Enter")
    page.keyboard.type("overnight")
    expect(text_box).to_have_value("The river rose\novernight")
    expect(page.locator(".result, #post-result .busy")).to_have_count(0)
    text_box.press("Control+Enter")
    link = wait_for_explanation(page)
    for _ in range(25):
        page.keyboard.press("Tab")
        if link.evaluate("link => link === document.activeElement"):
            break
    expect(link).to_be_focused()


def test_ctrl_v_pastes_an_image(page):
    page.evaluate(
        """async (png) => {
            const blob = await (await fetch('data:image/png;base64,' + png)).blob();
            await navigator.clipboard.write([new ClipboardItem({ 'image/png': blob })]);
        }""",
        base64.b64encode(encode_image(generate_scene(3, (300, 200)))).decode(),
    )
    page.get_by_label("Post text").press("Control+V")
    expect(page.locator("#previews img")).to_have_js_property("naturalWidth", 300)


def test_text_copied_from_a_word_processor_is_not_pasted_as_an_image(page):
    is_default_kept = page.evaluate("""() => {
        const clipboardData = new DataTransfer();
        clipboardData.setData('text/rtf', '{}');
        clipboardData.items.add(new File(['...'], 'image.png', { type: 'image/png' }));
        const event = new ClipboardEvent('paste', { clipboardData, cancelable: true });
        return document.dispatchEvent(event);
    }""")
    assert is_default_kept


def test_a_heic_photo_is_previewed_upright_and_copied(page, photos, tmp_path):
    content = encode_oriented_image(Image.open(photos / "coffee.png"), 6, "HEIF")
    (tmp_path / "IMG_0042.HEIC").write_bytes(content)
    submit_post(page, TEXT, tmp_path / "IMG_0042.HEIC")
    expect(page.locator("#previews img")).to_have_js_property("naturalHeight", 240)
    assert copy_image(page, "the image") == [600, 400]


def test_the_words_in_a_screenshot_can_be_corrected_and_checked_again(page):
    page.get_by_role("button", name="A screenshot").click()
    wait_for_explanation(page)
    recognized_text = " ".join(SCREENSHOT_LINES)
    expect(page.locator("[data-kind=image_text]")).to_contain_text(f"“{recognized_text}”")
    expect(page.locator(".notes")).to_contain_text(TEXT_FROM_IMAGE_NOTE)
    page.get_by_role("button", name="Correct these words").click()
    expect(page.locator(".result")).to_have_count(0)
    expect(page.get_by_label("Post text")).to_have_value(recognized_text)
    page.keyboard.type(" Shark")
    page.keyboard.press("Control+Enter")
    wait_for_explanation(page)
    expect(get_graph_words(page).last).to_have_text("shark")


def test_each_finding_in_an_album_names_its_image(page, tmp_path):
    paths = [tmp_path / f"{seed}.png" for seed in (1, 0, 2)]
    for path in paths:
        generate_scene(int(path.stem)).save(path)
    submit_post(page, TEXT, *paths)
    wait_for_explanation(page)
    expect(page.locator("#previews figcaption")).to_have_text(["1", "2", "3"])
    expect(page.locator(".result .headline")).to_have_text(HEADLINES["false image"])
    expect(page.locator(".assessment .media-name")).to_have_text("Image 2")
    expect(page.locator(".strip li:has(.objection) b")).to_have_text(["Image 2"])


def test_a_video_shows_its_keyframes_with_times_findings_and_a_copy_button(page, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(encode_clip())
    submit_post(page, "", tmp_path / "clip.mp4")
    wait_for_explanation(page)
    expect(page.locator("#previews img")).to_be_visible()
    expect(page.locator(".strip b")).to_have_text(
        [re.compile(f"Video at 0:0[{t}]") for t in ("01", "23", "45")]
    )
    name = page.locator(".strip li:has(.objection) b").inner_text()
    expect(page.locator(".assessment .media-name")).to_have_text(name)
    assert copy_image(page, name) == list(generate_scene(0).size)


def test_a_reload_during_a_check_keeps_the_text_once(open_page):
    page = open_page()
    page.route("**/queue/join*", lambda route: None)
    with page.expect_request("**/queue/join*"):
        submit_post(page, TEXT)
    expect(page.locator(STATUS)).to_have_text("Checking…")
    page.reload()  # Before `unroute`, which would release the pending request.
    page.unroute("**/queue/join*")
    expect(page.get_by_label("Post text")).to_have_value(TEXT)
    expect(page.locator(STATUS)).to_contain_text("add any files again")
    press_check(page)
    wait_for_explanation(page)
    page.reload()
    expect(page.locator(".welcome")).to_be_visible()
    expect(page.get_by_label("Post text")).to_be_empty()


def test_a_pdf_is_never_left_out_silently_and_its_error_goes_with_it(page, tmp_path):
    generate_scene(1).save(tmp_path / "post.pdf")
    submit_post(page, TEXT, tmp_path / "post.pdf")
    expect(page.locator("#previews .alert")).to_contain_text("screenshot")
    expect(page.locator(ALERT)).to_contain_text("screenshot")
    clear_files(page)
    press_check(page)
    wait_for_explanation(page)
    expect(page.locator("#one-post .alert:not(:empty)")).to_have_count(0)


def test_an_oversized_file_is_named_until_the_next_check(page, tmp_path):
    with (tmp_path / "long.mp4").open("wb") as file:
        file.truncate(limits.MAX_VIDEO_BYTES + 1)
    add_files(page, tmp_path / "long.mp4")
    notice = page.locator("#post-files .skipped-files")
    expect(notice).to_have_text("Left out: long.mp4 is over 500 MB.")
    submit_post(page, TEXT)
    wait_for_explanation(page)
    expect(notice).to_be_empty()


def test_an_expired_upload_is_sent_again(page, tmp_path):
    generate_scene(4).save(tmp_path / "scene.png")
    with page.expect_response("**/upload?*") as upload:
        add_files(page, tmp_path / "scene.png")
    expect(page.locator("#previews img")).to_be_visible()
    (path,) = upload.value.json()
    shutil.move(path, tmp_path / "expired")
    press_check(page)
    expect(page.locator(".strip li")).to_have_count(1)


def test_a_restarted_server_says_what_to_do_and_loses_nothing(
    open_page, small_options, tmp_path_factory
):
    before, after = tmp_path_factory.mktemp("before"), tmp_path_factory.mktemp("after")
    generate_scene(5).save(before / "scene.png")
    with run_app(before, *small_options) as app:
        page = open_page(app.url)
        add_files(page, before / "scene.png")
        expect(page.locator("#previews img")).to_be_visible()
    submit_post(page, TEXT)
    expect(page.locator(ALERT)).to_contain_text("wait a moment and try again")
    with run_app(after, *small_options, "--port", app.url.rpartition(":")[2]):
        press_check(page)
        expect(page.locator(".strip li")).to_have_count(1)
        expect(get_graph_words(page).nth(1)).to_have_text("shark")


def test_the_page_and_its_report_carry_the_evidence_with_markup_as_text(open_page, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = MARKUP
    copy = crop_randomly(generate_scene(0), random.Random(0)).resize((1600, 1200))
    copy.save(tmp_path / "copy.jpg", exif=exif)
    page = open_page()
    submit_post(page, MARKUP, tmp_path / "copy.jpg")
    with page.expect_download() as download:
        wait_for_explanation(page).click()
    download.value.save_as(tmp_path / "report.html")
    url = "https://desk.example/flood?a=1&b=2"
    for document in "page", "report":
        if document == "report":
            page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator(".headline")).to_have_text(HEADLINES["false image"])
        match = page.locator(".assessment [data-kind=seen_before]")
        for text in f"Flood {MARKUP}", "2019-03-04", "Our desk":
            expect(match).to_contain_text(text)
        expect(match.get_by_role("link")).to_have_attribute("href", url)
        expect(page.locator("[data-kind=provenance]")).to_contain_text(MARKUP)
        assert page.evaluate("window.hit") is None

    expect(page.locator(".post blockquote")).to_have_text(MARKUP)
    expect(page.locator("body")).to_contain_text(re.compile("Model small, version [0-9a-f]{12}"))
    expect(page.locator(".original")).to_have_js_property("naturalWidth", 1200)
    page.set_viewport_size({"width": 690, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print", color_scheme="dark")
    for selector in ".thumbnail", "[data-kind=provenance] .facts", ".graph.wide":
        expect(page.locator(selector)).to_be_visible()
    expect(match.get_by_role("link")).to_have_text(url)
    assert page.evaluate("document.documentElement.scrollWidth") <= 690
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 3


def test_external_searches_are_links_and_the_image_is_copied_at_full_size(page, tmp_path):
    generate_scene(1, (2000, 1500)).save(tmp_path / "large 1#.jpg")
    submit_post(page, "Shark 鲨鱼 / motorway?", tmp_path / "large 1#.jpg")
    wait_for_explanation(page)
    expect(page.get_by_role("link", name="Fact Check Explorer")).to_have_attribute(
        "href",
        "https://toolbox.google.com/factcheck/explorer/search/"
        "shark%20%E9%B2%A8%E9%B1%BC%20motorway;hl=en",
    )
    for name in "Google Lens", "TinEye", "Bing", "Yandex":
        expect(page.get_by_role("link", name=name)).to_have_attribute("rel", "noopener noreferrer")
    assert copy_image(page, "the image") == [2000, 1500]
