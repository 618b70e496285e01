"""Frames that unrelated pictures share. One seed is one channel, agency or meme template."""

import random

from PIL import Image, ImageDraw, ImageFont, ImageOps

WORDS = "breaking look at this unbelievable photo from today share now people city news video live"
COLORS = ["#b00020", "#0b2a6b", "#101010", "#f2c200", "#00695c"]


def generate_headline(rng: random.Random, word_count: int = 6) -> str:
    return " ".join(rng.sample(WORDS.split(), word_count))


def add_tv_banner(photo: Image.Image, seed: int) -> Image.Image:
    """Render a TV still with a logo, a title, a ticker and an optional sidebar."""
    rng = random.Random(seed)
    width, height = rng.choice([(960, 540), (1280, 720), (800, 600)])
    panel_width = rng.choice([0, 0, width // 4])
    color, accent = rng.sample(COLORS, 2)
    still = Image.new("RGB", (width, height), color)
    still.paste(ImageOps.fit(photo, (width - panel_width, height)))
    draw = ImageDraw.Draw(still, "RGBA")
    line_height = round(height * rng.uniform(0.05, 0.085))
    small, large = ImageFont.load_default(0.6 * line_height), ImageFont.load_default(line_height)
    if panel_width:
        for y in range(line_height, height, line_height):
            draw.text((width - panel_width + 12, y), generate_headline(rng, 2), "white", small)
    margin, top = rng.choice([0, width // 20]), height - 4 * line_height
    draw.rectangle((margin, top, width // 3, top + line_height), accent)
    draw.text((margin + 10, top + 0.15 * line_height), "BREAKING NEWS", "white", small)
    banner_color = (255, 255, 255, rng.choice([200, 255]))
    draw.rectangle(
        (margin, top + line_height, width - margin, top + 2.6 * line_height), banner_color
    )
    draw.text(
        (margin + 10, top + 1.2 * line_height), generate_headline(rng).upper(), "black", large
    )
    draw.rectangle((0, height - 1.2 * line_height, width, height), color)
    draw.text((10, height - line_height), generate_headline(rng, 12), "white", small)
    draw.rectangle((20, 20, 20 + 4 * line_height, 20 + 1.4 * line_height), accent)
    draw.text((30, 22), f"TV {rng.randint(2, 24)}", "white", large)
    return still


def add_watermark(photo: Image.Image, seed: int) -> Image.Image:
    """Draw an agency's name in the center, in two corners, or tiled."""
    rng = random.Random(seed)
    marked = photo.resize((800, round(800 * photo.height / photo.width)))
    size, positions = rng.choice(
        [
            (90, [(0.5, 0.5)]),
            (44, [(0.2, 0.1), (0.8, 0.9)]),
            (34, [(x, y) for x in (0.17, 0.5, 0.83) for y in (0.12, 0.37, 0.62, 0.87)]),
        ]
    )
    name, white = generate_headline(rng, 2), (255, 255, 255, rng.randint(110, 200))
    draw, font = ImageDraw.Draw(marked, "RGBA"), ImageFont.load_default(size)
    for x, y in positions:
        position = x * marked.width, y * marked.height
        draw.text(position, name, white, font, anchor="mm", stroke_width=1, stroke_fill=white)
    return marked


def add_meme_text(photo: Image.Image, seed: int) -> Image.Image:
    """Draw large outlined text at the top and the bottom."""
    rng = random.Random(seed)
    meme = ImageOps.fit(photo, rng.choice([(640, 640), (720, 540)]))
    draw, font = ImageDraw.Draw(meme), ImageFont.load_default(rng.randint(44, 60))
    for y in 50, meme.height - 110, meme.height - 50:
        words, position = generate_headline(rng, 3).upper(), (meme.width / 2, y)
        draw.text(position, words, "white", font, anchor="mm", stroke_width=3, stroke_fill="black")
    return meme


def wrap_in_studio(photo: Image.Image, seed: int) -> Image.Image:
    """Render `photo` on a screen in a textured TV set, which fills over half of the image."""
    rng = random.Random(seed)
    still = Image.new("RGB", (960, 540), rng.choice(COLORS))
    draw = ImageDraw.Draw(still)
    for _ in range(150):
        x, y, side = rng.randrange(960), rng.randrange(540), rng.randint(15, 70)
        draw.rectangle((x, y, x + side, y + side), tuple(rng.choices(range(30, 200), k=3)))
    width = rng.randint(520, 640)
    still.paste(ImageOps.fit(photo, (width, 370)), (rng.randint(40, 920 - width), 40))
    draw.rectangle((0, 440, 960, 510), "white")
    draw.text((20, 452), generate_headline(rng).upper(), "black", ImageFont.load_default(40))
    return still


FRAMES = [add_tv_banner, wrap_in_studio, add_watermark, add_meme_text]
