"""The public endpoints, which Gradio also offers as MCP tools."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen.errors import InputError
from gramufen.evidence.check_search import SearchFilters
from gramufen.ui.components import MODEL_QUEUE
from gramufen.ui.guard import translate_errors
from gramufen.ui.models import Models
from gramufen.ui.search import run_search
from gramufen.ui.uploads import resolve_media


def add_endpoints(models: Models, upload_directory: Path) -> None:
    # `image` is not typed as a Gradio file, which the MCP server would store in a shared directory.
    def check_post(
        text: str | None = None,
        image: str | dict | list | None = None,
        request: gr.Request | None = None,
    ) -> dict:
        """Check a social-media post against published fact checks and known images. Report `assessment`, which comes from evidence; `p_fake` reflects style only.

        Args:
            text: The post's text, in any language.
            image: An image or a video, or a list of up to ten. Each is a base64 data URI or an uploaded file, never a URL.
        """  # noqa: E501  Gradio reads one line for each description.
        with translate_errors():
            verdict = models.first.predict(text, resolve_media(image, upload_directory))
            return _format_response(verdict.to_dict(), request)

    def search_archive(
        query: str | None = None,
        publisher: str | None = None,
        since: str | None = None,
        until: str | None = None,
        rating: str | None = None,
        request: gr.Request | None = None,
    ) -> dict:
        """Search published fact checks by keyword or meaning. A `statement` is a model-written summary.

        Args:
            query: Keywords or a claim, in any language. Without it, the newest checks are listed.
            publisher: Part of the publisher's name.
            since: The earliest date, as YYYY, YYYY-MM or YYYY-MM-DD.
            until: The latest date.
            rating: "false", "true", or a rating as its publisher wrote it.
        """  # noqa: E501
        with translate_errors():
            if not all(isinstance(v, str | None) for v in (query, publisher, since, until, rating)):
                raise InputError("Each parameter of /search must be a string, or null.")
            filters = SearchFilters(publisher, since, until, rating)
            checks, not_searched = run_search(models, query, filters, "hybrid", include_notes=False)
            response = {"checks": list(map(asdict, checks)), "not_searched": not_searched}
            return _format_response(response, request)

    gr.api(check_post, api_name="predict", **MODEL_QUEUE)
    gr.api(search_archive, api_name="search", **MODEL_QUEUE)


def _format_response(response: Any, request: gr.Request | None) -> Any:
    """For MCP, return JSON text without bulky fields: Gradio would send a Python repr."""
    if request is None or request.headers.get("x-gradio-user") != "mcp":
        return response
    return json.dumps(_drop_bulky_fields(response), ensure_ascii=False)


def _drop_bulky_fields(value: Any) -> Any:
    if isinstance(value, dict):
        keys = (key for key in value if key not in ("graph", "thumbnail"))
        return {key: _drop_bulky_fields(value[key]) for key in keys}
    return list(map(_drop_bulky_fields, value)) if isinstance(value, list) else value
