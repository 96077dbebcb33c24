"""The MIME tree (RFC 2045, 2046), split on bytes. Where clients disagree, it holds each reading."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from gateway.message.charsets import decode
from gateway.message.headers import decode_words, field_text, split_leniently
from gateway.message.limits import KIB, Heavy, Limits
from gateway.message.transfer import readings

_CONTENT_FIELD = re.compile(
    rb"\ncontent-(type|transfer-encoding|disposition)[ \t]*+(:.*+(?:\n[ \t].*+)*+)", re.I
)
_STRAY_LINE = re.compile(rb"\n(?![ \t]|[!-9;-~]++[ \t]*+:|>?From )(.++)")
_COMMENT = re.compile(r"\([^()]*+\)")
_TYPE = re.compile(r"\s*+\"?([\w.+-]++)\s*+/\s*+([\w.+-]++)")
_TOKEN = re.compile(r"[\w-]++")
_PARAMETER = re.compile(
    r"""[;\s]([\w-]++)(?:\*(\d{1,4}))?(\*?) ?= ?(?:"((?:[^"\\]|\\.)*+)"?|([^;]*+))"""
)
_SMIME_TYPES = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_MESSAGE_TYPES = ("message/rfc822", "message/global", "message/news", "message/partial")
_SIGNED_CONTENT = re.compile(rb"content-type:", re.I)
_FIRST_DELIMITER = re.compile(rb"^--(\S{1,200}+)[ \t]*+\r?\ncontent-", re.I | re.M)
_LIGHT_PARTS, _LIGHT_EXPANSION = 40, 1024 * KIB
_LONGEST_CACHED = 200


@dataclass(slots=True)
class Part:
    head: bytes
    type: str
    parameters: Mapping[str, str]
    charset: str = ""
    filename: str = ""
    attached: bool = False
    content: bytes = b""
    children: list["Part"] = field(default_factory=list)

    def leaves(self) -> list["Part"]:
        if not self.children:
            return [self]
        return [leaf for child in self.children for leaf in child.leaves()]


def parameters(value: str) -> dict[str, str]:
    """The parameters of a Content- field, with RFC 2231 sections joined and decoded."""
    plain: dict[str, str] = {}
    sections: dict[str, dict[int, tuple[str, str]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value):
        text = re.sub(r"\\(.)", r"\1", quoted) if "\\" in quoted else quoted or bare.strip()
        if number or star:
            sections.setdefault(name.lower(), {})[int(number or 0)] = (star, text)
        else:
            plain.setdefault(name.lower(), text)
    for name, numbered in sections.items():
        charset, data = "", []
        for number, (star, text) in sorted(numbered.items()):
            if star and number == 0 and text.count("'") >= 2:
                charset, _, text = text.split("'", 2)
            data.append(unquote_to_bytes(text) if star else text.encode())
        plain[name] = decode(b"".join(data), charset)
    return plain


class MimeParser:
    """Parses one message, counting it against the limits."""

    def __init__(self, limits: Limits, light: bool = False) -> None:
        """A `light` one raises Heavy long before it reaches them."""
        self.limits = limits
        self._light = light
        self.defects: list[str] = []
        # How many of those lie in attached messages.
        self.enclosed_defects = 0
        self._parts = 0
        self._expansion = 0

    def parse(self, raw: bytes) -> Part:
        if b"\n" not in raw:
            raw = raw.replace(b"\r", b"\n")
        return self._entity(raw, 0, "text/plain")

    def _entity(self, raw: bytes, depth: int, default_type: str) -> Part:
        head, body = split_leniently(raw)
        self.limits.check("header_size", len(head))
        self.limits.check("nesting", depth)
        found: dict[bytes, list[str]] = {}
        for name, value in _CONTENT_FIELD.findall(b"\n" + head):
            found.setdefault(name.lower(), []).append(field_text(value))
        types = found.get(b"type") or [default_type]
        encodings = list(map(_token, found.get(b"transfer-encoding", ()))) or [""]
        disposition = found.get(b"disposition", [""])[0]

        # Of a repeated field, some clients take the first and some the last.
        labels = [(types[0], encodings[0])]
        if (types[-1], encodings[-1]) not in labels:
            labels.append((types[-1], encodings[-1]))
            self.defects.append("a part has conflicting Content- headers")
        versions = []
        for content_type, encoding in labels:
            for content in _contents(body, content_type, encoding):
                part = _labelled(head, content_type, disposition)
                self._fill(part, content, depth)
                versions.append(part)
        if stray := _STRAY_LINE.findall(head):
            # Some clients take the first line that is no field for the start of the body.
            versions.append(Part(b"", "text/plain", {}, attached=True, content=b"\n".join(stray)))
        if len(versions) == 1:
            return versions[0]
        return Part(head, "multipart/alternative", {}, children=versions[::-1])

    def _fill(self, part: Part, content: bytes, depth: int) -> None:
        self._parts += 1
        self._expansion += len(content)
        self.limits.check("parts", self._parts)
        self.limits.check("expansion", self._expansion)
        if self._light and (self._parts > _LIGHT_PARTS or self._expansion > _LIGHT_EXPANSION):
            raise Heavy
        if part.type.startswith("multipart/"):
            default = "message/rfc822" if part.type == "multipart/digest" else "text/plain"
            bodies = self._bodies(content, part.parameters.get("boundary", ""))
            part.children = [self._entity(body, depth + 1, default) for body in bodies]
            if not bodies:
                part.type = "text/x-unlabelled"
        elif part.type in _MESSAGE_TYPES or (
            part.filename.lower().endswith((".eml", ".mht", ".mhtml")) and part.type != "text/html"
        ):
            part.type = "message/rfc822"
            outside = len(self.defects) - self.enclosed_defects
            part.children = [self._entity(content, depth + 1, "text/plain")]
            self.enclosed_defects = len(self.defects) - outside
        elif part.type in _SMIME_TYPES and (signed := _SIGNED_CONTENT.search(content, 0, 256)):
            # Opaque signing wraps the content without encrypting it, and clients show it.
            inner = content[signed.start() :].partition(b"\x00\x00\x00\x00")[0]
            part.children = [self._entity(inner, depth + 1, "text/plain")]
            part.attached = False
        if not part.children:
            part.content = content

    def _bodies(self, content: bytes, boundary: str) -> list[bytes]:
        if bodies := self._split(content, boundary.rstrip().encode()):
            return bodies
        self.defects.append("a multipart's boundary never appears")
        used = _FIRST_DELIMITER.search(content)
        return self._split(content, used[1]) if used else []

    def _split(self, content: bytes, boundary: bytes) -> list[bytes]:
        if not boundary:
            return []
        content = b"\n" + content
        delimiter = b"\n--" + boundary
        bodies: list[bytes] = []
        start = position = 0
        while (found := content.find(delimiter, position)) >= 0:
            after = found + len(delimiter)
            position = content.find(b"\n", after)
            if position < 0:
                position = len(content)
            rest = content[after:position].strip()
            if rest not in (b"", b"--"):
                continue
            if start:
                bodies.append(content[start:found].removesuffix(b"\r"))
                self.limits.check("parts", len(bodies))
            # Some clients read on after the closing delimiter, so later parts count too.
            start = 0 if rest else position + 1
        if start and content[start:].strip():
            bodies.append(content[start:])
        return bodies


def _token(value: str) -> str:
    token = _TOKEN.search(_COMMENT.sub("", value) if "(" in value else value)
    return token[0].lower() if token else ""


def _contents(body: bytes, content_type: str, encoding: str) -> list[bytes]:
    # A multipart may not be encoded (RFC 2045, section 6.4), so such a label is mostly wrong.
    is_multipart = content_type[:10].lower() == "multipart/"
    if is_multipart and (body.startswith(b"--") or b"\n--" in body):
        return [body]
    return readings(body, encoding)


def _labelled(head: bytes, content_type: str, disposition: str) -> Part:
    label = _label_cached if len(content_type) + len(disposition) < _LONGEST_CACHED else _label
    return Part(head, *label(content_type, disposition))


def _label(content_type: str, disposition: str) -> tuple[str, Mapping[str, str], str, str, bool]:
    named = _TYPE.match(_COMMENT.sub("", content_type))
    media_type = f"{named[1]}/{named[2]}".lower() if named else "text/x-mislabelled"
    given = parameters(content_type)
    charset = given.get("charset", "").replace("(", " ").partition(" ")[0].strip("'").lower()
    filename, attached = given.get("name", ""), False
    if disposition:
        filename = parameters(disposition).get("filename") or filename
        attached = _token(disposition) == "attachment"
    return media_type, given, charset, decode_words(filename).rstrip(". "), attached


_label_cached = lru_cache(maxsize=256)(_label)
