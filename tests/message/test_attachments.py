import base64
import time

import pytest
from PIL import Image, ImageDraw, ImageOps

from gateway.message import Limits, Reader
from gateway.message.pictures import PictureReader
from tests.support.mime import attachment, html, multipart, part, pdf, qr_image, read, saved

LURE = "https://evil.example/login"
OCTETS = "application/octet-stream"


def carrying(*attachments):
    return multipart("mixed", part("see attached"), *attachments)


def attached_texts(message):
    return [view.text for view in message.views if view.kind == "attachment"]


@pytest.mark.parametrize(
    ("content", "content_type", "name", "signals"),
    [
        ("<p>Sign in</p>", "text/html", "a", {"html-attachment"}),
        ("<p>Sign in</p>", "application/pdf", "a.pdf.HTM", {"html-attachment"}),
        ("<p>Sign in</p>", OCTETS, "=?utf-8?q?a=2Ehtml?=", {"html-attachment"}),
        (
            "<svg><text><![CDATA[Sign in]]></text><script>go()</script></svg>",
            "image/svg+xml",
            "a.svg",
            {"svg-attachment", "active-attachment"},
        ),
        ("BEGIN:VEVENT\r\nUID:1\r\nSUMMARY;LANGUAGE=en:Si\r\n gn in\r\n", OCTETS, "a.ics", set()),
        ("X-ALT-DESC;FMTTYPE=text/html:<b>Sign</b> in", "text/calendar", "a", set()),
        ("SUMMARY;X=base64:Sign in", "text/calendar", "a", set()),
        (pdf("Sign in"), "application/pdf", "Invoice from shop.com", set()),
        ("Subject: Sign in\r\n\r\n", OCTETS, "a.eml", set()),
        ("Sign in", OCTETS, "a.txt", set()),
        (pdf("Sign in"), "application/pdf", "a.pdf", set()),
        (pdf("Sign in"), "text/plain", "a.pdf", set()),
        (pdf("Sign in"), "image/png", "a", set()),
    ],
    ids=range(13),
)
def test_lures_in_attachments_are_read(content, content_type, name, signals):
    message = read(carrying(attachment(content, content_type, name)))
    assert message.views[0].text == "see attached"
    assert attached_texts(message) == ["Sign in"]
    assert set(message.signals) == signals


def test_a_file_name_in_sections_is_joined():
    disposition = "Content-Disposition: attachment; filename*0*=utf-8''a%2Ee; filename*1=xe"
    assert read(carrying(part("", OCTETS, disposition))).signals == ("executable-attachment",)


def test_links_in_a_pdf_are_evidence():
    message = read(carrying(attachment(pdf("Pay", link="https://paypa1.com/"), OCTETS, "a.pdf")))
    assert message.links == ("https://paypa1.com/",)
    assert message.signals == ("link-look-alike-domain",)


def transparent(image):
    ink = Image.new("RGBA", image.size, "black")
    ink.putalpha(ImageOps.invert(image))
    return ink


def embedded(image):
    return html(f'<img src="data:image/png;base64,{base64.encodebytes(image).decode()}">')


QR_CARRIERS = {
    **{
        name: attachment(saved(qr_image(LURE), name), OCTETS, "scan")
        for name in ("PNG", "JPEG", "GIF", "WEBP", "BMP", "PDF")
    },
    "transparent": attachment(saved(transparent(qr_image(LURE)), "PNG"), "image/png", "a.png"),
    "inverted": attachment(saved(ImageOps.invert(qr_image(LURE)), "PNG"), "image/png", "a.png"),
    "embedded": embedded(saved(qr_image(LURE), "PNG")),
    "in attached HTML": attachment(embedded(saved(qr_image(LURE), "PNG")), OCTETS, "a.html"),
    "in attached mail": attachment(embedded(saved(qr_image(LURE), "PNG")), OCTETS, "a.eml"),
}


@pytest.mark.parametrize("carrier", QR_CARRIERS)
def test_qr_codes_are_read_and_count_as_heavy(carrier):
    raw = carrying(QR_CARRIERS[carrier])
    message = read(raw)
    assert LURE in attached_texts(message)
    assert "qr-link" in message.signals
    assert Reader().read_if_light(raw) is None


def test_only_costly_mail_is_heavy():
    def is_heavy(raw):
        return Reader().read_if_light(raw) is None

    assert not is_heavy(multipart("alternative", part("hello"), html("<img src='cid:a'>")))
    assert not is_heavy(carrying(attachment(b"PK\x03\x04", "application/zip", "a.zip")))
    assert is_heavy(part("hello " * 50_000))
    assert is_heavy(part("字" * 20_000))
    assert not is_heavy(html(f"<p title='{'a' * 60_000}'>hello"))
    assert is_heavy(html("<b></b>" * 10_000))
    assert is_heavy(part("http://a.org " * 2000))
    assert is_heavy(html("<style>" + "b{color:red}" * 4000 + "</style>"))
    assert is_heavy(html("<style>" + "a," * 500 + "b{" + "color:red;i{}" * 500 + "</style>"))
    assert is_heavy(multipart("mixed", *[part("hello")] * 50))


@pytest.mark.parametrize(
    "markup", ['<svg onload="go()">', "<s:script>go()</s:script>", '<iframe src="a"></iframe>']
)
def test_a_file_can_be_active_without_a_script_tag(markup):
    assert "active-attachment" in read(carrying(attachment(markup, OCTETS, "a.svg"))).signals


def test_attributes_hide_text_in_a_drawing():
    drawing = '<svg><text>Sign in</text><text opacity="0">salt</text></svg>'
    assert "Sign in" in attached_texts(read(carrying(attachment(drawing, OCTETS, "a.svg"))))


def test_a_drawing_embedded_in_a_page_is_read():
    drawing = base64.b64encode(b"<svg><text>Sign in to keep your account</text></svg>").decode()
    message = read(html(f'<img src="data:image/svg+xml;base64,{drawing}">'))
    assert attached_texts(message) == ["Sign in to keep your account"]


def test_an_invitation_may_fold_a_character_and_mark_up_its_description():
    event = b"SUMMARY:caf\xc3\r\n \xa9\r\nDESCRIPTION:Via<b></b>gra"
    first, second = attached_texts(read(carrying(attachment(event, OCTETS, "a.ics"))))
    assert (first.split()[0], second) == ("café", "Viagra")


@pytest.mark.parametrize("damaged", [b"%PDF-1.4 nothing", b"\x89PNG\r\n\x1a\n nothing"])
def test_an_unreadable_part_is_skipped_and_noted(damaged):
    message = read(carrying(attachment(damaged, OCTETS, "scan")))
    assert message.text == "see attached"
    assert message.notes[0].startswith("'scan' was not read in full: it cannot be decoded")


@pytest.mark.parametrize(
    ("limits", "content", "note"),
    [
        (Limits(pdf_pages=1), pdf("one", "two"), "first 1 pages"),
        (Limits(attachment_size=100), pdf("two"), "size budget"),
        (Limits(attachment_seconds=1e-12), pdf("two"), "time budget"),
        (Limits(image_pixels=1000), saved(qr_image("two"), "PNG"), "pixel budget"),
    ],
    ids=["pages", "size", "time", "pixels"],
)
def test_what_is_past_a_budget_is_skipped_and_noted(limits, content, note):
    message = read(carrying(attachment(content, OCTETS, "scan")), limits=limits)
    assert "two" not in message.text
    assert note in message.notes[0]
    assert message.signals == ("attachment-not-read",)


def test_time_spent_on_a_body_is_not_taken_from_its_attachments(monkeypatch):
    pictures, clock = PictureReader(Limits(), ocr=False), time.thread_time
    pictures.read(pdf("one"), is_pdf=True)
    monkeypatch.setattr(time, "thread_time", lambda: clock() + 60)
    assert pictures.read(pdf("two"), is_pdf=True).texts == ["two"]


def test_a_huge_text_attachment_is_cut_short_and_not_refused():
    table = attachment("1,2,3\n" * 3_000_000, "text/csv", "a.csv")
    message = read(carrying(table, attachment("Sign in", "text/plain", "b.txt")))
    assert attached_texts(message)[1] == "Sign in"
    assert message.notes == ("'a.csv' was not read in full: it is over the text budget",)


@pytest.mark.needs("tesseract")
def test_text_in_images_is_read_only_when_ocr_is_on():
    image = Image.new("L", (600, 120), "white")
    ImageDraw.Draw(image).text((20, 30), "Claim your prize", font_size=48)
    raw = carrying(attachment(saved(image, "PNG"), "image/png", "a.png"))
    assert attached_texts(read(raw)) == []
    assert attached_texts(read(raw, ocr=True)) == ["Claim your prize"]
