"""Rows in the paper's columns: quoted from it, measured here, and the baselines."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from gramufen.metrics import compute_classification_metrics
from train.data.corpus import Corpus
from train.report.evaluation import Metrics
from train.report.tables import PAPER_COLUMNS, format_table, get_paper_columns

Row = list[Any]
# By the paper's table and model: accuracy, then precision, recall and F1 for fake and for real.
QUOTED = {
    6: {
        "BERT": "0.69 0.67 0.68 0.68 0.60 0.59 0.59",
        "LSTM and graph": "0.70 0.70 0.69 0.69 0.69 0.70 0.70",
    },
    8: {"ResNet-152": "0.74 0.74 0.91 0.82 0.73 0.44 0.55"},
    10: {
        "EANN": "0.69 0.75 0.58 0.65 0.62 0.76 0.69",
        "MVAE": "0.67 0.70 0.69 0.69 0.63 0.64 0.63",
        "SpotFake": "0.77 0.72 0.92 0.81 0.85 0.56 0.68",
        "CARMN": "0.73 0.70 0.88 0.78 0.78 0.54 0.64",
        "AMFB": "0.75 0.76 0.79 0.78 0.73 0.70 0.71",
        "FNR-S": "0.79 0.78 0.85 0.82 0.79 0.71 0.75",
        "GraMuFeN": "0.89 0.92 0.85 0.89 0.86 0.93 0.89",
    },
    13: {
        "BERT": "0.81 0.81 0.81 0.81 0.69 0.82 0.81",
        "LSTM and graph": "0.73 0.73 0.76 0.75 0.74 0.70 0.72",
    },
    15: {"ResNet-152": "0.71 0.72 0.72 0.72 0.70 0.70 0.70"},
    17: {
        "EANN": "0.81 0.89 0.66 0.76 0.77 0.93 0.85",
        "MVAE": "0.79 0.89 0.65 0.75 0.74 0.93 0.82",
        "SpotFake": "0.86 0.87 0.92 0.90 0.81 0.70 0.75",
        "CARMN": "0.84 0.86 0.93 0.89 0.81 0.66 0.73",
        "AMFB": "0.83 0.86 0.90 0.88 0.75 0.68 0.71",
        "FNR-S": "0.87 0.87 0.89 0.88 0.88 0.87 0.88",
        "GraMuFeN": "0.87 0.86 0.89 0.87 0.88 0.84 0.86",
    },
}


def format_paper_table(rows: Iterable[Row]) -> str:
    return format_table(["Model", "Posts", "Seeds", *PAPER_COLUMNS], rows)


def build_quoted_rows(modality: str, number: int) -> list[Row]:
    return [
        [f"{modality}: {model}, quoted from Table {number}", None, None, *figures.split(), None]
        for model, figures in QUOTED[number].items()
    ]


def build_measured_row(title: str, seeds: Sequence[Metrics]) -> Row:
    by_seed = [get_paper_columns(metrics) for metrics in seeds]
    by_column = [list(column) for column in zip(*by_seed, strict=True)]
    return [title, seeds[0]["posts"], len(seeds), *by_column]


def build_baseline_rows(corpus: Corpus) -> list[Row]:
    return [
        build_measured_row(f"Text: {name}", [metrics])
        for name, metrics in evaluate_baselines(corpus).items()
    ]


def evaluate_baselines(corpus: Corpus) -> dict[str, Metrics]:
    """On the cleaned words and word pairs, with scikit-learn's default regularisation."""
    train, test = corpus.select_split("train"), corpus.select_split("test")
    tfidf = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)
    x_train = tfidf.fit_transform(" ".join(post.tokens.words) for post in train)
    x_test = tfidf.transform(" ".join(post.tokens.words) for post in test)
    y_train = [post.fake for post in train]
    y_test = [post.fake for post in test]
    results = {
        "majority": compute_classification_metrics(y_test, np.full(len(test), np.mean(y_train)))
    }
    for name, model in ("logistic regression", LogisticRegression), ("SVM", LinearSVC):
        fitted = model(class_weight="balanced", random_state=0).fit(x_train, y_train)
        results[f"TF-IDF, {name}"] = compute_classification_metrics(
            y_test, expit(fitted.decision_function(x_test))
        )
    return results
