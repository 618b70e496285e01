"""Capture device and dates from EXIF and XMP, which are unsigned."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from gramufen.evidence.provenance.tags import Tags, sanitize_text

LOCAL_TIME_LENGTH = len("2012-10-29T18:00:00")
UTC_OFFSET_STEP = timedelta(minutes=15)
MAX_GPS_LAG = timedelta(minutes=2)  # A camera's last fix is a little older than its photo.


def get_camera(tags: Tags) -> str | None:
    make, model = (_get_device_field(tags, field) for field in ("Make", "Model"))
    brand = make.lower().partition(" ")[0]  # "NIKON CORPORATION" makes the "NIKON D750".
    return sanitize_text(model if model.lower().startswith(brand) else f"{make} {model}")


def get_software(tags: Tags) -> str | None:
    names = tags.get_values("Software", "CreatorTool")
    return next(filter(None, map(sanitize_text, names)), None)


def get_capture_date(tags: Tags) -> str | None:
    """Return ISO 8601, with a UTC offset only if the metadata determines one."""
    xmp_dates = [
        tags.xmp.get(name, "") for name in ("DateTimeOriginal", "DateCreated", "CreateDate")
    ]
    date = _select_date(_get_exif_date(tags, "DateTimeOriginal", "OffsetTimeOriginal"), *xmp_dates)
    if date is not None and len(date) == LOCAL_TIME_LENGTH:
        return _infer_offset_from_gps(date, tags) or date
    return date


def get_modification_date(tags: Tags, capture_date: str | None) -> str | None:
    """Return None if it is the same local time or the same instant as `capture_date`."""
    date = _select_date(
        _get_exif_date(tags, "DateTime", "OffsetTime"), tags.xmp.get("ModifyDate", "")
    )
    if date is None or capture_date is None:
        return date
    is_same = date[:LOCAL_TIME_LENGTH] == capture_date[:LOCAL_TIME_LENGTH]
    with suppress(ValueError):  # A year or a month is no instant.
        is_same |= datetime.fromisoformat(date) == datetime.fromisoformat(capture_date)
    return None if is_same else date


def has_location(tags: Tags) -> bool:
    """A camera without a fix writes zeros, or marks its measurement void."""
    if tags.gps.get("GPSStatus") == "V":
        return False
    coordinates: list[float] = []
    for name in "GPSLatitude", "GPSLongitude":
        value = tags.gps.get(name) or tuple(re.findall(r"\d+", tags.xmp.get(name, "")))
        with suppress(TypeError, ValueError):
            coordinates.extend(map(float, value if isinstance(value, tuple) else [value]))
    return any(math.isfinite(number) and number != 0 for number in coordinates)


def _get_device_field(tags: Tags, field: str) -> str:
    name = tags.exif.get(field) or tags.xmp.get(field, "")
    return "" if "{" in name else name  # ComfyUI keeps its settings in these fields.


def _get_exif_date(tags: Tags, date_tag: str, offset_tag: str) -> str:
    offset = tags.exif.get(offset_tag, "")
    is_offset = re.fullmatch(r"[+-][01]\d:[0-5]\d|Z", offset)
    return tags.exif.get(date_tag, "") + (offset if is_offset else "")


def _select_date(*values: str) -> str | None:
    """Return the first valid date in `values`, with the UTC offset of any equal one."""
    dates = list(filter(None, map(_to_iso_date, values)))
    if not dates:
        return None
    return max((date for date in dates if date.startswith(dates[0])), key=len)


def _to_iso_date(value: str) -> str | None:
    text = re.sub(r"^(\d{4})[:/](\d\d)[:/]", r"\1-\2-", value)
    if re.fullmatch(r"[12]\d{3}(-(0[1-9]|1[0-2]))?", text):  # XMP allows a year or a month.
        return text
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        return None
    has_time = len(text) > len("2012-10-29")
    return parsed.isoformat(timespec="seconds") if has_time else parsed.date().isoformat()


def _infer_offset_from_gps(local_time: str, tags: Tags) -> str | None:
    """Add to `local_time` its difference from the GPS timestamp, which is in UTC."""
    try:
        hours, minutes, seconds = map(float, tags.gps["GPSTimeStamp"])
        day = datetime.strptime(tags.gps["GPSDateStamp"], "%Y:%m:%d").replace(tzinfo=UTC)
        fix = day + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    clock = datetime.fromisoformat(local_time)
    difference = clock.replace(tzinfo=UTC) - fix
    offset = round(difference / UTC_OFFSET_STEP) * UTC_OFFSET_STEP
    if abs(difference - offset) > MAX_GPS_LAG or abs(offset) > timedelta(hours=14):
        return None
    return clock.replace(tzinfo=timezone(offset)).isoformat()
