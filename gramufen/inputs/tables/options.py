"""The options for reading a table, and the error that asks for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from gramufen.errors import InputError

Role = Literal[
    "text", "image", "video", "label", "id", "event", "split", "date", "source",
    "claim", "rating", "publisher", "url", "title", "note", "reviewer",
]  # fmt: skip
ROLES: tuple[Role, ...] = get_args(Role)
DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
MAX_LISTED_CHOICES = 30


@dataclass(frozen=True)
class TableOptions:
    """An option that is None is inferred from the file, or raises `AmbiguousTableError`."""

    encoding: str | None = None
    sheet: str | None = None  # Of a workbook, or the key of a list in a JSON object.
    delimiter: str | None = None
    quoted: bool | None = None  # Whether quotation marks enclose cells, or are only text.
    header_row: int | None = None  # 0 for a table without a header.
    columns: Mapping[Role, str] = field(default_factory=dict)  # An empty name means no column.
    fake_labels: tuple[str, ...] = ()
    real_labels: tuple[str, ...] = ()
    date_order: DateOrder | None = None


class AmbiguousTableError(InputError):
    """The file can be read in several ways. The page offers `choices`; a command names a flag."""

    def __init__(
        self,
        question: str,
        setting: str,
        choices: Sequence[str],
        *,
        samples: Mapping[str, str] | None = None,
        is_value_rejected: bool = False,
    ) -> None:
        """`is_value_rejected` means that `setting` was given, with a value not in `choices`."""
        super().__init__(question, setting, choices)
        self.question = question
        self.setting = setting  # A role, or the name of an option.
        self.choices = list(choices)
        self.samples = dict(samples or {})  # The first value of each unnamed column in `choices`.
        self.is_value_rejected = is_value_rejected

    def __str__(self) -> str:
        choices = format_choices(self.choices, self.samples)
        if self.is_value_rejected:
            return f"{self.question} Valid values: {choices}."
        is_role = self.setting in ROLES
        flag = f"--column {self.setting}=NAME" if is_role else f"--{self.setting} VALUE"
        return f"{self.question} Say which with {flag}: {choices}."


def format_choices(names: Sequence[str], samples: Mapping[str, str] | None = None) -> str:
    samples = samples or {}
    text = ", ".join(
        f"{name[:60]!r} ({samples[name][:40]!r})" if name in samples else repr(name[:60])
        for name in names[:MAX_LISTED_CHOICES]
    )
    omitted_count = len(names) - MAX_LISTED_CHOICES
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text
