"""The page's examples: synthetic texts, with scikit-image's photos (public domain or CC0).

Their results are computed like any other post's.
"""

import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

# The page shows these names, which tell the user how the two files were produced.
SCREENSHOT_NAME, AI_TAGGED_NAME = "made-up-screenshot.png", "real-photo-tagged-as-ai.jpg"
SCREENSHOT_LINES = [
    "NASA confirms that the Earth will",
    "go through 15 days of total",
    "darkness in November.",
]
AI_SOURCE_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/'
    'trainedAlgorithmicMedia"/></rdf:RDF></x:xmpmeta>'
)


@dataclass(frozen=True)
class Example:
    title: str
    text: str
    image_name: str | None = None


EXAMPLES = [
    Example(
        "A hoax",
        "They lied to us! The Apollo Moon landings were a hoax. The media won't tell you this!",
        "moon.png",
    ),
    Example(
        "Its debunk",
        "No, the Apollo Moon landings were not a hoax. Astronauts really went there.",
        "moon.png",
    ),
    Example(
        "A true post on the subject",
        "Buzz Aldrin took Communion on the Moon during the Apollo 11 mission in 1969.",
        "moon.png",
    ),
    Example("A screenshot", "", SCREENSHOT_NAME),
    Example(
        "An AI-tagged image", "This cat walked 300 miles home after the storm.", AI_TAGGED_NAME
    ),
    Example(
        "Fake by its style",
        "SHOCKING!!! The government is hiding this alien fleet from you. "
        "Wake up and share before they delete it!",
        "hubble_deep_field.jpg",
    ),
    Example(
        "Chinese",
        "紧急通知！专家证实，这种咖啡有毒，已有多人死亡，请马上转发给家人！",
        "coffee.png",
    ),
]


def write_example_images(directory: Path) -> dict[str, Path]:
    """Write the examples' images into `directory`, and return their paths by name."""
    package = find_spec("skimage")
    assert package and package.origin
    sample_directory = Path(package.origin).parent / "data"
    directory.mkdir(exist_ok=True)
    paths = {e.image_name: directory / e.image_name for e in EXAMPLES if e.image_name}
    for name in paths.keys() - {SCREENSHOT_NAME, AI_TAGGED_NAME}:
        shutil.copyfile(sample_directory / name, paths[name])
    with Image.open(sample_directory / "hubble_deep_field.jpg") as sky:
        _draw_screenshot(sky).save(paths[SCREENSHOT_NAME], compress_level=1)
    with Image.open(sample_directory / "chelsea.png") as cat:
        cat.save(paths[AI_TAGGED_NAME], quality=92, xmp=AI_SOURCE_XMP.encode())
    return paths


def _draw_screenshot(photo: Image.Image) -> Image.Image:
    """Draw a post on a phone, with an app's clock, account names and buttons."""
    screen = Image.new("RGB", (750, 1000), "white")
    draw = ImageDraw.Draw(screen)
    small_font, large_font = ImageFont.load_default(26), ImageFont.load_default(40)
    draw.text((40, 20), "9:41", "black", small_font)
    draw.ellipse((40, 96, 116, 172), "#7b6fd0")
    draw.text((136, 100), "Example Account", "black", small_font)
    draw.text((136, 138), "@example", "#5b6670", small_font)
    draw.multiline_text((40, 204), "\n".join(SCREENSHOT_LINES), "black", large_font, spacing=14)
    screen.paste(photo.resize((670, 500), box=(0, 0, 1000, 746)), (40, 390))
    for x, button in (40, "Reply"), (330, "Repost"), (640, "Share"):
        draw.text((x, 930), button, "#5b6670", small_font)
    return screen
