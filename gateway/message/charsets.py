"""Bytes to text, with charset labels read the way mail clients read them."""

import codecs
import re
from functools import lru_cache

import webencodings
from webencodings.labels import LABELS

# Senders label text with a small charset and write its superset. The rest are labels in use in
# mail that the WHATWG Encoding Standard leaves out.
_CODECS = {
    "gbk": "gb18030",
    "cp936": "gb18030",
    "ms936": "gb18030",
    "euc-cn": "gb18030",
    "shift_jis": "cp932",
    "cp932": "cp932",
    "cp949": "cp949",
    "cp950": "cp950",
    "cp850": "cp850",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-jp-2": "iso2022_jp_2",
    "iso-2022-kr": "iso2022_kr",
    "hz-gb-2312": "hz",
    "utf-7": "utf-7",
    "unicode-1-1-utf-7": "utf-7",
    "utf-32": "utf-32",
}
_WESTERN = "cp1252"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Many clients do not know these, and show text that does not fit them as it stands.
_SELDOM_KNOWN = ("utf-7", "utf-32", "hz", "iso2022_kr")
_WORD_WITH_UTF8 = re.compile(rb"((?<![^\s<>])[^\s<>]*?[\xc2-\xf4][\x80-\xbf][^\s<>]*+)")


def _squeezed(label: str) -> str:
    return re.sub(r"[\W_]", "", label)


_LABELS = {_squeezed(label): label for label in LABELS}


@lru_cache(maxsize=256)
def _codec(label: str) -> str:
    if label in _CODECS:
        return _CODECS[label]
    encoding = webencodings.lookup(_LABELS.get(_squeezed(label), ""))
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return _WESTERN
    return _CODECS.get(encoding.name) or str(encoding.codec_info.name)


def decode(data: bytes, label: str = "") -> str:
    codec = _codec(label[:40].strip().lower())
    if data.startswith(_BYTE_ORDER_MARKS) and codec != "utf-32":
        codec = "utf-16"
    elif codec == "utf-8" or data.startswith(codecs.BOM_UTF8):
        return data.removeprefix(codecs.BOM_UTF8).decode(errors="replace")
    elif codec == _WESTERN:
        return _western_or_utf8(data)
    elif codec in _SELDOM_KNOWN:
        try:
            # UTF-7 lets lone surrogates through.
            return data.decode(codec).encode(errors="replace").decode()
        except UnicodeDecodeError:
            return _western_or_utf8(data)
    return data.decode(codec, "replace")


def _western_or_utf8(data: bytes) -> str:
    """UTF-8 often comes undeclared. Each word decides for itself, so that none garbles another."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        has_utf8 = len(data.decode(errors="replace")) < len(data)
        return "".join(map(_word, _WORD_WITH_UTF8.split(data) if has_utf8 else [data]))


def _word(data: bytes) -> str:
    text = data.decode(errors="replace")
    is_utf8 = len(data) - len(text) > 2 * text.count("\ufffd")
    return text if is_utf8 else data.decode(_WESTERN, "replace")
