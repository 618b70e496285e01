"""The columns that scoring adds to a table."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gramufen.batch.triage.features import FEATURE_SCHEMA
from gramufen.batch.triage.queue import triage_posts
from gramufen.inputs.tables.sheet import Row

Result = dict[str, Any]  # One row of a result batch.

TEXT_TYPE = pa.large_string()  # A column of millions of rows may exceed 2 GB.
PROBABILITY_COLUMNS = ("p_fake", "p_fake_text", "p_fake_image", "agreement")
LEAN_COLUMNS = ("has_lean", "has_text_lean", "has_image_lean")
# Findings of any other kind go into `notes`.
EVIDENCE_COLUMNS = ("fact_check", "seen_before", "provenance")
QUEUE_COLUMNS = ("cluster_id", "cluster_size", "queue_rank")  # They depend on the whole table.
# In the order of the output.
ADDED_TYPES = {
    "assessment": TEXT_TYPE,
    "checked_claim": TEXT_TYPE,
    **dict.fromkeys(QUEUE_COLUMNS, pa.int64()),
    "is_search_complete": pa.bool_(),
    "label_predicted": TEXT_TYPE,
    **dict.fromkeys(PROBABILITY_COLUMNS, pa.float64()),
    "has_lean": pa.bool_(),
    "error": TEXT_TYPE,
    "priority": pa.int64(),
    "unsure_because": TEXT_TYPE,
    **dict.fromkeys(EVIDENCE_COLUMNS, TEXT_TYPE),
    "image_text": TEXT_TYPE,
    "notes": TEXT_TYPE,
}
ADDED_COLUMNS = tuple(ADDED_TYPES)
FINDING_TYPE = pa.struct(
    {
        **dict.fromkeys("kind title summary link assessment objection".split(), TEXT_TYPE),
        "media_index": pa.int64(),
        "timestamp": pa.float64(),
    }
)
# What `score_batch` returns.
RESULT_SCHEMA = pa.schema(
    {
        "row_number": pa.int64(),
        **{name: ADDED_TYPES[name] for name in ADDED_COLUMNS if name not in QUEUE_COLUMNS},
        **dict.fromkeys(LEAN_COLUMNS, pa.bool_()),
        "findings": pa.list_(FINDING_TYPE),
        **{field.name: field.type for field in FEATURE_SCHEMA},
    }
)


class Priority(IntEnum):
    """The lowest value needs review first."""

    OBJECTION = 1
    FAKE = 2
    OTHER_EVIDENCE_OR_ERROR = 3
    UNSURE = 4
    REAL = 5


def create_failed_result(error: str) -> Result:
    result = dict.fromkeys(ADDED_COLUMNS)
    return result | {
        "priority": Priority.OTHER_EVIDENCE_OR_ERROR.value,
        "error": error,
        "findings": [],
    }


UNSCORED_RESULT = create_failed_result("Not scored: the run was stopped before this row.")


def merge_batches(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """One result per row, in row order. Of two results for one row, the later wins."""
    results = pa.Table.from_batches(batches, RESULT_SCHEMA)
    _, indices_from_end = np.unique(results["row_number"].to_numpy()[::-1], return_index=True)
    return results.take(len(results) - 1 - indices_from_end)


def collect_results(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """The results of a whole table, with the columns of `triage_posts` and `queue_rank`."""
    results = merge_batches(batches)
    triage = triage_posts(results)
    for name in triage.column_names:
        results = results.append_column(name, triage[name])
    return results.append_column("queue_rank", pa.array(_rank_rows(results)))


def _rank_rows(results: pa.Table) -> NDArray[np.int64]:
    """Each row's position in the review queue, from 1.

    The sections are objections, new posts, errors, and posts that a check confirms or that debunk
    one. Within each, clusters are contiguous and ordered by `triage_score`.
    """
    clusters = results["cluster_id"].to_numpy()
    has_objection = results["priority"].to_numpy() == Priority.OBJECTION
    in_objected_cluster = np.bincount(clusters, has_objection)[clusters] > 0
    sections = np.select(
        [
            in_objected_cluster,
            results["is_checked"].to_numpy(),
            results["error"].is_valid().to_numpy(),
        ],
        [0, 3, 2],
        default=1,
    )
    keys = [
        sections,
        -results["triage_score"].to_numpy().round(4),
        clusters,
        ~has_objection,
        ~results["is_representative"].to_numpy(),
        -results["p_fake"].fill_null(0).to_numpy(),
    ]
    return np.argsort(np.lexsort(keys[::-1])) + 1


def join_results(rows: Iterable[Row], results: pa.Table) -> Iterator[tuple[Row, Result]]:
    """Each row with its added columns, or `UNSCORED_RESULT`. Both inputs are in row order."""
    columns = [name for name in ("row_number", *ADDED_COLUMNS) if name in results.column_names]
    batches = results.select(columns).to_batches(max_chunksize=1024)
    records = (record for batch in batches for record in batch.to_pylist())
    record = next(records, None)
    for row in rows:
        if record and record["row_number"] == row.number:
            yield row, record
            record = next(records, None)
        else:
            yield row, UNSCORED_RESULT
