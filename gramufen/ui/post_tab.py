"""The tab that checks one post."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen import limits
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.errors import InputError
from gramufen.inputs.media_files import load_preview
from gramufen.ui.check import check_in_stages
from gramufen.ui.components import (
    MODEL_QUEUE,
    PAGE_EVENT,
    PanelUpdate,
    create_file_input,
    create_html,
    create_model_switch,
    create_panel_updates,
    create_result_panel,
)
from gramufen.ui.examples import EXAMPLES, write_example_images
from gramufen.ui.guard import describe_error, translate_errors
from gramufen.ui.images import encode_preview
from gramufen.ui.models import Models
from gramufen.ui.render import render_fragment
from gramufen.ui.uploads import (
    ExpiredUpload,
    FileReference,
    get_original_name,
    resolve_media,
    resolve_upload,
)

PREVIEW_WIDTH = 360


def add_post_tab(page: gr.Blocks, models: Models, upload_directory: Path) -> None:
    def render_welcome() -> str:
        """Called for each page load, since an archive can change while the server runs."""
        with translate_errors():
            return render_fragment("welcome.html", coverage=compute_coverage(models.first.archives))

    def render_previews(references: list[FileReference] | None) -> str:
        """Render each file as the model reads it. A browser could not show a HEIC file."""
        previews = []
        for reference in (references or [])[: limits.MAX_MEDIA_COUNT]:
            image_uri = error_message = None
            try:
                image = load_preview(resolve_upload(reference, upload_directory))
                image_uri = encode_preview(image, PREVIEW_WIDTH)
            except InputError as error:
                error_message = describe_error(error)
            previews.append((get_original_name(reference), image_uri, error_message))
        return render_fragment("previews.html", previews=previews)

    def check_post(
        text: str | None, references: list[FileReference] | None, model_name: str, number: int
    ) -> Iterator[PanelUpdate]:
        try:
            sources = resolve_media(references, upload_directory)
            checks = check_in_stages(models[model_name], text, sources)
            yield from create_panel_updates(checks, number, sources)
        except Exception as error:
            is_expired = isinstance(error, ExpiredUpload)
            yield {"request": number, "error": describe_error(error), "isExpired": is_expired}

    with gr.Row(elem_id="one-post"):
        with gr.Column(scale=0, min_width=340, elem_id="post-form"):
            text = gr.Textbox(
                label="Post text",
                placeholder="Paste the post, in any language",
                lines=4,
                max_lines=9,
                elem_id="post-text",
            )
            files = create_file_input(
                f"Up to {limits.MAX_MEDIA_COUNT} images, or a video",
                "post-files",
                limits.MAX_VIDEO_BYTES,
            )
            previews = create_html(elem_id="previews")
            check_button = gr.Button("Check", variant="primary", elem_id="check")
            model = create_model_switch(models.names)
            examples = _create_examples(text, files, upload_directory)
        with gr.Column(min_width=320, elem_id="post-output"):
            panel = create_result_panel("post-result")
            welcome = create_html(render_fragment("welcome.html", coverage=None), elem_id="welcome")
    request_number = gr.Number(visible=False)

    page.load(render_welcome, outputs=welcome, **PAGE_EVENT)
    page.load(outputs=text, js="() => gramufen.restoreDraft()")
    files.change(render_previews, files, previews, concurrency_limit=2, **PAGE_EVENT)
    gr.on(
        [files.delete, files.clear, examples.dataset.click],
        js="() => gramufen.invalidatePost()",
        trigger_mode="multiple",
    )
    for trigger in model.input, examples.load_input_event.success:
        trigger(inputs=[text, files], js="(text, files) => gramufen.checkIfFilled(text, files)")

    # Reading `files` waits for a running upload, so the check reads the text only after that.
    ping = check_button.click(js="() => gramufen.startCheck()", trigger_mode="multiple").then(
        inputs=files, js="() => gramufen.pingServer()"
    )
    check = ping.success(
        check_post,
        [text, files, model, request_number],
        panel,
        js="(text, files, model) => [text, files, model, gramufen.startCheck()]",
        trigger_mode="multiple",
        postprocess=False,
        api_name="check",
        **PAGE_EVENT,
        **MODEL_QUEUE,
    )
    files.upload(js="() => gramufen.checkIfResent()")
    for event in ping, check:
        event.failure(js="() => gramufen.reportFailure('post-result')")
    check.success(
        inputs=[panel, files],
        outputs=files,
        js="(update, files) => [gramufen.resendIfExpired(update, files)]",
    )


def _create_examples(text: gr.Textbox, files: gr.File, upload_directory: Path) -> Any:
    paths = write_example_images(upload_directory / "examples")
    return gr.Examples(
        [[e.text, [str(paths[e.image_name])] if e.image_name else None] for e in EXAMPLES],
        [text, files],
        example_labels=[example.title for example in EXAMPLES],
        label="Try an example",
        cache_examples=False,
        api_visibility="private",
        elem_id="examples",
    )
