"""The tab that scores a table of posts: its form, and the run that the form starts."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen.errors import InputError
from gramufen.inputs.tables.options import AmbiguousTableError
from gramufen.ui.components import PAGE_EVENT, create_html, create_model_switch
from gramufen.ui.guard import describe_error
from gramufen.ui.models import Models
from gramufen.ui.table.form import TableForm, Updates, render_error
from gramufen.ui.table.results import TABLE_EVENT, ResultsView
from gramufen.ui.table.row import RowView
from gramufen.ui.table.run import Run, RunStore

PROGRESS_INTERVAL_SECONDS = 1.0
MAX_CONCURRENT_RUNS = 16


def add_table_tab(models: Models, upload_directory: Path, review_archive: Path | None) -> None:
    runs = RunStore()
    with gr.Column(elem_id="many-posts"):
        with gr.Column(elem_id="table-overview"):
            form = TableForm(upload_directory)
            with gr.Row(elem_id="table-actions"):
                score_button = gr.Button(
                    "Score the table", variant="primary", scale=0, min_width=220
                )
                model = create_model_switch(models.names)
            status = create_html(
                html_template='<div class="gm" role="alert">${value}</div>', elem_id="table-status"
            )
            results = ResultsView(runs, form.label_inputs, status, upload_directory)
        RowView(runs, results, review_archive)

    def clear_table(request: gr.Request) -> Updates:
        runs.remove(request.session_hash)
        return form.reset() | {status: ""} | results.request_refresh()

    def describe_table(
        request: gr.Request, model_name: str, fake: list[str], real: list[str], *values: Any
    ) -> Updates:
        if not values[0]:
            return {form.description: ""}
        try:
            settings = form.parse_settings(model_name, values)
            updates = form.describe(settings, [*fake, *real]) | {status: ""}
        except Exception as error:
            return {form.description: render_error(describe_error(error))}
        if run := runs.find(request.session_hash):
            run.is_outdated = run.settings != settings
            if run.is_outdated:
                run.stop()
            updates |= results.request_refresh()
        return updates

    def score_table(request: gr.Request, model_name: str, *values: Any) -> Iterator[Updates]:
        """Gradio closes this generator when the page disconnects, which stops the run."""
        message = ""
        try:
            run = Run(form.parse_settings(model_name, values), models[model_name])
            runs.add(request.session_hash, run)
            yield {status: ""} | results.request_refresh()
            last_update = time.monotonic()
            for _ in run.score():
                if time.monotonic() - last_update > PROGRESS_INTERVAL_SECONDS:
                    yield results.request_refresh()
                    last_update = time.monotonic()
        except AmbiguousTableError as error:
            message = describe_error(InputError(f"{error.question} Choose above."))
        except Exception as error:
            message = describe_error(error)
        yield {status: render_error(message) if message else ""} | results.request_refresh()

    outputs = [*form.outputs, status, results.revision]
    describe_options = {
        "fn": describe_table,
        "inputs": [model, *form.label_inputs, *form.setting_inputs],
        "outputs": outputs,
        **TABLE_EVENT,
    }
    table_files = form.table_files
    # A single-file gr.File takes no new file until it is cleared, so this one keeps its last.
    table_files.upload(inputs=table_files, outputs=table_files, js="(files) => [files.slice(-1)]")
    gr.on(
        [table_files.upload, table_files.clear, table_files.delete],
        clear_table,
        outputs=outputs,
        **TABLE_EVENT,
    ).then(**describe_options)
    form.on_change(**describe_options)
    model.input(**describe_options)
    score_button.click(js="() => gramufen.requestScrollToResults()")
    score_button.click(
        score_table,
        [model, *form.setting_inputs],
        [status, results.revision],
        trigger_mode="multiple",
        concurrency_limit=MAX_CONCURRENT_RUNS,
        **PAGE_EVENT,
    )
