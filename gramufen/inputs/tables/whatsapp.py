"""WhatsApp's exported chats, from Android and iOS in any locale, and messages copied from it."""

import re
from collections.abc import Iterator

from gramufen.inputs.tables.encoding import detect_encoding
from gramufen.inputs.tables.image_cells import MEDIA_SUFFIXES
from gramufen.inputs.tables.options import TableOptions
from gramufen.inputs.tables.sheet import Row, Sheet, Snapshot

COLUMNS = ["date", "time", "sender", "text", "image"]
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}\.?"
# A word such as "PM", "à" or "下午" may precede or follow the digits.
TIME = r"[^\d\[\],،-]{0,12}\d{1,2}[:.]\d\d(?:[:.]\d\d)?[^\d\[\],،–-]{0,16}?"
MESSAGE_PREFIXES = [
    re.compile(rf"(?P<date>{DATE})[,،]?\s(?P<time>{TIME})\s[-–]\s"),  # Android.
    re.compile(rf"\[(?P<date>{DATE})[,،]?\s(?P<time>{TIME})\]\s"),  # iOS.
    re.compile(rf"\[(?P<time>{TIME})[,،]\s(?P<date>{DATE})\]\s"),  # Copied from WhatsApp Web.
]
# "<attached: NAME>" on iOS and "NAME (file attached)" on Android, with the words translated.
ATTACHMENT = re.compile(
    rf"<[^<>:：\n]{{1,30}}[:：] ?([^<>\n]{{1,200}}\.(?:{MEDIA_SUFFIXES})) ?>"
    rf"|\A([^\n]{{1,200}}\.(?:{MEDIA_SUFFIXES})) ?[(（][^()\n]{{1,30}}[)）]",
    re.I,
)
# Such as "<Media omitted>" and "<This message was edited>".
TRAILING_NOTICE = re.compile(r"<[^\W\d][^<>\n]{1,40}>\Z")
# On iOS, a text that the app wrote itself begins with a direction mark.
IOS_NOTICE = re.compile(r"\[[^\n]{1,200}?: \u200e")


def open_chat(file: Snapshot, options: TableOptions) -> Sheet | None:
    """None if `file` does not begin with a message, or `options` describe delimited text."""
    if options.delimiter or options.header_row is not None:
        return None
    encoding = detect_encoding(file, options.encoding)
    first_line = DIRECTION_MARKS.sub("", next(filter(str.strip, file.open_text(encoding)), ""))
    prefix = next((pattern for pattern in MESSAGE_PREFIXES if pattern.match(first_line)), None)
    if prefix is None:
        return None

    def iter_messages() -> Iterator[tuple[int, str]]:
        start, lines = 0, list[str]()
        for line_number, line in enumerate(file.open_text(encoding), start=1):
            if prefix.match(DIRECTION_MARKS.sub("", line)):
                if start:
                    yield start, "\n".join(lines)
                start, lines = line_number, []
            lines.append(line.rstrip("\r\n"))
        yield start, "\n".join(lines)

    def iter_rows() -> Iterator[Row]:
        for line_number, message in iter_messages():
            if cells := _parse_message(message, prefix):
                yield Row(line_number, cells)

    note = "The file was read as a WhatsApp chat, without the app's own notices."
    return Sheet(iter_rows, Row(0, COLUMNS), encoding=encoding, notes=[note])


def _parse_message(message: str, prefix: re.Pattern[str]) -> list[str] | None:
    """A message's cells; None for a notice from the app, or a placeholder for omitted media."""
    is_ios_notice = IOS_NOTICE.match(message.lstrip("\u200e"))
    message = DIRECTION_MARKS.sub("", message)
    match = prefix.match(message)
    assert match
    sender, *rest = re.split(r":\s|：", message[match.end() :], maxsplit=1)
    if not rest or "\n" in sender:
        return None
    text, image = rest[0].strip(), ""
    if attachment := ATTACHMENT.search(text):
        image = attachment[1] or attachment[2]
        text = text.replace(attachment[0], "")
    elif is_ios_notice and "\n" not in text:
        return None
    text = TRAILING_NOTICE.sub("", text).strip()
    return [match["date"], match["time"].strip(), sender, text, image] if text or image else None
