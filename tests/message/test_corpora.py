import email
import json

import pytest

from gateway.message import Limits, Reader
from gateway.message.charsets import decode
from gateway.message.mime import MimeParser

# The standard library parses these further, and we read them as the text that they are.
HEADERS_ONLY = ("message/delivery-status", "message/external-body")


def leaves(raw):
    return MimeParser(Limits()).parse(raw).leaves()


def squeezed(text):
    return "".join(text.replace("\0", "").split())


def agrees(expected, text):
    """Stalwart gives U+FFFD for undeclared Latin-1, which we read as clients do."""
    return all(piece in squeezed(text) for piece in squeezed(expected).split("\ufffd"))


def expected_bodies(message):
    for part in message["parts"]:
        ((kind, body),) = part["body"].items()
        if kind == "Message":
            yield from expected_bodies(body)
        elif kind in ("Text", "Html"):
            yield kind, body


def test_every_file_in_the_mime_corpus_is_read(corpora):
    files = [path for path in (corpora / "mime").rglob("*") if path.is_file()]
    assert len(files) >= 264
    assert all(Reader().read(path.read_bytes()).views for path in files)


def test_text_agrees_with_stalwart(corpora):
    paths = sorted((corpora / "mime/stalwart").glob("*/*.eml"))
    differing = set()
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_bytes())
        raw = path.read_bytes()
        message = Reader().read(raw)
        sources = "".join(decode(leaf.content, leaf.charset) for leaf in leaves(raw))
        for kind, body in expected_bodies(expected):
            is_markup = kind == "Html" or "<bold>" in body
            if not agrees(body, sources if is_markup else message.text):
                differing.add((f"{path.parent.name}/{path.stem}", body.split()[0]))
        for header in expected["parts"][0]["headers"]:
            if header["name"] == "subject" and header["value"] != "Empty":
                assert agrees(header["value"]["Text"], message.subject), path
    assert len(paths) > 80
    # Stalwart leaves a uuencoded part as it stands, and takes placeholders for audio and an image
    # to be text.
    assert differing == {("legacy/026", "begin"), ("rfc/000", "...")}


@pytest.mark.parametrize("folder", ["mime", "spamassassin/train", "modern/train"])
def test_well_formed_text_parts_agree_with_the_standard_library(corpora, folder):
    paths = sorted((corpora / folder).rglob("*.eml")) + sorted((corpora / folder).rglob("msg_*"))
    compared, differing = 0, []
    for path in paths:
        raw = path.read_bytes()
        ours = {b"".join(leaf.content.split()) for leaf in leaves(raw)}
        parts = list(email.message_from_bytes(raw).walk())
        if any(part.defects or part.get_content_type() in HEADERS_ONLY for part in parts):
            continue
        for part in parts:
            # Older versions fail to decode where a space follows the encoding's name.
            is_padded = part.get("Content-Transfer-Encoding", "").endswith(" ")
            if part.get_content_maintype() == "text" and not is_padded:
                content = b"".join(part.get_payload(decode=True).split())
                compared += 1
                if content and not part.defects and content not in ours:
                    differing.append(path.name)
    assert compared > 200
    assert differing == []
