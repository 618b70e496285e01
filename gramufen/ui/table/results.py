"""The table tab's results: progress, metrics, the list and the downloads."""

import secrets
import time
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen.batch.output import write_results
from gramufen.batch.summary import describe_table, evaluate_results
from gramufen.errors import InputError
from gramufen.inputs.tables.cells import to_writable_text
from gramufen.inputs.tables.labels import Truth
from gramufen.ui.components import PAGE_EVENT, create_html
from gramufen.ui.guard import describe_error, translate_errors
from gramufen.ui.render import render_fragment
from gramufen.ui.table.form import Updates, has_unambiguous_column, render_error
from gramufen.ui.table.listing import FILTERS, SORT_ORDERS, build_listing, create_entries
from gramufen.ui.table.run import Run, RunStore

PAGE_ROW_COUNT = 100
# A queue apart from the runs', so that filtering or stopping waits for no table.
TABLE_EVENT: dict[str, Any] = PAGE_EVENT | {
    "concurrency_id": "tables",
    "concurrency_limit": 4,
    "trigger_mode": "always_last",
}
DOWNLOAD_EVENT: dict[str, Any] = TABLE_EVENT | {"trigger_mode": "once"}


class ResultsView:
    def __init__(
        self, runs: RunStore, label_inputs: list[Any], status: gr.HTML, upload_directory: Path
    ) -> None:
        self.runs = runs
        self.status = status
        self.upload_directory = upload_directory
        self.revision = gr.Number(visible="hidden")  # A new value refreshes the view.
        self.row_limit = gr.Number(PAGE_ROW_COUNT, visible="hidden")
        self.download = gr.File(visible="hidden")
        with gr.Column(visible=False, elem_id="table-results") as self.section:
            with gr.Row(elem_id="table-header"):
                self.header = create_html(
                    js_on_load="""
                        gramufen.scrollToResultsIfRequested();
                        watch("value", gramufen.scrollToResultsIfRequested);
                    """
                )
                self.stop_button = _create_button("Stop")
                self.download_buttons = {
                    ".xlsx": _create_button("Download for Excel"),
                    ".csv": _create_button("Download CSV"),
                }
            self.summary = create_html()
            self.filter = gr.Radio([("All", "all")], value="all", label="Show", container=False)
            with gr.Row(elem_id="table-tools"):
                query = gr.Textbox(label="Search the results", max_lines=1, scale=2)
                orders = [(title, name) for name, (title, _) in SORT_ORDERS.items()]
                order = gr.Dropdown(orders, label="Sort by", filterable=False, interactive=True)
                grouping = gr.Checkbox(True, label="Group posts with the same claim or image")
            self.list = create_html(
                js_on_load="gramufen.watchRows(element, () => trigger('select'));"
            )
            self.more_button = gr.Button("Show more", visible=False)
        self.list_inputs = [*label_inputs, self.filter, query, order, grouping]

        list_outputs = [self.section, self.header, self.filter, self.list, self.more_button]
        buttons = [self.stop_button, *self.download_buttons.values()]
        gr.on(
            [component.change for component in [self.revision, self.row_limit, *self.list_inputs]],
            self._render_list,
            [self.row_limit, *self.list_inputs],
            [*list_outputs, *buttons, status],
            **TABLE_EVENT,
        )
        triggers = [component.change for component in [self.revision, *label_inputs]]
        gr.on(triggers, self._render_summary, label_inputs, self.summary, **TABLE_EVENT)
        self.stop_button.click(self._stop_run, outputs=self.revision, **TABLE_EVENT)
        self.more_button.click(
            inputs=self.row_limit, outputs=self.row_limit, js=f"(limit) => limit + {PAGE_ROW_COUNT}"
        )
        for suffix, button in self.download_buttons.items():
            suffix_input = gr.Textbox(suffix, visible=False)
            button.click(
                self._write_download,
                suffix_input,
                self.download,
                **DOWNLOAD_EVENT,
            ).success(inputs=self.download, js="(file) => gramufen.downloadFile(file)")

    def request_refresh(self) -> Updates:
        return {self.revision: time.time()}

    def _stop_run(self, request: gr.Request) -> Updates:
        if run := self.runs.find(request.session_hash):
            run.stop()
        return self.request_refresh()

    def _render_list(
        self, request: gr.Request, row_limit: int, fake: list[str], real: list[str], *controls: Any
    ) -> Updates:
        if self.runs.find(request.session_hash) is None:
            return {self.section: gr.update(visible=False)}
        try:
            run = self.runs.get(request.session_hash)
        except InputError as error:
            message = render_error(describe_error(error))
            return {self.section: gr.update(visible=False), self.status: message}
        is_running = run.is_running
        filter_name, _, sort_name, _ = controls
        listing = build_listing(create_entries(run, map_meanings(fake, real)), *controls)
        filter_choices = [
            (f"{FILTERS[name][0]} ({count:,})", name)
            for name, count in listing.filter_counts.items()
            if count or name in ("all", filter_name)
        ]
        can_download = not is_running and listing.scored_count > 0
        context = {"run": run, "is_running": is_running, "listing": listing}
        return {
            self.section: gr.update(visible=True),
            self.header: render_fragment("table_header.html", **context),
            self.filter: gr.update(choices=filter_choices),
            self.list: render_fragment(
                "table_list.html", **context, row_limit=row_limit, has_sections=sort_name == "queue"
            ),
            self.more_button: gr.update(visible=len(listing.entries) > row_limit),
            self.stop_button: gr.update(visible=is_running),
            **{
                button: gr.update(visible=can_download) for button in self.download_buttons.values()
            },
        }

    def _render_summary(self, request: gr.Request, fake: list[str], real: list[str]) -> str:
        run = self.runs.find(request.session_hash)
        if run is None or run.is_running:
            return ""
        label_column = evaluation = None
        if has_unambiguous_column(run.table, "label"):
            label_column = run.table.get_column_name("label")
            if meanings := map_meanings(fake, real):
                evaluation = evaluate_results(run.table, run.collect_results(), meanings)
        return render_fragment(
            "table_summary.html",
            notes=describe_table(run.table),
            model_name=run.settings.model_name,
            label_column=label_column,
            evaluation=evaluation,
        )

    def _write_download(self, request: gr.Request, suffix: str) -> str:
        with translate_errors():
            run = self.runs.get(request.session_hash)
            name = _name_download(run) + (".xlsx" if suffix == ".xlsx" else ".csv")
            path = self.upload_directory / secrets.token_hex() / name
            path.parent.mkdir()
            write_results(run.table, run.collect_results(), path)
            return str(path)


def map_meanings(fake_labels: list[str], real_labels: list[str]) -> dict[str, Truth]:
    meanings: dict[str, Truth] = dict.fromkeys(fake_labels or (), "fake")
    meanings.update(dict.fromkeys(real_labels or (), "real"))
    return meanings


def _create_button(label: str) -> gr.Button:
    return gr.Button(label, size="md", scale=0, min_width=160, visible=False)


def _name_download(run: Run) -> str:
    """Such as posts-scored-by-default, with -120-of-500-rows if the run was stopped."""
    name = f"{run.settings.path.stem[:50]}-scored-by-{run.settings.model_name}"
    scored_count = len(run.collect_results())
    if scored_count < len(run.table):
        name += f"-{scored_count}-of-{len(run.table)}-rows"
    return to_writable_text(name)
