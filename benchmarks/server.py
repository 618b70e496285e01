"""Times the running app through its API: each kind of input alone, and a short post under load."""

import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median

import httpx
import numpy as np
from PIL import Image

from benchmarks.app import App
from benchmarks.samples import Pair
from gramufen.limits import MAX_TEXT_CHARACTERS
from tests.screenshots import render_screenshot

TIMEOUT_SECONDS = 600
REPEAT_COUNT = 3
LONG_POST_COUNT = 6
PROBE_INTERVAL_SECONDS = 0.5


class InputFactory:
    """Builds posts of a given size. Every post is new, so that no cache is hit."""

    def __init__(self, texts: Iterator[Pair], images: Iterator[Pair], directory: Path) -> None:
        self._words = (word for text, _ in texts for word in text.split())
        self._images = (Image.open(path).convert("RGB") for _, path in images if path)
        self._paths = (directory / str(number) for number in count())

    def create_text(self, word_count: int) -> Pair:
        return " ".join(islice(self._words, word_count))[:MAX_TEXT_CHARACTERS], None

    def create_photo_post(self, megapixels: float) -> Pair:
        """Enlarge a photo, and add sensor noise."""
        size = round(1155 * megapixels**0.5), round(866 * megapixels**0.5)
        pixels = np.asarray(next(self._images).resize(size))
        noise = np.random.default_rng(0).integers(-7, 8, (*pixels.shape[:2], 1), dtype=np.int16)
        path = next(self._paths).with_suffix(".jpg")
        Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(path, quality=90)
        return self.create_text(20)[0], str(path)

    def create_screenshot(self, word_count: int) -> Pair:
        path = next(self._paths).with_suffix(".png")
        render_screenshot(0, self.create_text(word_count)[0], next(self._images)).save(path)
        return "", str(path)


@dataclass(frozen=True)
class ServerBenchmark:
    app: App
    inputs: InputFactory

    def time_requests(self) -> Iterator[list[str]]:
        """Yield table rows of a description, and the median and the maximum of its seconds."""
        factories: dict[str, Callable[[], Pair]] = {
            "A text of 20 words": partial(self.inputs.create_text, 20),
            "200 words": partial(self.inputs.create_text, 200),
            "2,000 words": partial(self.inputs.create_text, 2000),
            "20 words and a JPEG of 1.2 megapixels": partial(self.inputs.create_photo_post, 1.2),
            "The same with 12 megapixels": partial(self.inputs.create_photo_post, 12),
            "A screenshot of 20 words and a photo": partial(self.inputs.create_screenshot, 20),
        }
        for _ in range(2):  # Loads the OCR networks, and outlasts the server's warm-up.
            self._time_request(self.inputs.create_screenshot(20))
        for name, create_post in factories.items():
            yield _format_row(
                name, [self._time_request(create_post()) for _ in range(REPEAT_COUNT)]
            )
        yield from self._time_under_load()

    def read_peak_memory(self) -> str:
        """Return the server's peak resident set, which Linux reports."""
        status = Path(f"/proc/{self.app.pid}/status").read_text()
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
        return f"{int(kibibytes) * 1024 / 1e9:.1f} GB"

    def _time_under_load(self) -> Iterator[list[str]]:
        long_posts = [self.inputs.create_text(6000) for _ in range(LONG_POST_COUNT)]
        short_durations = []
        with ThreadPoolExecutor(LONG_POST_COUNT) as executor:
            futures = [executor.submit(self._time_request, post) for post in long_posts]
            while not all(future.done() for future in futures):
                time.sleep(PROBE_INTERVAL_SECONDS)
                short_durations.append(self._time_request(self.inputs.create_text(20)))
        name = f"{LONG_POST_COUNT} posts of {MAX_TEXT_CHARACTERS:,} characters at once"
        yield _format_row(name, [future.result() for future in futures])
        yield _format_row("A text of 20 words meanwhile", short_durations)

    def _time_request(self, post: Pair) -> float:
        text, image_path = post
        with httpx.Client(base_url=self.app.url, timeout=TIMEOUT_SECONDS) as http:
            start, image = time.perf_counter(), None
            if image_path:
                files = {"files": Path(image_path).read_bytes()}
                image = {"path": http.post("/gradio_api/upload", files=files).json()[0]}
            event = http.post("/gradio_api/call/predict", json={"data": [text, image]}).json()
            response = http.get(f"/gradio_api/call/predict/{event['event_id']}").text
            seconds = time.perf_counter() - start
        if "event: complete" not in response:
            raise RuntimeError(f"The request failed: {json.dumps(response[-300:])}")
        return seconds


def _format_row(name: str, durations: list[float]) -> list[str]:
    return [name, f"{median(durations):.2f}", f"{max(durations):.2f}"]
