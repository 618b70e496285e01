"""The page as a whole, and the settings that make it safe to serve."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

import gradio as gr
import torch
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect

from gramufen import limits
from gramufen.classifier.checkpoint import list_shipped_checkpoints
from gramufen.detector import Detector
from gramufen.onnx_sessions import register_shared_allocator
from gramufen.ui.api import add_endpoints
from gramufen.ui.components import create_html
from gramufen.ui.guard import RequestGuard, handle_route_error
from gramufen.ui.models import Models, warm_up
from gramufen.ui.post_tab import add_post_tab
from gramufen.ui.render import render_fragment
from gramufen.ui.search import add_search_tab
from gramufen.ui.table.tab import add_table_tab
from gramufen.ui.theme import build_head, create_theme
from gramufen.ui.uploads import create_upload_directory, start_cleanup_thread

# Gradio keeps each session's last inputs and outputs. No event of ours needs session state.
SESSION_CAPACITY = 2


def build_page(
    models: Models, upload_directory: Path, review_archive: Path | None = None
) -> gr.Blocks:
    """`review_archive` receives reviewers' decisions. Without it, no event writes anything."""
    with gr.Blocks(title="GraMuFeN", analytics_enabled=False, fill_width=True) as page:
        create_html(render_fragment("masthead.html"))
        with gr.Tabs(elem_id="tabs"):
            with gr.Tab("One post"):
                add_post_tab(page, models, upload_directory)
            with gr.Tab("Many posts"):
                add_table_tab(models, upload_directory, review_archive)
            with gr.Tab("Search"):
                add_search_tab(models, include_notes=review_archive is not None)
        create_html(render_fragment("caveat.html"))
        add_endpoints(models, upload_directory)
    # Gradio would summarize its event log with pandas after every request.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    return page.queue(max_size=limits.MAX_QUEUE_LENGTH, api_open=False)


def launch_page(page: gr.Blocks, upload_directory: Path, **options: Any) -> str:
    """Launch `page` behind the request guard, and return its URL. `options` go to Gradio."""
    events = page.get_config_file()["dependencies"]
    input_counts = {event["api_name"]: len(event["inputs"]) for event in events}
    _, url, _ = page.launch(
        theme=create_theme(),
        head=build_head(),
        footer_links=["api"],
        max_file_size=max(limits.MAX_IMAGE_BYTES, limits.MAX_VIDEO_BYTES),
        app_kwargs={
            "middleware": [Middleware(RequestGuard, upload_directory, input_counts)],
            # Starlette logs only what reaches the handler of `Exception`.
            "exception_handlers": {
                ClientDisconnect: handle_route_error,
                Exception: handle_route_error,
            },
        },
        state_session_capacity=SESSION_CAPACITY,
        run_history=False,
        enable_monitoring=False,
        mcp_server=True,
        ssr_mode=False,
        **options,
    )
    return url


def serve(
    model_name: str,
    load_detector: Callable[..., Detector],
    host: str | None,
    port: int | None,
    upload_idle_seconds: int,
    review_archive: Path | None,
) -> None:
    """Run until interrupted. `host` defaults to GRADIO_SERVER_NAME, else 127.0.0.1."""
    if core_count := os.environ.get("CPU_CORES"):  # A Space sees all the cores of its host.
        torch.set_num_threads(max(1, int(float(core_count))))
    register_shared_allocator()
    models = Models(model_name, list_shipped_checkpoints(), load_detector)
    Thread(target=warm_up, args=[models.first], daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that uploads are deleted.
    with create_upload_directory() as upload_directory:
        page = build_page(models, upload_directory, review_archive)
        start_cleanup_thread(upload_directory, max(1, upload_idle_seconds))
        launch_page(page, upload_directory, server_name=host, server_port=port)
