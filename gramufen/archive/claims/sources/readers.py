"""One reader for each source of shipped fact checks. Each takes the paths of its pinned files."""

import csv
import html
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from python_calamine import CalamineWorkbook

from gramufen.archive.claims.claim import Claim, canonicalize_url
from gramufen.errors import InputError
from gramufen.inputs.ratings import format_data_set_label

# Rating slugs whose display name is not simply the slug in title case.
RATING_NAMES = {"barely-true": "Mostly False", "pants-fire": "Pants on Fire"}
PUBLISHERS_BY_HOST = {
    "africacheck.org": "Africa Check",
    "aosfatos.org": "Aos Fatos",
    "apublica.org": "Agência Pública",
    "checkyourfact.com": "Check Your Fact",
    "factcheck.afp.com": "AFP Fact Check",
    "factcheck.org": "FactCheck.org",
    "healthfeedback.org": "Health Feedback",
    "hoax-alert.leadstories.com": "Lead Stories",
    "leadstories.com": "Lead Stories",
    "mythdetector.ge": "Myth Detector",
    "pesacheck.org": "PesaCheck",
    "piaui.folha.uol.com.br": "Agência Lupa",
    "politifact.com": "PolitiFact",
    "thejournal.ie": "The Journal",
    "vishvasnews.com": "Vishvas News",
    "washingtonpost.com": "The Washington Post",
}
URL_DATE = re.compile(r"/(\d{4}/(?:\d\d|[a-z]{3})/\d\d)/")
SNOPES_FIELD = re.compile(r'^\s*"(\w+)": "(.*)",?\s*$', re.MULTILINE)
POLITIFACT_ANONYMOUS_SPEAKER = re.compile(
    r"^(Viral image|Bloggers|Tweets|Chain (email|message)|TikTok posts|YouTube videos"
    r"|Social Media)-",
    re.IGNORECASE,
)
FACTCK_BR_BRANDING = re.compile(r"#Verificamos\w*:| \| Aos Fatos| - Agência Pública")
# Under other prefixes, such as BENAR and KLARIFIKASI, the headline may state the correction.
MAFINDO_HEADLINE = re.compile(
    r"\s*[\[(](?P<rating>SALAH|HOAX|HOAKS|FALSE|[DM]ISINFORMASI|FITNAH)\b[^\])]*[\])][\s:]*"
    r"(?P<claim>.*)",
    re.IGNORECASE | re.DOTALL,
)
FIVE_PILS_PUBLISHERS = {"factly": "Factly", "pesacheck": "PesaCheck", "211org": "211 Check"}
# The type "true" is left out: it describes the image, whose caption may still be false.
FIVE_PILS_LABELS = {
    "out-of-context": "Out of context",
    "manipulated": "Manipulated",
    "fake": "Fake",
}
PESACHECK_URL_RATING = re.compile(
    r"pesacheck\.org/(false|partly-false|altered|missing-context|hoax|misleading|fake|satire|true)-"
)
# "False news:" or "Myth:" in front of the claim.
FATABYYANO_LABEL = re.compile(r"^(خبر كاذب|خبر زائف|خراف[ةه])\s*:\s*")
# Some of CoAID's rows are Mac Roman text that was decoded as Windows-1252.
COAID_MOJIBAKE = str.maketrans("ÒÓÔÕÑÐÉ", "“”‘’—–…")


def read_snopes(table_paths: list[Path], story_paths: list[Path]) -> Iterator[Claim]:
    """Merge two scrapes by link: the newer table's claim and rating, a story's date and title."""
    stories = {canonicalize_url(story["url"]): story for story in _read_snopes_stories(story_paths)}
    rows = _read_rows(_select_path(table_paths, "snopes.csv"), "\t")
    # One row has its rating in the claim column.
    checks = [
        (row["url"], row["Claim"], row["Trust"]) for row in rows if row["Claim"] != row["Trust"]
    ]
    table_urls = {canonicalize_url(url) for url, _, _ in checks}
    checks += [
        (story["url"], story["statement"], story["evaluation"])
        for url, story in stories.items()
        if url not in table_urls
    ]
    for url, text, rating_slug in checks:
        story = stories.get(canonicalize_url(url), {})
        date = _parse_date(story.get("date_posted", ""), "%d %B %Y")
        rating = _format_rating_slug(rating_slug)
        yield from _create_claim(text, rating, "Snopes", date, url, story.get("title"))


def read_politifact(paths: list[Path]) -> Iterator[Claim]:
    for row in _read_rows(_select_path(paths, "politifact.csv"), "\t"):
        text = POLITIFACT_ANONYMOUS_SPEAKER.sub("", row["Claim"]).strip().removeprefix("Says ")
        text = text.replace("-Says ", " says ", 1)
        rating, url = _format_rating_slug(row["Trust"]), row["url"]
        yield from _create_claim(text, rating, "PolitiFact", _parse_url_date(url), url)


def read_factck_br(paths: list[Path]) -> Iterator[Claim]:
    rows = _read_rows(paths[0], "\t")
    claim_counts = Counter(row["URL"] for row in rows)
    for row in rows:
        url = row["URL"]
        # The title of an article that checks several claims describes at most one of them.
        title = FACTCK_BR_BRANDING.sub("", row["title"]) if claim_counts[url] == 1 else None
        text, rating = html.unescape(row["claimReviewed"]), row["alternativeName"].capitalize()
        date = row["datePublished"][:10]
        yield from _create_claim(text, rating, _get_publisher(url), date, url, title)


def read_mafindo(paths: list[Path]) -> Iterator[Claim]:
    workbook = CalamineWorkbook.from_path(paths[0])
    for headline, link in workbook.get_sheet_by_index(0, load_merged_cells=False).to_python():
        if match := MAFINDO_HEADLINE.fullmatch(str(headline)):
            rating, url = match["rating"].capitalize(), str(link)
            yield from _create_claim(match["claim"], rating, "MAFINDO", _parse_url_date(url), url)


def read_euvsdisinfo(paths: list[Path]) -> Iterator[Claim]:
    """The cases have no rating, and many are opinions, so theirs has no polarity."""
    rating, publisher = "Listed as a case", "EUvsDisinfo (an EU government body)"
    for row in _read_rows(paths[0]):
        yield from _create_claim(row["title"], rating, publisher, row["date"], row["id"])


def read_5pils(paths: list[Path]) -> Iterator[Claim]:
    """PesaCheck's links start with its own rating. Other records get the data set's label."""
    for path in paths:
        for record in json.loads(path.read_bytes()):
            url, rating = record["URL"], None
            if match := PESACHECK_URL_RATING.search(url):
                rating = _format_rating_slug(match[1])
            elif label := FIVE_PILS_LABELS.get(record["type_of_image"]):
                rating = format_data_set_label(label, "5Pils")
            publisher, date = FIVE_PILS_PUBLISHERS[record["org"]], record["publication_date"][:10]
            yield from _create_claim(record["claim"], rating, publisher, date, url)


def read_fatabyyano(paths: list[Path]) -> Iterator[Claim]:
    for row in _read_rows(paths[0]):
        text = FATABYYANO_LABEL.sub("", row["claimReview_claimReviewed"])
        date, url = row["claimReview_datePublished"][:10], row["claimReview_url"]
        yield from _create_claim(text, row["rating_ratingValue"], "Fatabyyano", date, url)


def read_coaid(paths: list[Path]) -> Iterator[Claim]:
    """Rows that link to a social network, and not to a fact-checker, are skipped."""
    rating = format_data_set_label("Fake", "CoAID")
    for path in paths:
        for row in _read_rows(path):
            url, text = row["fact_check_url"].strip(), row["title"].translate(COAID_MOJIBAKE)
            if publisher := _get_publisher(url):
                yield from _create_claim(text, rating, publisher, _parse_url_date(url), url)


def _create_claim(
    text: str,
    rating: str | None,
    publisher: str | None,
    date: str | None,
    url: str,
    title: str | None = None,
) -> Iterator[Claim]:
    """Yield the claim, or nothing if `text` has no words."""
    with suppress(InputError):
        yield Claim(text, rating or None, publisher, date or None, url.strip(), title=title or None)


def _select_path(paths: list[Path], name: str) -> Path:
    return next(path for path in paths if path.name == name)


def _read_rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def _read_snopes_stories(paths: list[Path]) -> Iterator[dict[str, str]]:
    """The files are invalid JSON, with one field on each line."""
    for path in paths:
        story = {}
        for name, value in SNOPES_FIELD.findall(path.read_text(encoding="utf-8")):
            story[name] = html.unescape(value.replace('\\"', '"'))
            if name == "date_posted":  # A story's last field.
                yield story
                story = {}


def _format_rating_slug(slug: str) -> str:
    return RATING_NAMES.get(slug) or slug.replace("-", " ").title()


def _get_publisher(url: str) -> str | None:
    return PUBLISHERS_BY_HOST.get(urlsplit(url).netloc.removeprefix("www."))


def _parse_url_date(url: str) -> str | None:
    match = URL_DATE.search(url)
    return _parse_date(match[1], "%Y/%m/%d", "%Y/%b/%d") if match else None


def _parse_date(text: str, *formats: str) -> str | None:
    for date_format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, date_format).date().isoformat()
    return None
