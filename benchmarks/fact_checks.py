"""Recall and false alarms of the fact checks. It rewrites the tables of docs/fact-checks.md.

python -m benchmarks.fact_checks --data DIR [--split test] [--only NAME ...]

Choose thresholds on the development split. Score the test split once they are fixed.
"""

import argparse
import csv
import io
import random
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median, quantiles
from zipfile import ZipFile

import torch

from benchmarks.markdown import format_table, write_table
from gramufen.archive.claims.claim import Claim, canonicalize_url
from gramufen.archive.claims.sources import read_shipped_claims
from gramufen.archive.claims.store import add_claims
from gramufen.archive.database import SHIPPED_ARCHIVE, Archive
from gramufen.encoders.pool import EncoderPool
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.fact_checks.finder import FactCheckFinder
from gramufen.preprocessing.post import preprocess_post
from gramufen.process import configure_process
from gramufen.runtime.optimized import create_optimized_runner
from train.data.source import Source
from train.stance.examples import split_true_claims

DIRECTORY = Path(__file__).parent
DOC = DIRECTORY.parent / "docs/fact-checks.md"
SIGNATURE = re.compile(r"\s*—[^—]*\(@\w+\)\s*\w+ \d+, \d{4}\s*$")  # A pasted tweet has none.
ORDINARY_CORPORA = "everyday crisis weibo-text constraint spanish-news".split()
ORDINARY_POST_COUNT, LIAR2_CLAIM_COUNT = 200, 300  # For each split.
KINDS = {"hoax": "Hoaxes", "true": "True posts", "debunk": "Debunks", "mention": "Mentions"}

Checks = list[FactCheck]


@dataclass
class Benchmark:
    data: Path
    split: str
    encoders: EncoderPool
    temporary_directory: Path

    def measure_hoaxes(self) -> None:
        found = self._write_assessments("hoaxes", Archive(SHIPPED_ARCHIVE))
        rows = []
        for language in dict.fromkeys(post["language"] for post in self.posts):
            pairs = [pair for pair in found if pair[0]["language"] == language]
            recalled = [self._is_recalled(*pair) for pair in pairs if pair[0]["kind"] == "hoax"]
            accused = [is_false(checks) for p, checks in pairs if p["kind"] in ("true", "debunk")]
            if len(recalled) >= 10:
                rows.append([language, format_share(recalled), format_share(accused)])
        header = ["Language", "Hoaxes recalled", "True posts and debunks accused"]
        if self.split == "test":
            write_table(DOC, "languages", header, rows)

    def measure_wording(self) -> None:
        """The same posts, once `archive update` has brought the publishers' wording."""
        archive = self._copy_shipped_archive("wording")
        add_claims(archive, read_shipped_claims(self.data), self.encoders, origin="sources")
        self._write_assessments("wording", archive)

    def measure_true_claims(self) -> None:
        training_claims, test_claims = split_true_claims(read_shipped_claims(self.data))
        claims = test_claims if self.split == "test" else training_claims
        archive = self._copy_shipped_archive("without-true-claims")
        with archive.connect(write=True) as db:
            db.executemany("DELETE FROM claims WHERE url = ?", [[claim.url] for claim in claims])
        texts = {
            "Snopes": [claim.text for claim in claims],
            "LIAR2": self._sample_real_posts("liar2", LIAR2_CLAIM_COUNT),
        }
        self._write_false_alarms("true-claims", "Claims rated true", texts, archive)

    def measure_ordinary(self) -> None:
        texts = {
            name: self._sample_real_posts(name, ORDINARY_POST_COUNT) for name in ORDINARY_CORPORA
        }
        self._write_false_alarms("ordinary", "Real posts", texts, Archive(SHIPPED_ARCHIVE))

    def measure_checkthat(self) -> None:
        archive = Archive.create(self.temporary_directory / "checkthat.sqlite")
        rows = self._read_checkthat("", "verified_claims.docs.tsv")[1:]
        add_claims(
            archive, [Claim(text, id=id, title=title) for id, text, title in rows], self.encoders
        )
        split = "test" if self.split == "test" else "dev"
        expected_ids: dict[str, set[str]] = {}
        for tweet_id, _, claim_id, _ in self._read_checkthat(split, "tweet-vclaim-pairs.qrels"):
            expected_ids.setdefault(tweet_id, set()).add(claim_id)
        tweets = dict(row for row in self._read_checkthat(split, "tweets.queries.tsv"))
        found = self._find_checks(archive, [SIGNATURE.sub("", tweets[id]) for id in expected_ids])
        stances = [
            {check.stance for check in checks if check.id in ids}
            for ids, checks in zip(expected_ids.values(), found, strict=True)
        ]
        row = [format_share(map(bool, stances)), format_share("asserts" in s for s in stances)]
        self._report("checkthat", ["Right check shown", "Marked `asserts`"], [row])

    def measure_latency(self) -> None:
        """One text at a time, through the whole detector."""
        from gramufen import Detector

        detector = Detector.load(archive=SHIPPED_ARCHIVE, device="cpu")
        texts = {
            "On a hoax's subject": [post["text"] for post in self.posts[::10]],
            "Everyday tweets": self._sample_real_posts("everyday", 80),
        }
        detector.predict("Garlic cures COVID-19, and this post loads each network.")
        rows = []
        for name, posts in texts.items():
            durations = []
            for text in posts:
                start = time.perf_counter()
                detector.predict(text)
                durations.append(1000 * (time.perf_counter() - start))
            summary = median(durations), quantiles(durations, n=20)[-1], max(durations)
            rows.append([name, len(posts), *(f"{value:.0f} ms" for value in summary)])
        write_table(
            DOC, "latency", ["Texts", "Count", "Median", "95th percentile", "Longest"], rows
        )

    @cached_property
    def posts(self) -> list[dict[str, str]]:
        return read_tsv(DIRECTORY / f"hoaxes/{self.split}.tsv")

    @cached_property
    def expected_links(self) -> set[tuple[str, str | None]]:
        rows = read_tsv(DIRECTORY / f"hoaxes/{self.split}-links.tsv")
        return {(row["hoax"], canonicalize_url(row["url"])) for row in rows}

    def _write_assessments(
        self, name: str, archive: Archive
    ) -> list[tuple[dict[str, str], Checks]]:
        texts = [post["text"] for post in self.posts]
        found = list(zip(self.posts, self._find_checks(archive, texts), strict=True))
        rows = []
        for kind, title in KINDS.items():
            pairs = [pair for pair in found if pair[0]["kind"] == kind]
            assessments: list[str] = [
                checks[0].assessment if checks else "no evidence" for _, checks in pairs
            ]
            rows.append(
                [
                    title,
                    format_share(assessment == "false claim" for assessment in assessments),
                    format_share(self._is_recalled(*pair) for pair in pairs)
                    if kind == "hoax"
                    else "",
                    *map(assessments.count, ("debunk", "related evidence", "no evidence")),
                ]
            )
        header = ["Posts", "`false claim`", "With a right link", "`debunk`", "Related", "Nothing"]
        self._report(name, header, rows)
        return found

    def _write_false_alarms(
        self, name: str, title: str, texts: dict[str, list[str]], archive: Archive
    ) -> None:
        rows = []
        for source, posts in texts.items():
            found = self._find_checks(archive, posts)
            rows.append(
                [source, format_share(map(is_false, found)), format_share(map(bool, found))]
            )
        self._report(name, [title, "`false claim`", "Shown any check"], rows)

    def _report(self, name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """The doc holds the test tables, and of the development ones only the first."""
        if self.split == "test" or name == "hoaxes":
            write_table(DOC, f"{name}-{self.split}", header, rows)
        else:
            print(format_table(header, rows), end="\n\n")

    def _is_recalled(self, post: dict[str, str], checks: Checks) -> bool:
        links = {canonicalize_url(c.url) for c in checks if c.assessment == "false claim"}
        return any((post["hoax"], link) in self.expected_links for link in links)

    def _find_checks(self, archive: Archive, texts: Sequence[str]) -> list[Checks]:
        finder = FactCheckFinder([archive], self.encoders)
        found = finder.find([preprocess_post(text, None) for text in texts])
        if failures := [f.summary for findings in found for f in findings if f.is_search_gap]:
            raise SystemExit(failures[0])
        return [[f for f in findings if isinstance(f, FactCheck)] for findings in found]

    def _sample_real_posts(self, corpus: str, count: int) -> list[str]:
        """The splits' samples are disjoint."""
        records = Source(self.data).read_records(corpus, with_images=False)
        texts = sorted(
            {post.text for post in records if post.label == "real" and post.text.strip()}
        )
        random.Random(0).shuffle(texts)
        return texts[-count:] if self.split == "test" else texts[:count]

    def _copy_shipped_archive(self, name: str) -> Archive:
        return Archive(Path(shutil.copy(SHIPPED_ARCHIVE, self.temporary_directory / name)))

    def _read_checkthat(self, split: str, name: str) -> list[list[str]]:
        directory = Source(self.data).get_directory(str(DIRECTORY / "checkthat.toml"))
        if split == "test":
            content = ZipFile(directory / "test-input/test-input.zip").read(name)
        else:
            content = ZipFile(directory / "data/v3.zip").read(Path("v3.0", split, name).as_posix())
        return list(csv.reader(io.StringIO(content.decode(), newline=""), delimiter="\t"))


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def is_false(checks: Checks) -> bool:
    return any(check.assessment == "false claim" for check in checks)


def format_share(outcomes: Iterable[bool]) -> str:
    values = list(outcomes)
    return f"{sum(values)} of {len(values)} ({sum(values) / len(values):.1%})"


def main() -> None:
    names = ["hoaxes", "true_claims", "checkthat", "ordinary", "wording", "latency"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the corpora")
    parser.add_argument("--split", choices=["development", "test"], default="development")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    configure_process()
    encoders = EncoderPool(create_optimized_runner(torch.device("cpu")))
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(args.data, args.split, encoders, Path(directory))
        for name in args.only:
            getattr(benchmark, f"measure_{name}")()


if __name__ == "__main__":
    main()
