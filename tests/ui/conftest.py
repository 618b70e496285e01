import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.app import run_app
from gramufen import Detector
from gramufen.archive.database import Archive
from gramufen.archive.images.appearance import Appearance
from gramufen.archive.images.fingerprint import ImageFingerprint
from gramufen.archive.images.store import add_appearance
from gramufen.classifier.checkpoint import load_checkpoint, save_checkpoint
from gramufen.preprocessing.media import preprocess_image
from gramufen.ui.server import build_page, launch_page
from gramufen.ui.uploads import create_upload_directory
from tests.conftest import ROOT
from tests.synthetic import generate_scene
from tests.ui.actions import DESKTOP, clear_files
from tests.videos import encode_video

MARKUP = "<img src=x onerror=window.hit=1><script>window.hit=1</script> ${window.hit=1} {{7*7}} `x`"
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]

expect.set_options(timeout=60_000)


def encode_clip():
    """Encode three scenes of two seconds each. The second is the photo in `desk_archive`."""
    return encode_video([generate_scene(seed) for seed in (1, 1, 0, 0, 2, 2)], "mp4", fps=1)


@pytest.fixture(scope="package")
def small_model(tmp_path_factory):
    """The directory of a checkpoint named "small", which needs no training and answers at once."""
    directory = tmp_path_factory.mktemp("models") / "small"
    stored = load_checkpoint(ROOT / "tests/fixtures/format1/vocabulary")
    calibration = stored.manifest.calibration.model_copy(update={"own_scores": False})
    manifest = stored.manifest.model_copy(update={"name": "small", "calibration": calibration})
    save_checkpoint(directory, manifest, stored.predictor, stored.vocabulary, None)
    return directory


@pytest.fixture(scope="package")
def small_detector(small_model):
    return Detector.load(small_model, archive=False)


@pytest.fixture(scope="package")
def desk_archive(tmp_path_factory, small_detector):
    """A newsroom's archive of one photo, with the small model's image backbone as its encoder."""
    backbone = small_detector.config.image_backbone
    archive = Archive.create(tmp_path_factory.mktemp("desk") / "archive.sqlite", backbone)
    flood = Appearance(
        id="flood",
        label="fake",
        event=f"Flood {MARKUP}",
        date="2019-03-04",
        source="Our desk",
        url="https://desk.example/flood?a=1&b=2",
    )
    fingerprint = ImageFingerprint.from_media(
        preprocess_image(generate_scene(0)), small_detector.scorer.images
    )
    add_appearance(archive, flood, fingerprint)
    return archive.path


@pytest.fixture(scope="package")
def small_options(small_model, desk_archive):
    return "--model", str(small_model), "--archive", str(desk_archive)


@pytest.fixture(scope="package")
def app(tmp_path_factory, small_options):
    """Started with "small", and with the shipped models to switch to."""
    with run_app(tmp_path_factory.mktemp("app"), *small_options) as app:
        yield app
    assert not list(app.temp.glob("gramufen-*"))
    assert "Traceback" not in app.log.read_text()


@contextmanager
def serve_in_process(models, **options):
    """Serve `models` from this process, and yield the URL. `options` go to `build_page`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", "")  # So that it is restored.
        with create_upload_directory() as directory:
            page = build_page(models, directory, **options)
            yield launch_page(page, directory, prevent_thread_lock=True, quiet=True)
            page.close()


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        report_missing = pytest.fail if os.environ.get("GRAMUFEN_REQUIRE_BROWSER") else pytest.skip
        report_missing("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@contextmanager
def open_browser_session(browser, app):
    """Yield a function that opens the page. Script errors and external requests fail the test."""
    pages, external_urls, errors = [], [], []

    def abort_request(route):
        external_urls.append(route.request.url)
        route.abort()

    def open_page(url=app.url, **options):
        page = browser.new_page(reduced_motion="reduce", **options)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.route(re.compile(f"^(?!{url})http"), abort_request)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.get_by_label("Post text")).to_be_visible()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert external_urls == []
    assert errors == []


@pytest.fixture
def open_page(browser, app):
    with open_browser_session(browser, app) as open_page:
        yield open_page


@pytest.fixture(scope="package")
def shared_page(browser, app):
    with open_browser_session(browser, app) as open_page:
        yield open_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(shared_page):
    """One page for all tests, as Gradio takes seconds to load. Each finds its form empty."""
    shared_page.set_viewport_size(DESKTOP["viewport"])
    shared_page.keyboard.press("Escape")  # Closes a table's row.
    shared_page.get_by_role("tab", name="One post").click()
    shared_page.get_by_label("Post text").fill("")
    clear_files(shared_page)
    shared_page.locator("#one-post").get_by_role("radio").first.check()
    shared_page.evaluate("gramufen.invalidatePost(), scrollTo(0, 0)")
    return shared_page
