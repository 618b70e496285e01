"""The default's checks on development data, on which its settings and thresholds were chosen."""

import csv
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import mean

from scipy.special import logit

from gramufen.classifier.calibration import pool_log_odds, to_probability
from gramufen.detector import Detector
from gramufen.metrics import compute_auc
from gramufen.preprocessing.tokens import tokenize_text
from train.data.example import MODEL_WRITTEN_CORPORA, Example
from train.data.overlap import Overlap
from train.data.synthetic import EDIT_TEMPLATES
from train.report.evaluation import ScoredExample, load_reference_detector, predict_examples
from train.report.results.runs import ROOT, Runs
from train.report.results.shipped import read_shipped_metrics
from train.report.tables import format_table

Row = tuple[str, str | float | None]
HOAX_POSTS_PATH = ROOT / "benchmarks/hoaxes/development.tsv"
LEFT_OUT_CORPORA = [
    "twitter15-16",
    "spanish-news",
    "constraint",
    "covid-rumours",
    "factckbr",
    "liar2",
    "constraint-hindi",
    "snopes",
]
NEWS_POST_COUNT = 100
ALBUM_COUNT = 2000
ALBUM_SIZES = (1, 3, 10)


def build_development_table(runs: Runs) -> str:
    detector = load_reference_detector("default", runs.device)
    ced = [replace(post, image=None) for post in runs.read_corpus("weibo-ced").posts]
    captions = [post for post in runs.read_corpus("verite-half").posts if not post.fake]
    rows = [
        *_summarize_validation(),
        *check_hoax_posts(detector, read_hoax_posts(runs)),
        ("`weibo-ced`, text alone: AUC", _compute_auc(predict_examples(detector, ced))),
        (
            "`verite-half` true captions with their images labelled `fake`",
            _format_share(predict_examples(detector, captions), "fake"),
        ),
        *check_news_posts(detector, runs.read_corpus("pheme-news").posts),
    ]
    return format_table(["Check", "`default`"], rows)


def read_hoax_posts(runs: Runs) -> list[Example]:
    """`rating` is each post's kind. Near-duplicates of model-written training posts are dropped."""
    corpora = map(runs.read_corpus, MODEL_WRITTEN_CORPORA)
    training_posts = Overlap([post for corpus in corpora for post in corpus.posts])
    with HOAX_POSTS_PATH.open(encoding="utf-8", newline="") as file:
        posts = [
            Example(
                id=str(index),
                text=row["text"],
                label="fake" if row["kind"] == "hoax" else "real",
                split="validation",
                rating=row["kind"],
                language=row["language"],
                tokens=tokenize_text(row["text"]),
            )
            for index, row in enumerate(
                csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            )
        ]
    return [post for post in posts if post not in training_posts]


def check_hoax_posts(detector: Detector, posts: Sequence[Example]) -> list[Row]:
    scored = predict_examples(detector, posts)
    hoaxes, truths, debunks = (
        [example for example in scored if example.post.rating == kind]
        for kind in ("hoax", "true", "debunk")
    )
    edits: dict[str, Callable[[Example], str]] = {
        "a greeting": lambda post: _get_template("greeting", post).format(post.text),
        "a question": lambda post: _get_template("question", post).format(post.text),
        "zero-width spaces between letters": lambda post: "\u200b".join(post.text),
    }
    return [
        ("True statements on hoaxes' subjects labelled `fake`", _format_share(truths, "fake")),
        ("Debunks of those hoaxes labelled `fake`", _format_share(debunks, "fake")),
        ("The hoaxes labelled `fake`", _format_share(hoaxes, "fake")),
        ("The hoaxes labelled `real`", _format_share(hoaxes, "real")),
        ("Hoaxes against true statements: AUC", _compute_auc(hoaxes + truths)),
        *(
            (f"Mean shift in a hoax's `p_fake` from {name}", _measure_shift(detector, hoaxes, edit))
            for name, edit in edits.items()
        ),
    ]


def check_news_posts(detector: Detector, posts: Sequence[Example]) -> list[Row]:
    """A sample of real posts: as posted, with the next post's text, and as albums without text."""
    generator = random.Random(0)
    posts = generator.sample(posts, NEWS_POST_COUNT)
    swapped = [replace(post, text=posts[index - 1].text) for index, post in enumerate(posts)]
    matched, mismatched = predict_examples(detector, posts), predict_examples(detector, swapped)
    agreements = [
        (is_matched, example.prediction.agreement)
        for is_matched, examples in ((True, matched), (False, mismatched))
        for example in examples
        if example.prediction.agreement is not None
    ]
    log_odds = [logit(p.p_fake_image) for _, p in matched if p.has_image_lean]
    rows: list[Row] = [
        ("`pheme-news` labelled `fake`", _format_share(matched, "fake")),
        (
            "Its agreement AUC, against another post's text",
            compute_auc(*zip(*agreements, strict=True)),
        ),
    ]
    for size in ALBUM_SIZES:
        albums = (generator.sample(log_odds, size) for _ in range(ALBUM_COUNT))
        scores = [to_probability(pool_log_odds(album)) for album in albums]
        share = mean(score >= detector.calibration.thresholds.fake_from for score in scores)
        rows.append((f"Random sets of {size} of its images labelled `fake`", f"{share:.1%}"))
    return rows


def _summarize_validation() -> list[Row]:
    """From the out-of-fold scores that training recorded."""
    sets = read_shipped_metrics("default", "validation")
    left_out = [sets[name] for name in LEFT_OUT_CORPORA]

    def format_shares(outcome: str, *names: str) -> str:
        shares = [sets[name]["answered"][outcome] for name in names]
        spread = f" ({min(shares):.1%} to {max(shares):.1%})" if len(shares) > 1 else ""
        return f"{mean(shares):.1%}{spread}"

    return [
        ("Left-out corpora: mean AUC", mean(metrics["auc"] for metrics in left_out)),
        ("The same for a linear probe", mean(metrics["linear_probe"] for metrics in left_out)),
        ("Their false posts labelled `real`", format_shares("fake_called_real", *LEFT_OUT_CORPORA)),
        ("Their false posts labelled `fake`", format_shares("fake_called_fake", *LEFT_OUT_CORPORA)),
        ("Their true posts labelled `fake`", format_shares("real_called_fake", *LEFT_OUT_CORPORA)),
        ("Left-out debunks labelled `fake`", format_shares("real_called_fake", "debunks")),
        ("Held-out everyday tweets labelled `fake`", format_shares("real_called_fake", "everyday")),
        ("Held-out crisis tweets labelled `fake`", format_shares("real_called_fake", "crisis")),
    ]


def _get_template(kind: str, post: Example) -> str:
    templates = EDIT_TEMPLATES["development"][kind]
    return templates.get(post.language, templates["en"])


def _measure_shift(
    detector: Detector, originals: Sequence[ScoredExample], edit: Callable[[Example], str]
) -> float:
    edited = predict_examples(detector, [replace(post, text=edit(post)) for post, _ in originals])
    pairs = zip(originals, edited, strict=True)
    return mean(abs(after.prediction.p_fake - before.prediction.p_fake) for before, after in pairs)


def _compute_auc(examples: Sequence[ScoredExample]) -> float | None:
    return compute_auc([post.fake for post, _ in examples], [p.p_fake for _, p in examples])


def _format_share(examples: Sequence[ScoredExample], label: str) -> str:
    return f"{mean(p.label == label for _, p in examples):.1%} of {len(examples)}"
