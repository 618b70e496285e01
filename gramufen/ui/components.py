"""Gradio components and event options that several tabs share."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen import messages
from gramufen.ui.check import Check
from gramufen.ui.render import PAPER_MODELS, render_fragment, render_result

# Events exchange plain JSON, so the server keeps no component state for a session.
PAGE_EVENT: dict[str, Any] = {
    "preprocess": False,
    "show_progress": "hidden",
    "api_visibility": "private",
}
# The detector schedules its calls shortest first, so they should not wait in Gradio's queue.
MODEL_QUEUE: dict[str, Any] = {"concurrency_id": "model", "concurrency_limit": 32}

PanelUpdate = dict[str, Any]  # The argument of `updatePanel` in static/result.js.


def create_html(value: str = "", js_on_load: str | None = None, **options: Any) -> gr.HTML:
    return gr.HTML(value, apply_default_css=False, js_on_load=js_on_load, **options)


def create_result_panel(elem_id: str) -> gr.HTML:
    """Create the container of one post's result. Its value is a `PanelUpdate`."""
    return create_html(
        html_template=render_fragment("result_panel.html"),
        js_on_load="""
            watch("value", () => gramufen.updatePanel(element, props.value));
            element.addEventListener("decision", () => trigger("submit"));
        """,
        elem_id=elem_id,
    )


def create_panel_updates(
    checks: Iterator[Check],
    request_number: int,
    sources: Sequence[Path | bytes],
    can_review: bool = False,
) -> Iterator[PanelUpdate]:
    for check in checks:
        yield {
            "request": request_number,
            "html": render_result(check, sources, can_review),
            "announcement": f"Result: {messages.describe_assessment(check.verdict)}.",
        }


def create_file_input(label: str, elem_id: str, max_bytes: int) -> gr.File:
    """Create an upload box. static/uploads.js skips files over `max_bytes` and lists them."""
    with gr.Column(elem_id=elem_id, elem_classes="upload-zone"):
        files = gr.File(label=label, file_count="multiple", height=104)
        create_html(f'<p class="gm skipped-files" role="status" data-max-bytes="{max_bytes}"></p>')
    return files


def create_model_switch(names: Sequence[str]) -> gr.Radio:
    paper_names = [name for name in names if name in PAPER_MODELS]
    info = f"{' and '.join(paper_names)}: only to compare with the paper." if paper_names else None
    return gr.Radio(list(names), value=names[0], label="Model", info=info, elem_classes="models")
