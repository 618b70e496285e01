"""Dates in any notation. An ambiguous one, such as 01/02/2024, is never guessed."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import dateutil.parser

from gramufen.errors import InputError
from gramufen.inputs.tables.cells import to_text
from gramufen.inputs.tables.options import DATE_ORDERS, DateOrder

NUMERIC_DATE = re.compile(r"(\d{1,4})[./-] ?(\d{1,2})[./-] ?(\d{1,4})(?!\d)")


def parse_date(value: Any, orders: Collection[DateOrder] = DATE_ORDERS) -> str | None:
    """YYYY-MM-DD, or None for an empty `value`. `orders` applies where the value is ambiguous."""
    text = to_text(value).strip()
    if not text:
        return None
    if NUMERIC_DATE.match(text):
        by_order = parse_numeric_date(text)
        dates = {by_order[order] for order in orders if order in by_order} or {*by_order.values()}
    else:
        dates = _parse_free_form_date(text)
    if len(dates) != 1:
        raise InputError(f"The date {text[:40]!r} is not clear. Write it as YYYY-MM-DD.")
    return dates.pop().isoformat()


def infer_date_orders(values: Iterable[Any]) -> Collection[DateOrder]:
    """The orders that fit all of a column's `values`; every order if they contradict each other."""
    orders = set(DATE_ORDERS)
    for value in values:
        text = to_text(value).strip()
        if not text[:4].isdecimal():  # An ISO date among the others says nothing about them.
            orders &= parse_numeric_date(text).keys() or orders
    return orders or DATE_ORDERS


def parse_numeric_date(text: str) -> dict[DateOrder, date]:
    """The date under each order that gives a valid one."""
    dates: dict[DateOrder, date] = {}
    if match := NUMERIC_DATE.match(text):
        for order in DATE_ORDERS:
            year, month, day = (match[1 + order.index(part)] for part in "ymd")
            year_format = "%Y" if len(year) == 4 else "%y"
            with suppress(ValueError):
                iso_text = f"{int(year):0{len(year)}}-{int(month)}-{int(day):0{len(day)}}"
                dates[order] = datetime.strptime(iso_text, f"{year_format}-%m-%d").date()
    return dates


def _parse_free_form_date(text: str) -> set[date]:
    """Two attempts with different defaults, so that a missing part gives two dates."""
    text = re.sub("[年月日]", " ", text[:80])
    if not re.search(r"\d{4}", text):
        return set()
    attempts = [(not text[:4].isdecimal(), datetime(2000, 1, 1)), (False, datetime(2004, 3, 3))]
    try:
        return {
            dateutil.parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
            for day_first, default in attempts
        }
    except (ValueError, OverflowError):
        return set()
