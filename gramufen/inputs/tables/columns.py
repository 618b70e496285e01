"""Which column fills which role, under the names that people and tools give them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from gramufen.errors import InputError
from gramufen.inputs.tables.cells import deserialize_cell, is_filled, normalize_name, to_text
from gramufen.inputs.tables.options import AmbiguousTableError, Role, format_choices

FULL_TEXT_NAME = "fulltext"  # Exports that truncate `text` put the whole text here.
# In `normalize_name` form. An earlier line wins; two columns of one line are ambiguous.
COLUMN_NAMES: dict[Role, list[str]] = {
    "text": [
        "text",
        "posttext tweettext tweet post content rawcontent caption claim claimreviewed message body "
        "statement postbodytext texto texte testo tekst текст 文本 内容 正文 微博内容",
        FULL_TEXT_NAME,
        "headline hitsentence openingtext",
    ],
    "image": [
        "image",
        "imagepath imagefile imagename imagefilename images photo photos picture img imgpath "
        "imagen imagem foto bild 图片 图像 照片",
        "file filename",
        "imageurl",
        "imageurls",
        "photourl",
        "mediaurl",
    ],
    "video": ["video", "videos videopath videofile 视频"],
    "label": [
        "label",
        "class verdict veracity rating ruling truth groundtruth target fake isfake 标签",
    ],
    "rating": ["rating", "verdict veracity reviewrating textualrating alternatename", "label"],
    "id": ["id", "idstr", "imageid postid tweetid 编号", "itemid"],
    "event": ["event", "topic story 事件"],
    "split": ["split", "set subset partition"],
    "date": ["date", "firstseen earliestdate datepublished reviewdate 日期", "timestamp createdat"],
    "source": ["source", "来源"],
    "claim": ["claim", "claimreviewed claimtext statement"],
    "publisher": ["publisher", "factchecker checker organization organisation outlet"],
    "url": ["url", "reviewurl factcheckurl checkurl", "link", "permalink"],
    "title": ["title", "headline"],
    "note": ["note", "notes", "remark remarks", "comment comments"],
    "reviewer": ["reviewer", "checkedby reviewedby"],
}
POST_ROLES: tuple[Role, ...] = ("text", "image", "video", "claim")  # A table has at least one.
# Used for the text if nothing else is, but too common to identify a header.
FALLBACK_TEXT_NAMES = "description desc title selftext"
# Objects that hold the post itself, unlike `user` or `quoted_status`.
WRAPPER_NAMES = frozenset(
    "tweet extendedtweet notetweet data legacy post record node item message caption content body "
    "text attributes fields source result object notetweetresults".split()
)
NUMBERED_IMAGE_NAME = re.compile(r"(image|photo|picture|img)s?/?\d+")  # image_2, or images/1.
MAX_NESTING_DEPTH = 8


class Field(NamedTuple):
    """A column, or a value nested in its cells."""

    name: str  # Unique, such as tweet.full_text.
    base_name: str  # Such as fulltext.
    column_index: int
    keys: tuple[str, ...] = ()

    def get_value(self, cells: Sequence[Any]) -> Any:
        value = cells[self.column_index]
        for key in self.keys:
            parent = deserialize_cell(value)
            if isinstance(parent, list):
                parent = _wrap_first_object(parent)
            value = parent.get(key) if isinstance(parent, dict) else None
        return value


def get_roles(name: Any) -> set[Role]:
    """The roles that a column called `name` can fill."""
    return _ROLES_BY_NAME.get(get_base_name(to_text(name)), set())


def get_base_name(name: str) -> str:
    """`tweet.full_text` gives fulltext and `images/0` images, but `user.image` userimage."""
    *parents, leaf = re.split("[./]", name[:200].strip().removesuffix("/0"))
    if not all(map(is_wrapper_name, parents)):
        return normalize_name(name)
    is_long_tweet = leaf == "text" and "notetweet" in map(normalize_name, parents)
    return FULL_TEXT_NAME if is_long_tweet else normalize_name(leaf)


def is_wrapper_name(name: str) -> bool:
    return normalize_name(name) in WRAPPER_NAMES


def iter_filled_keys(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The key path of each value in a cell: () for a plain cell, and nothing for an empty one."""
    if isinstance(value, dict) and isinstance(value.get("bytes"), bytes):
        value = value["bytes"]  # An embedded file is one value.
    if not isinstance(value, dict) and is_filled(value):
        yield keys
    if isinstance(value, list):
        value = _wrap_first_object(value)
    if isinstance(value, dict) and len(keys) < MAX_NESTING_DEPTH:
        for key, nested_value in value.items():
            yield from iter_filled_keys(nested_value, (*keys, key))


def find_named_field(fields: Sequence[Field], role: Role, name: str) -> Field:
    exact = [field for field in fields if field.name == name]
    similar = [field for field in fields if normalize_name(field.name) == normalize_name(name)]
    if not similar and not exact:
        names = format_choices([field.name for field in fields])
        raise InputError(f"There is no column {name!r} for the {role}. The table has {names}.")
    return (exact or similar)[0]


def find_role_fields(fields: Sequence[Field], filled: Collection[Field], role: Role) -> list[Field]:
    """The fields that may hold a row's value for `role`, in order of preference."""
    filled_fields = [field for field in fields if field in filled]
    best = select_best_named(filled_fields, role)
    if len(best) > 1:
        question = f"Several columns could hold the {role}."
        raise AmbiguousTableError(question, role, [field.name for field in best])
    if role == "image":
        best += [field for field in filled_fields if NUMBERED_IMAGE_NAME.fullmatch(field.base_name)]
    if not best:
        empty = select_best_named(fields, role)[:1]
        nested = [field for field in filled_fields if field.keys]
        parent_indices = {field.column_index for field in nested}
        if role == "text" and empty and empty[0].column_index in parent_indices:
            names = [field.name for field in nested]
            raise AmbiguousTableError("The text is in a nested field.", role, names)
        return empty
    if role == "text":
        full_texts = [field for field in fields if field.base_name == FULL_TEXT_NAME]
        full_texts.sort(key=lambda field: -len(field.name))  # An extended text is nested deeper.
        return list(dict.fromkeys([*full_texts, *best]))
    return best


def select_best_named(fields: Sequence[Field], role: Role) -> list[Field]:
    """The least nested of the fields whose name ranks highest for `role`."""
    fallback = [FALLBACK_TEXT_NAMES] if role == "text" else []
    for names in COLUMN_NAMES[role] + fallback:
        matches = [field for field in fields if field.base_name in names.split()]
        if matches:
            min_depth = min(len(field.keys) for field in matches)
            return [field for field in matches if len(field.keys) == min_depth]
    return []


def _wrap_first_object(items: list[Any]) -> dict[str, Any]:
    """The first of a list of objects under the key 0, as in `edges.0.node.text`."""
    return {"0": items[0]} if items and isinstance(items[0], dict) else {}


def _index_roles_by_name() -> dict[str, set[Role]]:
    roles: dict[str, set[Role]] = {}
    for role, ranks in COLUMN_NAMES.items():
        for name in " ".join(ranks).split():
            roles.setdefault(name, set()).add(role)
    return roles


_ROLES_BY_NAME = _index_roles_by_name()
