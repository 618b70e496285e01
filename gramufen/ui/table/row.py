"""One row's whole result, which replaces the list until the user goes back."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen.errors import InputError
from gramufen.ui.check import check_in_stages
from gramufen.ui.components import (
    MODEL_QUEUE,
    PAGE_EVENT,
    PanelUpdate,
    create_html,
    create_panel_updates,
    create_result_panel,
)
from gramufen.ui.guard import describe_error, translate_errors
from gramufen.ui.render import render_fragment
from gramufen.ui.table.form import Updates
from gramufen.ui.table.listing import build_listing, create_entries, list_group
from gramufen.ui.table.results import TABLE_EVENT, ResultsView, map_meanings
from gramufen.ui.table.review import ReviewForm
from gramufen.ui.table.run import RunStore


class RowView:
    def __init__(self, runs: RunStore, results: ResultsView, review_archive: Path | None) -> None:
        self.runs = runs
        # The open row, and its neighbors in the list when it was opened.
        self.number = gr.Number(visible="hidden")
        self.previous_number, self.next_number = gr.Number(visible=False), gr.Number(visible=False)
        request_number = gr.Number(visible=False)
        with gr.Column(elem_id="table-row"):
            with gr.Row(elem_id="row-navigation"):
                back_button = gr.Button(
                    "Back to the list", size="md", min_width=130, elem_id="row-back"
                )
                self.previous_button = gr.Button("Previous", size="md", min_width=90)
                self.next_button = gr.Button("Next", size="md", min_width=90)
            with gr.Row():
                with gr.Column(min_width=300):
                    self.heading = create_html()
                    panel = create_result_panel("row-result")
                self.review = None
                if review_archive:
                    with gr.Column(scale=0, min_width=320, elem_id="review"):
                        self.review = ReviewForm(review_archive, runs, results, self.number, panel)

        results.list.select(outputs=self.number, js="() => gramufen.getSelectedRow()")
        self.previous_button.click(inputs=self.previous_number, outputs=self.number, js="(n) => n")
        self.next_button.click(inputs=self.next_number, outputs=self.number, js="(n) => n")
        back_button.click(inputs=self.number, outputs=self.number, js="(n) => gramufen.closeRow(n)")
        self.number.change(
            self._describe_row,
            [self.number, *results.list_inputs],
            [
                self.heading,
                *(self.previous_number, self.previous_button),
                *(self.next_number, self.next_button),
                *([self.review.for_group] if self.review else []),
            ],
            **TABLE_EVENT,
        )
        gr.on(
            [self.number.change, *([self.review.revision.change] if self.review else [])],
            self._check_row,
            [self.number, request_number],
            panel,
            js="(number) => [number, gramufen.openRow(number)]",
            trigger_mode="multiple",
            postprocess=False,
            **PAGE_EVENT,
            **MODEL_QUEUE,
        ).failure(js="() => gramufen.reportFailure('row-result')")

    def _describe_row(
        self, request: gr.Request, number: int, fake: list[str], real: list[str], *controls: Any
    ) -> Updates:
        run = self.runs.find(request.session_hash)
        if not number or run is None:
            return {self.heading: ""}
        with translate_errors():
            entries = create_entries(run, map_meanings(fake, real))
            numbers = [entry.number for entry in build_listing(entries, *controls).entries]
            group = list_group(entries, number)
        previous_number = dict(zip(numbers[1:], numbers, strict=False)).get(number)
        next_number = dict(zip(numbers, numbers[1:], strict=False)).get(number)
        updates: Updates = {
            self.heading: render_fragment("table_row.html", group=group, name=run.settings.name),
            self.previous_number: previous_number,
            self.previous_button: gr.update(interactive=previous_number is not None),
            self.next_number: next_number,
            self.next_button: gr.update(interactive=next_number is not None),
        }
        if self.review:
            label = f"Rate all {len(group):,} posts of this group"
            updates[self.review.for_group] = gr.update(label=label, visible=len(group) > 1)
        return updates

    def _check_row(
        self, request: gr.Request, number: int, request_number: int
    ) -> Iterator[PanelUpdate]:
        if not number:
            yield {"request": None}
            return
        try:
            run = self.runs.get(request.session_hash)
            post = run.posts[number]
            if post.error:
                raise InputError(post.error)
            checks = check_in_stages(run.detector, *post.to_input())
            yield from create_panel_updates(checks, request_number, post.images, bool(self.review))
        except Exception as error:
            yield {"request": request_number, "error": describe_error(error)}
