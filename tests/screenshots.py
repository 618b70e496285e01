"""Synthetic screenshots, memes and TV stills, in fonts that come with our dependencies."""

import random
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import regex
from PIL import Image, ImageDraw, ImageFont, ImageOps

FONT_DIRECTORY = Path(matplotlib.get_data_path()) / "fonts/ttf"
# Each pair is regular and bold.
SANS = FONT_DIRECTORY / "DejaVuSans.ttf", FONT_DIRECTORY / "DejaVuSans-Bold.ttf"
SERIF = FONT_DIRECTORY / "STIXGeneral.ttf", FONT_DIRECTORY / "STIXGeneralBol.ttf"
THEMES = {  # Colors of the page, a card, text and muted text.
    "light": ("#ffffff", "#e9ebee", "#0f1419", "#65717b"),
    "dark": ("#000000", "#202327", "#e7e9ea", "#8b9096"),
    "paper": ("#faf7f0", "#e5ddd5", "#222222", "#777777"),
    "dim": ("#15202b", "#273340", "#f7f9f9", "#8b98a5"),
}
NAMES = ["Example City Council", "Daily Sample", "Made Up Weather Watch", "Nowhere News 24"]
BUTTONS = [
    ["Like", "Comment", "Share"],
    ["Me gusta", "Comentar", "Compartir"],
    ["1,204 Reposts", "87 Quotes", "9.3K Likes"],
    ["312", "4.1K", "27K", "1.2M"],
]
REPLY = "Is there any source for this at all?"


@dataclass(frozen=True)
class Rendered:
    image: Image.Image
    app: str
    theme: str
    picture_box: tuple[int, int, int, int] | None


class Screen:
    """Drawn from the top down. Lengths are in points, as on a phone 390 points wide."""

    def __init__(self, rng, theme, fonts, width=390):
        self.rng, self.fonts, self.width = rng, fonts, width
        self.scale = rng.choice([1.5, 2, 2, 2.77, 3]) if width == 390 else rng.choice([1, 1.5])
        self.page_color, self.card_color, self.text_color, self.muted_color = THEMES[theme]
        self.image = Image.new("RGB", self.to_pixels(width, 1600), self.page_color)
        self.draw = ImageDraw.Draw(self.image)
        self.name = rng.choice(NAMES)
        self.handle = self.name.lower().replace(" ", "_")[:15]
        self.avatar_color = tuple(rng.choices(range(40, 220), k=3))
        self.size = rng.choice([14, 15, 16, 17, 19])
        self.buttons = rng.choice(BUTTONS)
        self.is_full_screen = rng.random() < 0.6  # Or cropped to the post.
        self.y = 12
        self.picture_box = None

    def to_pixels(self, *points):
        return tuple(round(point * self.scale) for point in points)

    def load_font(self, size, bold=False):
        return ImageFont.truetype(self.fonts[bold], round(size * self.scale))

    def draw_text(self, x, text, size=13, color=None, bold=False, y_offset=0):
        """Draw `text` on the current row, and return the x coordinate of its end."""
        font = self.load_font(size, bold)
        self.draw.text(self.to_pixels(x, self.y + y_offset), text, color or self.muted_color, font)
        return x + font.getlength(text) / self.scale

    def draw_paragraph(self, x, width, text, size=None, bold=False, centered=False, indent=0):
        size = size or self.size
        font = self.load_font(size, bold)
        for line in wrap_text(text, font, width * self.scale, indent * self.scale):
            free_width = width - font.getlength(line) / self.scale
            self.draw_text(
                x + indent + centered * free_width / 2, line, size, self.text_color, bold
            )
            self.y += size * 1.35
            indent = 0
        self.y += 10

    def draw_picture(self, x, width, picture, radius=0):
        if picture is None:
            return
        height = min(width * picture.height / picture.width, width * 1.25)
        left, top, *size = self.to_pixels(x, self.y, width, height)
        mask = Image.new("L", size)
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, *size), radius * self.scale, 255)
        self.image.paste(ImageOps.fit(picture.convert("RGB"), size), (left, top), mask)
        self.picture_box = left, top, left + size[0], top + size[1]
        self.y += height + 12

    def draw_avatar(self, x, side=40):
        self.draw.ellipse(self.to_pixels(x, self.y, x + side, self.y + side), self.avatar_color)

    def draw_divider(self):
        self.draw.line(
            self.to_pixels(0, self.y, self.width, self.y), self.card_color, round(self.scale)
        )
        self.y += 12

    def draw_top_bars(self, title):
        if self.is_full_screen:
            self.draw_text(24, "9:41", 15, self.text_color, bold=True)
            self.draw_text(290, "5G  87%", 13, self.text_color)
            self.draw.rectangle(self.to_pixels(355, self.y + 2, 376, self.y + 13), self.text_color)
            self.y += 38
            self.draw_text(60, title, 18, self.text_color, bold=True)
            self.y += 36
            self.draw_divider()

    def draw_buttons(self, x, width):
        for index, button in enumerate(self.buttons):
            left = x + index * width / len(self.buttons)
            self.draw.ellipse(
                self.to_pixels(left, self.y, left + 14, self.y + 14), None, self.muted_color, 2
            )
            self.draw_text(left + 19, button, 12)
        self.y += 28

    def draw_feed_item(self, x, width, text, picture):
        self.draw_avatar(x)
        end = self.draw_text(x + 50, self.name, 14, self.text_color, bold=True)
        self.draw_text(end + 6, f"@{self.handle[:7]} · 3h", 14)
        self.y += 22
        self.draw_paragraph(x + 50, width - 50, text)
        self.draw_picture(x + 50, width - 50, picture, radius=14)
        self.draw_buttons(x + 50, width - 50)

    def draw_header(self, second_line):
        self.draw_avatar(16)
        self.draw_text(66, self.name, 15, self.text_color, bold=True)
        self.draw_text(66, second_line, 13, y_offset=21)
        self.y += 54


def draw_microblog(screen, text, picture):
    screen.draw_top_bars("Post")
    screen.draw_text(310, "Follow", 13, screen.text_color, bold=True, y_offset=22)
    screen.draw_header(f"@{screen.handle}")
    screen.draw_paragraph(16, 358, text)
    screen.draw_picture(16, 358, picture, radius=14)
    screen.draw_text(16, "2:11 PM · Mar 4, 2024 · 48K Views")
    screen.y += 28
    screen.draw_divider()
    screen.draw_buttons(16, 358)


def draw_feed(screen, text, picture):
    screen.draw_top_bars("Home")
    screen.draw_feed_item(12, 366, text, picture)
    if screen.is_full_screen:
        screen.draw_divider()
        screen.name, screen.handle = "Sample Reader", "reader"
        screen.draw_feed_item(12, 366, REPLY, None)


def draw_wall(screen, text, picture):
    screen.draw_top_bars("Search")
    screen.draw_header("Yesterday at 18:05 · Public")
    screen.draw_paragraph(12, 366, text)
    screen.draw_picture(0, 390, picture)
    screen.draw_text(12, "2.4K")
    screen.draw_text(190, "318 comments · 1K shares")
    screen.y += 26
    screen.draw_divider()
    screen.draw_buttons(16, 358)
    screen.draw.rectangle(screen.to_pixels(0, screen.y, 390, screen.y + 9), screen.card_color)
    screen.y += 12


def draw_gallery(screen, text, picture):
    screen.draw_top_bars("Posts")
    screen.draw_avatar(12, 30)
    screen.draw_text(52, screen.handle, 14, screen.text_color, bold=True, y_offset=6)
    screen.y += 42
    screen.draw_picture(0, 390, picture)
    screen.draw_text(12, "12,408 likes", 14, screen.text_color, bold=True)
    screen.y += 24
    end = screen.draw_text(12, screen.handle, 14, screen.text_color, bold=True)
    screen.draw_paragraph(12, 366, text, 14, indent=end - 7)
    screen.draw_text(12, "View all 96 comments")
    screen.y += 22
    screen.draw_text(12, "2 days ago", 11)
    screen.y += 22


def draw_chat(screen, text, picture):
    screen.draw_top_bars("Family group")
    screen.draw.rectangle(screen.to_pixels(0, screen.y - 12, 390, 1600), screen.card_color)
    line_count = len(wrap_text(text, screen.load_font(screen.size), 280 * screen.scale))
    height = 62 + line_count * screen.size * 1.35
    if picture:
        height += min(280 * picture.height / picture.width, 350) + 12
    bubble = screen.to_pixels(14, screen.y, 314, screen.y + height)
    screen.draw.rounded_rectangle(bubble, 9 * screen.scale, screen.page_color)
    screen.draw_text(24, "Forwarded many times", 12, y_offset=8)
    screen.y += 30
    screen.draw_picture(24, 280, picture, radius=6)
    screen.draw_paragraph(24, 280, text)
    screen.draw_text(268, "14:32", 11)
    screen.y += 40


def draw_article(screen, text, picture):
    screen.draw_top_bars("news.example.org")
    screen.draw.rectangle(screen.to_pixels(0, screen.y - 12, 390, screen.y + 32), "#a91717")
    screen.draw_text(16, screen.name.upper(), 16, "white", bold=True)
    screen.y += 48
    screen.draw_paragraph(16, 358, text, screen.size + 6, bold=True)
    screen.draw_text(16, "Published 4 March 2024, 09:12")
    screen.y += 30
    screen.draw_picture(16, 358, picture)


def draw_card(screen, text, picture):
    screen.is_full_screen = False
    screen.y += 20 if picture else 90
    screen.draw_paragraph(24, 342, text, screen.size + 4, bold=picture is None, centered=True)
    screen.draw_picture(0, 390, picture)
    screen.y += -12 if picture else 90


def draw_desktop(screen, text, picture):
    screen.is_full_screen = False
    for index, item in enumerate(["Home", "Explore", "Notifications", "Messages", "Profile"]):
        screen.draw_text(90, item, 19, screen.text_color, y_offset=40 + 50 * index)
    for index, item in enumerate(["Trends for you", "Cup final", "12.5K posts", "Weather"]):
        screen.draw_text(960, item, 15, screen.text_color, bold=True, y_offset=40 + 40 * index)
    for x in 310, 930:
        screen.draw.line(screen.to_pixels(x, 0, x, 1600), screen.card_color)
    screen.y += 50
    screen.draw_feed_item(326, 588, text, picture)
    screen.y = max(screen.y, 720)


APPS = [
    draw_microblog,
    draw_feed,
    draw_wall,
    draw_gallery,
    draw_chat,
    draw_article,
    draw_card,
    draw_desktop,
]


def render_app(seed, text, picture=None, fonts=(SANS, SERIF)):
    """`seed` fixes the font and account; 32 consecutive seeds cover each app and theme."""
    rng = random.Random(seed)
    app = APPS[seed % len(APPS)]
    theme = list(THEMES)[seed // len(APPS) % len(THEMES)]
    screen = Screen(rng, theme, rng.choice(fonts), width=1280 if app is draw_desktop else 390)
    app(screen, text, picture)
    height = max(screen.y, 844) if screen.is_full_screen else screen.y
    image = screen.image.crop(screen.to_pixels(0, 0, screen.width, height))
    return Rendered(image, app.__name__.removeprefix("draw_"), theme, screen.picture_box)


def render_screenshot(seed, text, picture=None, fonts=(SANS, SERIF)):
    return render_app(seed, text, picture, fonts).image


def render_meme(text, picture, font=SANS[1]):
    """Outlined capitals over the top of the picture."""
    image = ImageOps.contain(picture.convert("RGB"), (720, 720))
    font = ImageFont.truetype(font, image.width // 18)
    text = "\n".join(wrap_text(text.upper(), font, image.width * 0.92))
    style = {"anchor": "ma", "align": "center", "stroke_width": 3, "stroke_fill": "black"}
    ImageDraw.Draw(image).text((image.width / 2, 12), text, "white", font, **style)
    return image


def render_tv_still(text, picture, fonts=SANS):
    image = ImageOps.fit(picture.convert("RGB"), (1280, 720))
    draw = ImageDraw.Draw(image)
    font = ImageFont.truetype(fonts[1], 36)
    draw.rectangle((60, 520, 420, 570), "#c00000")
    draw.text((72, 524), "BREAKING NEWS", "white", font)
    draw.rectangle((60, 570, 1220, 670), "white")
    draw.text((72, 578), "\n".join(wrap_text(text, font, 1130)[:2]), "black", font)
    return image


def wrap_text(text, font, width, indent=0):
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for token in regex.findall(r"\p{Han}\p{P}?|[^\s\p{Han}]+\s*", paragraph):
            available_width = width - (indent if len(lines) == 1 else 0)
            if lines[-1] and font.getlength(lines[-1] + token.rstrip()) > available_width:
                lines.append("")
            lines[-1] += token
    return [line.rstrip() for line in lines]
