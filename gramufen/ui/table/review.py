"""The form in which a reviewer decides on the open row. It exists only if writing is on."""

from pathlib import Path
from typing import Any

import gradio as gr

from gramufen.archive.database import Archive
from gramufen.batch.decisions import get_finding_key, record_match_decision, record_rating
from gramufen.errors import InputError
from gramufen.ui.components import PAGE_EVENT, create_html
from gramufen.ui.guard import describe_error
from gramufen.ui.render import render_fragment
from gramufen.ui.table.form import Updates, render_error
from gramufen.ui.table.listing import create_entries, list_group
from gramufen.ui.table.results import ResultsView
from gramufen.ui.table.run import Run, RunStore

RATINGS = ["False", "Misleading", "Unproven", "Satire", "True"]
SECONDS_PER_POST = 0.2  # An estimate, for the scheduler.
# One write at a time. A second click is ignored while the first is being saved.
WRITE_EVENT: dict[str, Any] = PAGE_EVENT | {"concurrency_id": "review", "concurrency_limit": 1}


class ReviewForm:
    def __init__(
        self,
        archive_path: Path,
        runs: RunStore,
        results: ResultsView,
        row_number: gr.Number,
        panel: gr.HTML,
    ) -> None:
        self.archive_path = archive_path
        self.runs = runs
        self.results = results
        create_html('<div class="gm"><h2 class="overline">Your desk’s decision</h2></div>')
        self.rating = gr.Radio(RATINGS, label="Rating", info="Of the claim that this post makes.")
        claim = gr.Textbox(
            label="The claim in one sentence", placeholder="Default: the post’s text"
        )
        url = gr.Textbox(label="Link to your check", max_lines=1)
        note = gr.Textbox(label="Note")
        reviewer = gr.Textbox(label="Your name", max_lines=1)
        self.for_group = gr.Checkbox(label="Rate every post of this group", visible=False)
        button = gr.Button("Save the rating", variant="primary")
        self.status = create_html(
            html_template='<div class="gm" role="status">${value}</div>', elem_id="review-status"
        )
        self.revision = gr.Number(visible="hidden")  # A new value checks the row again.
        decision = gr.JSON(visible=False)

        fields = [self.rating, self.for_group, claim, url, note]
        row_number.change(outputs=[*fields, self.status], js="() => [null, false, '', '', '', '']")
        outputs = [self.status, self.revision, results.revision]
        button.click(self._save_rating, [row_number, *fields, reviewer], outputs, **WRITE_EVENT)
        panel.submit(
            self._save_match_decision,
            [row_number, decision, note, reviewer],
            outputs,
            js="(number, _, note, reviewer) => [number, gramufen.getDecision(), note, reviewer]",
            **WRITE_EVENT,
        )

    def _save_rating(
        self,
        request: gr.Request,
        row_number: int,
        rating: str | None,
        is_for_group: bool,
        claim: str | None,
        url: str | None,
        note: str | None,
        reviewer: str | None,
    ) -> Updates:
        try:
            run = self._get_run(request, row_number)
            group = list_group(create_entries(run, {}), row_number)
            numbers = [entry.number for entry in (group if is_for_group else group[:1])]
            posts = [(run.posts[number].text, run.posts[number].images) for number in numbers]
            with run.detector.scheduler.run_job(SECONDS_PER_POST * len(posts)):
                record_rating(
                    Archive.create(self.archive_path),
                    run.detector.encoders,
                    posts,
                    rating or "",
                    claim=claim,
                    url=url,
                    note=note,
                    reviewer=reviewer,
                )
            run.rescore(entry.number for entry in group)
        except Exception as error:
            return {self.status: render_error(describe_error(error))}
        return self._report_saved(rating=rating, post_count=len(posts))

    def _save_match_decision(
        self,
        request: gr.Request,
        row_number: int,
        decision: dict[str, Any],
        note: str | None,
        reviewer: str | None,
    ) -> Updates:
        try:
            run = self._get_run(request, row_number)
            post = run.posts[row_number]
            findings = run.detector.predict(*post.to_input()).findings
            finding = next((f for f in findings if get_finding_key(f) == decision["key"]), None)
            if finding is None:
                raise InputError("The post no longer has that match. Open it again.")
            archive, is_confirmed = Archive.create(self.archive_path), bool(decision["isConfirmed"])
            record_match_decision(
                archive, post.text, post.images, finding, is_confirmed, reviewer, note
            )
            run.rescore([row_number])
        except Exception as error:
            return {self.status: render_error(describe_error(error))}
        return self._report_saved(rating=None, is_confirmed=is_confirmed)

    def _get_run(self, request: gr.Request, row_number: int) -> Run:
        run = self.runs.get(request.session_hash)
        if error := run.posts[row_number].error:
            raise InputError(error)
        return run

    def _report_saved(self, **context: Any) -> Updates:
        refresh = self.results.request_refresh()
        message = render_fragment("review_saved.html", **context)
        return refresh | {self.status: message, self.revision: refresh[self.results.revision]}
