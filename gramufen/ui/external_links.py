"""Links to other sites. The user follows them; the server contacts none."""

from collections.abc import Sequence
from urllib.parse import quote

# An upload has no public URL, so these open pages where the user can paste the image.
IMAGE_SEARCH_URLS = {
    "Google Lens": "https://images.google.com/",
    "TinEye": "https://tineye.com/",
    "Bing": "https://www.bing.com/visualsearch",
    "Yandex": "https://yandex.com/images/",
}
MAX_QUERY_WORD_COUNT = 20


def shorten_url(url: str) -> str:
    """Keep the host and the last path segment, which usually names a fact check's claim."""
    location = url.partition("://")[2].removeprefix("www.")
    host, *segments = location.rstrip("/").split("/")
    return f"{host}/…/{segments[-1]}" if len(segments) > 2 else location


def build_explorer_url(words: Sequence[str]) -> str:
    """Build a query for Google's Fact Check Explorer."""
    query = quote(" ".join(words[:MAX_QUERY_WORD_COUNT]), safe="", errors="replace")
    return f"https://toolbox.google.com/factcheck/explorer/search/{query};hl=en"
