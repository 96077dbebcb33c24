"""What a part is to the person who opens it. Labels lie, so content and file name count too."""

import re
from enum import Enum, auto

from gateway.message.charsets import decode
from gateway.message.mime import Part
from gateway.message.transfer import decode_base64


class Format(Enum):
    PLAIN = auto()
    HTML = auto()
    SVG = auto()
    CALENDAR = auto()
    PDF = auto()
    IMAGE = auto()
    OTHER = auto()


_BY_TYPE = {
    "text/html": Format.HTML,
    "application/xhtml+xml": Format.HTML,
    "text/x-amp-html": Format.HTML,
    "text/watch-html": Format.HTML,
    "text/enriched": Format.HTML,
    "text/richtext": Format.HTML,
    "image/svg+xml": Format.SVG,
    "text/calendar": Format.CALENDAR,
    "text/x-vcalendar": Format.CALENDAR,
    "application/ics": Format.CALENDAR,
}
_BY_EXTENSION = dict.fromkeys(("html", "htm", "shtml", "shtm", "xhtml", "xht", "hta"), Format.HTML)
_BY_EXTENSION |= {"svg": Format.SVG, "ics": Format.CALENDAR, "vcs": Format.CALENDAR}
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0|II\*\0|MM\0\*", re.S)
_LOOKS_LIKE_HTML = re.compile(rb"<(?:!doctype html|html|body|table|div|a href|br|p|font)\b", re.I)
_META_CHARSET = re.compile(
    rb"""<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s?=\s?["']?([\w-]{1,40})""", re.I
)
# Only runs longer than any word, so that visible text cannot pass for an image.
_EMBEDDED_FILE = re.compile(
    r""";base64,((?:\s*+[a-z0-9+/=]{40,}+)++(?:\s++[a-z0-9+/=]++(?=["')]))?)""", re.I | re.A
)
STYLE_ELEMENT = re.compile(r"<style\b([^<>]*+)>((?:[^<]++|<(?!/style))*+)", re.I)
_RUNS_CODE = re.compile(
    r"<(?:\w{1,40}:script|iframe|embed)\b|javascript:"
    r"""|[\s"'/]on(?:load|error|click|focus|begin|toggle|(?:mouse|animation|page)\w++)\s*+=""",
    re.I,
)
# Reading more than any of these can take tens of milliseconds.
_MANY_TAGS, _MANY_LINKS, _MUCH_CSS = 5000, 1000, 32_000

_RISKY_EXTENSIONS = {
    "executable-attachment": """exe scr pif bat cmd js jse vbs vbe wsf wsh hta lnk msi msix jar
        ps1 cpl reg chm apk iso img vhd vhdx one url xll docm xlsm pptm xlam""",
    "archive-attachment": "rar 7z ace arj cab lzh z r00 uue",
}
_SIGNALS = {each: signal for signal, listed in _RISKY_EXTENSIONS.items() for each in listed.split()}


def extension(part: Part) -> str:
    _, dot, ending = part.filename.rpartition(".")
    return ending.lower() if dot else ""


def attachment_signal(part: Part) -> str | None:
    if part.content.startswith(b"MZ") and b"PE\0\0" in part.content[:1024]:
        return "executable-attachment"
    return _SIGNALS.get(extension(part))


def formats_of(part: Part) -> list[Format]:
    """What it is when shown in the message and, if that differs, when saved and opened."""
    is_text = part.type.startswith(("text/", "message/"))
    labelled = _BY_TYPE.get(part.type, Format.PLAIN if is_text else Format.OTHER)
    if part.type == "text/x-unlabelled" and _LOOKS_LIKE_HTML.search(part.content):
        labelled = Format.HTML
    elif part.type == "text/x-mislabelled" and _LOOKS_LIKE_HTML.search(part.content):
        # Some clients guess, and the rest show it as plain text (RFC 2045, section 5.2).
        return [Format.HTML, Format.PLAIN]
    if is_text and not part.filename:
        return [labelled]
    opened = _when_opened(part)
    if opened is None or opened is labelled:
        return [labelled]
    shown_as_labelled = labelled is not Format.OTHER and not part.attached
    return [labelled, opened] if shown_as_labelled or labelled is Format.HTML else [opened]


def _when_opened(part: Part) -> Format | None:
    ending = extension(part)
    if ending in _BY_EXTENSION:
        return _BY_EXTENSION[ending]
    if ending == "txt":
        return Format.PLAIN
    is_image = is_raster(part.content)
    if b"%PDF-" in part.content[:1024] and (not is_image or "pdf" in part.type + ending):
        return Format.PDF
    return Format.IMAGE if is_image else None


def markup_of(part: Part) -> tuple[str, list[bytes]]:
    """The decoded markup without the files embedded in it, and the images among those."""
    charset = part.charset
    if not charset and (declared := _META_CHARSET.search(part.content, 0, 2048)):
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        charset = declared[1].decode().lower().replace("utf-16", "utf-8")
    pieces = _EMBEDDED_FILE.split(decode(part.content, charset))
    if len(pieces) == 1:
        return pieces[0], []
    files = (decode_base64(each.encode()) for each in dict.fromkeys(pieces[1::2]))
    images = [each for each in files if is_raster(each) or is_drawing_with_text(each)]
    return ";base64,".join(pieces[::2]), images


def is_raster(file: bytes) -> bool:
    return bool(_IMAGE.match(file))


def is_drawing_with_text(file: bytes) -> bool:
    return b"<svg" in file[:1024] and b"<text" in file


def runs_code(markup: str) -> bool:
    """Whether it may do so by other means than a <script>."""
    return bool(_RUNS_CODE.search(markup))


def is_long_text(text: str) -> bool:
    return text.count("://") > _MANY_LINKS


def is_long_markup(markup: str) -> bool:
    if len(markup) < _MUCH_CSS // 2:
        return False
    if markup.count("<") > _MANY_TAGS or is_long_text(markup):
        return True
    sheets = STYLE_ELEMENT.findall(markup) if len(markup) > _MUCH_CSS else ()
    return sum(len(sheet) for _, sheet in sheets) > _MUCH_CSS
