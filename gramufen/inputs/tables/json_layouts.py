"""Location of the posts in a JSON file that is not a plain list of them."""

from itertools import zip_longest
from typing import Any

from gramufen.errors import InputError
from gramufen.inputs.tables.cells import normalize_name
from gramufen.inputs.tables.columns import is_wrapper_name, iter_filled_keys
from gramufen.inputs.tables.header import MAX_HEADER_ROW, has_post_column
from gramufen.inputs.tables.options import AmbiguousTableError, TableOptions

# Keys under which APIs return their results, unlike a post's own `comments` or `media`.
RESULT_KEYS = frozenset(
    "data result results response items list records rows hits children feed posts tweets "
    "statuses messages".split()
)


def parse_data_frame(document: dict[str, Any], options: TableOptions) -> list[Any] | None:
    """The rows of an object that holds a table by column, by id or "split", as pandas saves it."""
    names, values = list(document), list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], cells, strict=True)) for cells in document["data"]]
    if all(isinstance(value, list) and not _is_object_list(value) for value in values):
        return [dict(zip(names, cells, strict=True)) for cells in zip_longest(*values)]
    if not all(isinstance(value, dict) for value in values):
        return None
    if all(key.isdecimal() for value in values for key in value):
        return [{name: document[name].get(key) for name in names} for key in values[0]]
    if not any(map(is_wrapper_name, names)) and all(_is_post(value, options) for value in values):
        return [{"key": name} | document[name] for name in names]
    return None


def find_posts_key(
    file_name: str, first: Any, is_whole_file: bool, options: TableOptions
) -> str | None:
    """The key of the list of posts in the file's first object, or None if that is itself a post."""
    lists = {key: items for key, items in find_lists(first).items() if _is_object_list(items)}
    if options.sheet is not None:
        if not lists:
            raise InputError(f"{file_name} has no named lists, so leave the sheet unspecified.")
        if options.sheet not in lists:
            question = f"{file_name} has no list {options.sheet!r}."
            raise AmbiguousTableError(question, "sheet", list(lists), is_value_rejected=True)
        return options.sheet

    post_keys = [key for key, items in lists.items() if _is_post_list(items, options)]
    result_keys = [key for key in lists if _is_result_key(key)]
    candidates = [key for key in result_keys if key in post_keys]
    if candidates:  # Beside results, `message` is the API's status.
        first = {key: value for key, value in first.items() if key != "message"}
    if _is_post(first, options):
        return None
    if not candidates:
        candidates = (post_keys or result_keys or list(lists)) if is_whole_file else result_keys
    if len(candidates) > 1:
        raise AmbiguousTableError(f"{file_name} has several lists of posts.", "sheet", candidates)
    return next(iter(candidates), None)


def find_lists(document: Any, prefix: str = "") -> dict[str, list[Any]]:
    """An object's lists and those one level down, under keys such as hits.hits."""
    lists = {}
    for key, value in document.items() if isinstance(document, dict) else ():
        if isinstance(value, list):
            lists[prefix + key] = value
        elif not prefix:
            lists.update(find_lists(value, f"{key}."))
    return lists


def _is_result_key(key: str) -> bool:
    return all(normalize_name(part) in RESULT_KEYS for part in key.split("."))


def _is_object_list(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], dict)


def _is_post_list(items: list[Any], options: TableOptions) -> bool:
    return any(_is_post(item, options) for item in items[:MAX_HEADER_ROW])


def _is_post(record: Any, options: TableOptions) -> bool:
    return has_post_column((".".join(keys) for keys in iter_filled_keys(record)), options)
