"""The one scoring function of the command, the page and Ray: posts to results, in Arrow."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gramufen.batch.posts import TablePost, describe_unexpected_error, replace_surrogates
from gramufen.batch.results import (
    EVIDENCE_COLUMNS,
    FINDING_TYPE,
    LEAN_COLUMNS,
    PROBABILITY_COLUMNS,
    RESULT_SCHEMA,
    Priority,
    Result,
    create_failed_result,
)
from gramufen.batch.triage.features import extract_features
from gramufen.errors import CheckpointError, InputError

if TYPE_CHECKING:
    from gramufen.encoders.pool import EncoderPool
    from gramufen.evidence.finding import Finding
    from gramufen.verdict import Verdict

PredictMany = Callable[[Iterable[tuple[str, Any]]], Iterable["Verdict | InputError"]]


def score_batch(
    posts: pa.RecordBatch, predict_many: PredictMany, encoders: "EncoderPool"
) -> pa.RecordBatch:
    """Map a batch of `POST_SCHEMA` to one of `RESULT_SCHEMA`, row for row.

    A post that fails gets an `error` and affects no other. Identical posts are scored once.
    Only a `CheckpointError` propagates, since it would fail every row.
    """
    rows = list(map(TablePost.from_record, posts.to_pylist()))
    valid_posts = list(dict.fromkeys(post for post in rows if not post.error))
    results = {post: create_failed_result(post.error) for post in rows if post.error}
    results |= _score_with_bisection(valid_posts, predict_many, encoders)
    records = [
        _sanitize(results[post]) | {"row_number": number}
        for number, post in zip(posts["row_number"].to_pylist(), rows, strict=True)
    ]
    return pa.RecordBatch.from_pylist(records, RESULT_SCHEMA)


def _score_with_bisection(
    posts: Sequence[TablePost], predict_many: PredictMany, encoders: "EncoderPool"
) -> dict[TablePost, Result]:
    """After an unexpected error, each half is retried, which isolates the post that caused it."""
    try:
        return _score_posts(posts, predict_many, encoders) if posts else {}
    except CheckpointError:
        raise
    except Exception as error:
        if len(posts) == 1:
            return {posts[0]: create_failed_result(describe_unexpected_error(error))}
    middle = len(posts) // 2
    first_results = _score_with_bisection(posts[:middle], predict_many, encoders)
    return first_results | _score_with_bisection(posts[middle:], predict_many, encoders)


def _score_posts(
    posts: Sequence[TablePost], predict_many: PredictMany, encoders: "EncoderPool"
) -> dict[TablePost, Result]:
    results, verdicts = {}, {}
    for post, outcome in zip(posts, predict_many([post.to_input() for post in posts]), strict=True):
        if isinstance(outcome, InputError):
            results[post] = create_failed_result(" ".join([*post.notes, str(outcome)]))
        else:
            verdicts[post] = outcome
    inputs = [(post.text, post.images) for post in verdicts]
    features = extract_features(inputs, list(verdicts.values()), encoders).to_pylist()
    for (post, verdict), post_features in zip(verdicts.items(), features, strict=True):
        results[post] = _create_result(post, verdict) | post_features
    return results


def _create_result(post: TablePost, verdict: "Verdict") -> Result:
    findings = [finding for finding in verdict.findings if finding.summary]
    lines: dict[str, list[str]] = {kind: [] for kind in EVIDENCE_COLUMNS}
    notes = [*post.notes, *verdict.notes]
    for finding in findings:
        if finding.kind != "image_text":
            lines.get(finding.kind, notes).append(_format_finding(finding, post))
    probabilities = {name: getattr(verdict, name) for name in PROBABILITY_COLUMNS}
    return {
        "assessment": verdict.assessment,
        "checked_claim": getattr(verdict.decisive_finding, "checked_claim", None),
        "is_search_complete": verdict.is_search_complete,
        "label_predicted": verdict.label,
        **{name: round(p, 4) for name, p in probabilities.items() if p is not None},
        **{name: getattr(verdict, name) for name in LEAN_COLUMNS},
        "priority": _get_priority(verdict).value,
        "unsure_because": verdict.unsure_because,
        **{kind: "\n".join(lines[kind]) or None for kind in EVIDENCE_COLUMNS},
        "image_text": verdict.image_text,
        "notes": " ".join(notes) or None,
        "findings": [
            {field.name: getattr(finding, field.name) for field in FINDING_TYPE}
            for finding in findings
        ],
    }


def _get_priority(verdict: "Verdict") -> Priority:
    if verdict.decisive_finding and verdict.decisive_finding.objection:
        return Priority.OBJECTION
    if verdict.label == "fake":
        return Priority.FAKE
    if verdict.assessment != "no evidence" or not verdict.is_search_complete:
        return Priority.OTHER_EVIDENCE_OR_ERROR
    return Priority.UNSURE if verdict.label == "unsure" else Priority.REAL


def _format_finding(finding: "Finding", post: TablePost) -> str:
    """One line, which names the finding's image if the row has several, or its time in a video."""
    line = f"{finding.summary} {finding.link}" if finding.link else finding.summary
    if finding.media_index is None:
        return line
    name = post.image_names[finding.media_index]
    if finding.timestamp is not None:
        minutes, seconds = divmod(int(finding.timestamp), 60)
        return f"{name} at {minutes}:{seconds:02}: {line}"
    return f"{name}: {line}" if len(post.images) > 1 else line


def _sanitize(value: Any) -> Any:
    """A file's metadata, which findings quote, may hold lone surrogates."""
    if isinstance(value, dict):
        return {key: _sanitize(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_sanitize, value))
    return replace_surrogates(value) if isinstance(value, str) else value
