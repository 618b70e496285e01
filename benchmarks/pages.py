"""Screenshots of the synthetic apps in pages.html, rendered by Chromium."""

import base64
import io
import random
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import regex
from jinja2 import Template
from markupsafe import Markup, escape
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from tests.screenshots import NAMES, REPLY, Rendered
from tests.synthetic import encode_image

TEMPLATE = Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True)
TUNING_APPS = "status timeline friends poster messenger squares weibo news texts".split()
HELD_OUT_APPS = "channel forum thread careers notes embed".split()
DESKTOP_APPS = "timeline", "news", "careers"
FONTS = "Liberation Sans", "Noto Sans", "Noto Sans", "DejaVu Sans", "Liberation Serif"


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


def render_page(
    browser: Browser,
    app: str,
    text: str,
    picture: Image.Image | None,
    rng: random.Random,
    fonts: Sequence[str] = FONTS,
) -> Rendered:
    """`app` with the post `text`, in a random theme, size, pixel density and one of `fonts`."""
    is_desktop = app in DESKTOP_APPS
    width, height = (1280, 800) if is_desktop else (rng.choice([360, 390, 412]), 844)
    scale = rng.choice([1, 1.5, 2] if is_desktop else [1.5, 2, 2.625, 3])
    name, is_dark = rng.choice(NAMES), rng.random() < 0.5
    is_full_screen = is_desktop or rng.random() < 0.6
    jpeg = base64.b64encode(encode_image(picture, "JPEG", quality=90)).decode() if picture else None
    html = TEMPLATE.render(
        app=app,
        post_text=_mark_links(text + rng.choice(["", "", " 😱", " 🚨🚨"])),
        photo=jpeg and f"data:image/jpeg;base64,{jpeg}",
        name=name,
        handle=name.lower().replace(" ", "")[:14],
        reply=REPLY,
        is_dark=is_dark,
        is_full_screen=is_full_screen,
        font=rng.choice(fonts),
        size=rng.choice([14, 15, 16, 17]),
        hue=f"hsl({rng.randrange(360)} 70% 45%)",
        clock=f"{rng.randint(1, 12)}:{rng.randint(10, 59)}",
        carrier=rng.choice(["5G", "LTE", "Sample Mobile"]),
        age=rng.choice(["5h", "23m", "2d", "Mar 12"]),
    )
    page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
    page.set_content(html)
    png = page.screenshot() if is_full_screen else page.locator("body").screenshot()
    edges = page.evaluate("document.querySelector('#photo')?.getBoundingClientRect()")
    page.close()
    image = Image.open(io.BytesIO(png)).convert("RGB")
    picture_box = None
    if edges:
        left, top, right, bottom = (
            round(edges[side] * scale) for side in ("left", "top", "right", "bottom")
        )
        picture_box = left, top, right, min(bottom, image.height)
    return Rendered(image, app, "dark" if is_dark else "light", picture_box)


def encode_as_shared(image: Image.Image, rng: random.Random) -> bytes:
    """A PNG or, half of the time, a downscaled JPEG such as a messaging app sends."""
    if rng.random() < 0.5:
        return encode_image(image, compress_level=1)
    image = image.copy()
    image.thumbnail((1280, 1280))
    return encode_image(image, "JPEG", quality=rng.randint(55, 85))


def _mark_links(text: str) -> Markup:
    pattern = r"(?<!\S)(?:[#@]\w+|https?://\S+)"
    return Markup(regex.sub(pattern, r'<span class="link">\g<0></span>', str(escape(text))))
