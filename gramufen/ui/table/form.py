"""The table tab's form: its files, and what `gramufen score` takes as options."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs.tables.cells import to_writable_text
from gramufen.inputs.tables.encoding import COMMON_ENCODINGS
from gramufen.inputs.tables.header import MAX_HEADER_ROW
from gramufen.inputs.tables.labels import map_labels
from gramufen.inputs.tables.options import (
    MAX_LISTED_CHOICES,
    AmbiguousTableError,
    Role,
    TableOptions,
)
from gramufen.inputs.tables.sheet import Row
from gramufen.inputs.tables.table import Table
from gramufen.ui.components import create_file_input, create_html
from gramufen.ui.guard import describe_error
from gramufen.ui.render import render_fragment
from gramufen.ui.uploads import get_original_name, resolve_upload

Updates = dict[Any, Any]  # From a component to its `gr.update` or its value.
Choices = Sequence[tuple[str, str]]  # Each is a label and a value.

AUTOMATIC = "\0"  # The value of a setting that is inferred. No column or sheet has this name.
ROLE_TITLES: dict[Role, str] = {
    "text": "Text",
    "image": "Photo",
    "video": "Video",
    "id": "Id",
    "label": "Label",
}
FILE_SETTINGS: dict[str, tuple[str, Choices]] = {
    "sheet": ("Sheet", []),
    "encoding": ("Encoding", [(name, name) for name in COMMON_ENCODINGS]),
    "delimiter": ("Separator", [("Comma", ","), ("Semicolon", ";"), ("Tab", "\t"), ("Bar", "|")]),
    "quotes": ("Quotes", [("They enclose cells", "enclose"), ("They are only text", "text")]),
    "header": (
        "Header",
        [("None", "0"), *((f"Row {n}", str(n)) for n in range(1, MAX_HEADER_ROW + 1))],
    ),
}
MAX_LABEL_LENGTH = 60
MAX_TABLE_BYTES = 100_000_000  # Lower than the command's, since a run keeps its table in memory.


@dataclass(frozen=True)
class TableSettings:
    """The form's values that determine a table's results."""

    path: Path
    name: str  # On the user's computer, like the keys of `media_paths`.
    media_paths: Mapping[str, Path]
    choices: Mapping[str, str]  # By role or file setting, without the automatic ones.
    model_name: str

    def open_table(self) -> Table:
        if self.path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{self.name} is over {MAX_TABLE_BYTES // 10**6} MB.")
        choices = self.choices
        options = TableOptions(
            encoding=choices.get("encoding"),
            sheet=choices.get("sheet"),
            delimiter=choices.get("delimiter"),
            quoted=choices["quotes"] == "enclose" if "quotes" in choices else None,
            header_row=int(choices["header"]) if "header" in choices else None,
            columns={role: choices[role] for role in ROLE_TITLES if role in choices},
        )
        return Table(self.path, options, max_rows=limits.MAX_PAGE_TABLE_ROWS)


class TableForm:
    def __init__(self, upload_directory: Path) -> None:
        self.upload_directory = upload_directory
        with gr.Row():
            self.table_files = create_file_input(
                f"Table of up to {limits.MAX_PAGE_TABLE_ROWS:,} posts: CSV, Excel, JSON, Parquet…",
                "table-file",
                MAX_TABLE_BYTES,
            )
            self.media_files = create_file_input(
                "The photos and videos that it names", "table-media", limits.MAX_VIDEO_BYTES
            )
        self.description = create_html(
            html_template='<div class="gm" role="status">${value}</div>',
            elem_id="table-description",
        )
        self.dropdowns: dict[str, gr.Dropdown] = {}
        with gr.Column(visible=False) as self.settings_section:
            with gr.Row():
                for role, title in ROLE_TITLES.items():
                    self.dropdowns[role] = _create_dropdown(f"{title} column", [])
            with gr.Row(visible=False) as self.labels_section:
                self.fake_labels = gr.CheckboxGroup(label="Labels that mean fake", interactive=True)
                self.real_labels = gr.CheckboxGroup(label="Labels that mean real", interactive=True)
            with gr.Accordion("How the file is read", open=False) as self.accordion, gr.Row():
                for name, (title, choices) in FILE_SETTINGS.items():
                    self.dropdowns[name] = _create_dropdown(title, choices)

        self.label_inputs = [self.fake_labels, self.real_labels]
        self.setting_inputs = [self.table_files, self.media_files, *self.dropdowns.values()]
        self.outputs = [
            *(self.description, self.settings_section, self.labels_section, self.accordion),
            *self.label_inputs,
            *self.dropdowns.values(),
        ]
        for changed, other in self.label_inputs, self.label_inputs[::-1]:
            changed.input(
                inputs=[changed, other],
                outputs=other,
                js="(changed, other) => [other.filter((label) => !changed.includes(label))]",
            )

    def on_change(self, **event: Any) -> None:
        """Run `event` when a file is added or a choice is made."""
        columns = [self.dropdowns[role] for role in ROLE_TITLES]
        gr.on([self.media_files.change, *(column.input for column in columns)], **event)
        # Another sheet, separator or header has other columns.
        gr.on(
            [self.dropdowns[name].change for name in FILE_SETTINGS],
            outputs=columns,
            js=f"() => {json.dumps([AUTOMATIC] * len(columns))}",
        ).then(**event)

    def parse_settings(self, model_name: str, values: Sequence[Any]) -> TableSettings:
        """`values` are those of `setting_inputs`."""
        table_references, media_references, *choices = values
        if not table_references:
            raise InputError("Choose a table first.")
        media_paths = {}
        for reference in media_references or ():  # A later file replaces one of the same name.
            with suppress(InputError):  # An expired file fails only the rows that name it.
                path = resolve_upload(reference, self.upload_directory)
                media_paths[get_original_name(reference)] = path
        named_choices = zip(self.dropdowns, choices, strict=True)
        return TableSettings(
            resolve_upload(table_references[-1], self.upload_directory),
            get_original_name(table_references[-1]),
            media_paths,
            {name: value for name, value in named_choices if value not in (None, AUTOMATIC)},
            model_name,
        )

    def reset(self) -> Updates:
        """Return the updates that clear every choice."""
        updates: Updates = {self.description: "", self.settings_section: gr.update(visible=False)}
        updates |= dict.fromkeys(self.dropdowns.values(), AUTOMATIC)
        return updates | {group: [] for group in self.label_inputs}

    def describe(self, settings: TableSettings, chosen_labels: Sequence[str]) -> Updates:
        """Return the updates that show how `settings` read the table."""
        updates: Updates = {self.settings_section: gr.update(visible=True)}
        try:
            table = settings.open_table()
        except AmbiguousTableError as error:
            return updates | self._request_choice(error)
        except InputError as error:
            return updates | {self.description: render_error(describe_error(error))}

        image_names = set()
        if has_unambiguous_column(table, "image"):
            with suppress(AmbiguousTableError):
                image_names = {name for row in table for name in table.get_images(row).sources}
        updates[self.description] = render_fragment(
            "table_description.html", table=table, image_count=len(image_names), settings=settings
        )
        for role in ROLE_TITLES:
            updates[self.dropdowns[role]] = _describe_column(table, role, role in settings.choices)
        return updates | self._describe_file(table) | self._describe_labels(table, chosen_labels)

    def _request_choice(self, error: AmbiguousTableError) -> Updates:
        """Offer the one choice without which the table does not open."""
        updates: Updates = {self.description: render_error(f"{error.question} Choose below.")}
        if error.setting not in ROLE_TITLES:
            updates[self.accordion] = gr.update(open=True)
        if error.setting in self.dropdowns and error.setting != "quotes":
            choices = [("Choose…", AUTOMATIC), *_label_choices(error.choices, error.samples)]
            updates[self.dropdowns[error.setting]] = gr.update(choices=choices, visible=True)
        return updates

    def _describe_file(self, table: Table) -> Updates:
        sheet = table.sheet
        is_relevant = {
            "sheet": len(sheet.sheet_names) > 1,
            "encoding": sheet.encoding,
            "delimiter": sheet.is_delimited,
            "quotes": sheet.is_delimited,
            "header": sheet.is_delimited or sheet.name,
        }
        updates = {self.dropdowns[n]: gr.update(visible=bool(is_relevant[n])) for n in is_relevant}
        sheet_choices = [("Automatic", AUTOMATIC), *_label_choices(sheet.sheet_names)]
        updates[self.dropdowns["sheet"]]["choices"] = sheet_choices
        return updates

    def _describe_labels(self, table: Table, chosen_labels: Sequence[str]) -> Updates:
        """List the most common labels. The user's choices stay as long as they apply."""
        counts: Counter[str] = Counter()
        if has_unambiguous_column(table, "label"):
            counts.update(filter(None, (get_label(table, row) for row in table)))
        choices = [
            (f"{label[:MAX_LABEL_LENGTH]} ({count:,})", label)
            for label, count in counts.most_common(MAX_LISTED_CHOICES)
        ]
        updates = {group: gr.update(choices=choices) for group in self.label_inputs}
        if counts.keys().isdisjoint(chosen_labels):
            meanings = {}
            with suppress(InputError):
                meanings = map_labels(table.get_column_name("label") or "", counts, table.options)
            for group, truth in zip(self.label_inputs, ("fake", "real"), strict=True):
                updates[group]["value"] = [label for label in meanings if meanings[label] == truth]
        return updates | {self.labels_section: gr.update(visible=bool(counts))}


def has_unambiguous_column(table: Table, role: Role) -> bool:
    with suppress(AmbiguousTableError):
        return table.has_role(role)
    return False


def get_label(table: Table, row: Row) -> str:
    return "" if row.fault else to_writable_text(table.get_text(row, "label"))


def render_error(message: str) -> str:
    return render_fragment("error.html", message=message)


def _create_dropdown(label: str, choices: Choices) -> gr.Dropdown:
    choices = [("Automatic", AUTOMATIC), *choices]
    return gr.Dropdown(choices, value=AUTOMATIC, label=label, interactive=True, min_width=140)


def _label_choices(names: Sequence[str], samples: Mapping[str, str] | None = None) -> Choices:
    """Label each name, with its column's first value if `samples` has one."""
    labels = (f"{name}: {samples[name]}" if samples and name in samples else name for name in names)
    return [
        (to_writable_text(label[:MAX_LABEL_LENGTH]), to_writable_text(name))
        for label, name in zip(labels, names, strict=True)
    ]


def _describe_column(table: Table, role: Role, is_chosen: bool) -> dict[str, Any]:
    """The automatic choice is labelled with the column that it selects."""
    try:
        name = table.get_column_name(role)
    except AmbiguousTableError as error:
        names = list(dict.fromkeys([*error.choices, *table.filled_columns]))
        choices = [("Choose…", AUTOMATIC), ("None", ""), *_label_choices(names)]
        return gr.update(choices=choices, elem_classes="unanswered")
    choices = [("None", ""), *_label_choices(table.filled_columns)]
    if is_chosen:
        return gr.update(choices=[("Automatic", AUTOMATIC), *choices], elem_classes=[])
    others = [choice for choice in choices if choice[1] != (name or "")]
    automatic = to_writable_text(name or "None"), AUTOMATIC
    return gr.update(choices=[automatic, *others], elem_classes=[])
