"""The search of the archives' fact checks, and its tab."""

from dataclasses import replace
from typing import Any, NamedTuple

import gradio as gr

from gramufen.archive.claims.claim import canonicalize_url
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.errors import CheckpointError
from gramufen.evidence.check_search import SearchFilters, SearchResult, search_checks
from gramufen.ui.components import MODEL_QUEUE, PAGE_EVENT, create_html
from gramufen.ui.guard import describe_error
from gramufen.ui.models import Models
from gramufen.ui.render import render_fragment

MAX_RESULT_COUNT = 30
ESTIMATED_SECONDS = 0.2
MODES = [("Keyword or meaning", "hybrid"), ("Every keyword", "keyword"), ("Meaning", "meaning")]
RATINGS = [("Any", ""), ("Rated false", "false"), ("Rated true", "true")]


class SearchResponse(NamedTuple):
    checks: list[SearchResult]
    not_searched: list[str]  # A message for each archive that failed.


def run_search(
    models: Models, query: str | None, filters: SearchFilters, mode: Any, include_notes: bool
) -> SearchResponse:
    """`include_notes` keeps the desk's notes and reviewers' names, which are private."""
    detector = models.first
    errors: list[CheckpointError] = []
    with models.scheduler.run_job(ESTIMATED_SECONDS):
        checks = search_checks(
            detector.archives,
            detector.encoders,
            query or "",
            filters,
            mode=mode,
            limit=MAX_RESULT_COUNT,
            on_error=errors.append,
        )
    if not include_notes:
        checks = [replace(check, note=None, reviewer=None) for check in checks]
    checks = [
        check if canonicalize_url(check.url) else replace(check, url=None) for check in checks
    ]
    return SearchResponse(checks, [error.public_message for error in errors])


def add_search_tab(models: Models, include_notes: bool) -> None:
    def render_search(query: str | None, mode: str, *filter_values: str | None) -> str:
        try:
            filters = SearchFilters(*((value or "").strip() or None for value in filter_values))
            response = run_search(models, query, filters, mode, include_notes)
            coverage = compute_coverage(models.first.archives)
        except Exception as error:
            return render_fragment("error.html", message=describe_error(error))
        return render_fragment(
            "search_results.html", response=response, coverage=coverage, limit=MAX_RESULT_COUNT
        )

    with gr.Row(equal_height=True):
        query = gr.Textbox(
            label="Words or a claim", placeholder="In any language", max_lines=1, scale=4
        )
        mode = gr.Dropdown(MODES, label="Match by", filterable=False, interactive=True)
    with gr.Row():
        publisher = gr.Textbox(label="Publisher", max_lines=1, min_width=140)
        since = gr.Textbox(
            label="From", placeholder="2020 or 2020-03-15", max_lines=1, min_width=140
        )
        until = gr.Textbox(label="Until", placeholder="2024 or 2024-12", max_lines=1, min_width=140)
        rating = gr.Dropdown(
            RATINGS, label="Rating", filterable=False, interactive=True, min_width=140
        )
    with gr.Row():
        button = gr.Button("Search", variant="primary", scale=0, min_width=220)
    results = create_html(html_template='<div class="gm">${value}</div>', elem_id="search-results")
    text_boxes = query, publisher, since, until
    gr.on(
        [button.click, mode.change, rating.change, *(box.submit for box in text_boxes)],
        render_search,
        [query, mode, publisher, since, until, rating],
        results,
        trigger_mode="always_last",
        **PAGE_EVENT | MODEL_QUEUE | {"show_progress": "minimal"},
    )
