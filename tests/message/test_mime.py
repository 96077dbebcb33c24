import base64

import pytest

from gateway.message import Reader
from tests.support.mime import attachment, html, multipart, part, read, texts

BASE64 = "Content-Transfer-Encoding: base64"


def test_each_alternative_is_its_own_view_with_html_first():
    message = read(multipart("alternative", part("innocent"), html("<p>offer</p>")))
    assert [(view.kind, view.text) for view in message.views] == [
        ("html", "offer"),
        ("plain", "innocent"),
    ]


def test_inline_parts_are_read_together_and_apart():
    assert texts(multipart("mixed", part("offer"), part("decoy"))) == [
        "offer\ndecoy",
        "offer",
        "decoy",
    ]


def test_no_part_escapes_the_cap_on_views():
    message = read(multipart("alternative", *(part(f"<{number}>") for number in range(200))))
    assert len(message.views) < 50
    assert all(f"<{number}>" in message.text for number in range(200))
    assert "many-parts" in message.signals


def test_an_attached_message_is_an_attachment_view_with_its_subject():
    inner = b"Subject: =?utf-8?q?Prize?=\r\n" + html("<p>offer</p>")
    message = read(multipart("mixed", part("see below"), part(inner, "message/rfc822")))
    assert [(view.kind, view.text) for view in message.views] == [
        ("plain", "see below"),
        ("attachment", "Prize\noffer"),
    ]


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("朱镕基", "gb18030", "gb2312"),
        ("發票", "big5", "big5"),
        ("①請求書", "cp932", "Shift_JIS"),
        ("請求書", "iso2022_jp", "iso-2022-jp"),
        ("똠방각하", "cp949", "ks_c_5601-1987"),
        ("Привет", "koi8-r", "koi8-r"),
        ("“€5”", "cp1252", "iso-8859-1"),
        ("café", "cp1252", ""),
        ("café 你好", "utf-8", ""),
        ("café 你好", "utf-8", "us-ascii"),
        ("café 你好", "utf-8-sig", "gbk"),
        ("café 你好", "utf-16", ""),
        ("café", "utf-7", "utf-7"),
        ("offer", "ascii", "rot13"),
        ("offer", "ascii", "zlib"),
    ],
)
def test_charsets_are_read_as_clients_read_them(text, codec, label):
    content = base64.encodebytes(text.encode(codec))
    assert texts(part(content, f'text/plain; charset="{label}"', BASE64)) == [text]


@pytest.mark.parametrize("label", ["utf-32", "utf-7", "hz-gb-2312"])
def test_a_rare_label_that_does_not_fit_garbles_nothing(label):
    assert texts(part("~{ a+cheap pills", f"text/plain; charset={label}")) == ["~{ a+cheap pills"]


@pytest.mark.parametrize("label", ["gb-2312", "GB_2312", "ms936"])
def test_a_label_may_be_spelled_loosely(label):
    assert texts(part("发票".encode("gbk"), f"text/plain; charset={label}")) == ["发票"]


def test_a_comment_is_no_part_of_a_charset():
    assert texts(part("привет".encode("koi8-r"), "text/plain; charset=koi8-r(Rus)")) == ["привет"]


@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize(
    ("body", "padding"),
    [
        ("代开发票".encode(), "café ".encode("cp1252") * 50),
        ("günstig".encode("cp1252"), "会议纪要 ".encode() * 50),
        ("代开发票".encode(), b"charset=koi8-r "),
    ],
    ids=["western", "utf-8", "label"],
)
def test_added_words_do_not_change_how_a_body_is_decoded(subtype, body, padding):
    (alone,) = texts(part(body, f"text/{subtype}"))
    assert texts(part(padding + body, f"text/{subtype}"))[0].split()[-1] == alone


@pytest.mark.parametrize("soft_break", ["=\r\n", "= \t\r\n", "=\r"])
def test_a_soft_line_break_splits_no_word_and_drops_no_line(soft_break):
    encoding = "Content-Transfer-Encoding: quoted-printable"
    assert texts(part(f"che{soft_break}ap pills\r\n", "text/plain", encoding)) == ["cheap pills"]


def test_html_may_declare_its_own_charset():
    assert texts(part('<meta charset="gb2312">发票'.encode("gbk"), "text/html")) == ["发票"]


@pytest.mark.parametrize(
    "encoded",
    ["Y2hlYXAgcGlsbHM", "Y2hl!YXAg\r\ncGlsbHM=", "Y2hlYXA=\r\nIHBpbGxz", "Y*2*h*l*YXAgcGlsbHM="],
)
def test_damaged_base64_is_read(encoded):
    assert "cheap pills" in texts(part(encoded, "text/plain", BASE64))


def test_plain_text_that_claims_to_be_base64_is_read_as_it_stands():
    raw = part("代开发票，欢迎来电".encode("gbk"), "text/plain; charset=gb2312", BASE64)
    assert texts(raw)[0] == "代开发票，欢迎来电"


@pytest.mark.parametrize(
    "body",
    [
        "offer",
        "<html><p>offer</p>",
        "--other\r\nContent-Type: text/plain\r\n\r\noffer\r\n--other--",
    ],
)
def test_a_boundary_that_never_appears_hides_nothing(body):
    message = read(part(body, "multipart/mixed; boundary=missing"))
    assert message.text == "offer"
    assert message.signals == ("malformed-mime",)
    assert message.notes == ("a multipart's boundary never appears",)


def test_markup_under_an_invalid_label_is_also_read_as_it_stands():
    assert texts(part("<p>hello<!-- offer", "junk")) == ["hello", "<p>hello<!-- offer"]


def test_conflicting_labels_are_read_both_ways():
    raw = part("<p>offer</p>", "image/png", "Content-Type: text/html")
    assert texts(raw) == ["offer"]


def test_text_among_the_headers_does_not_escape():
    assert texts(b"Subject: hi\ncheap pills\n\nminutes") == ["minutes", "cheap pills"]


def test_preamble_and_epilogue_are_not_shown():
    raw = part("salt\r\n--b\r\n\r\noffer\r\n--b--\r\nsalt", "multipart/mixed; boundary=b")
    assert texts(raw) == ["offer"]


def test_flowed_text_is_rejoined():
    assert texts(part("Via \r\ngra", "text/plain; format=flowed; delsp=yes")) == ["Viagra"]
    assert texts(part("cheap \r\npills", "text/plain; delsp=yes")) == ["cheap \npills"]


def test_signatures_are_not_words():
    armour = f"-----BEGIN PGP SIGNATURE-----\n\n{'iQEz' * 16}\nabcd\n=Ab1c\n"
    armour += "-----END PGP SIGNATURE-----"
    clear = f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nhello\n{armour}"
    assert texts(part(clear)) == ["hello"]
    assert read(part(f"<pre>{clear}</pre>", "text/html")).text.split() == ["hello"]
    assert texts(part(clear.partition("\nabcd")[0])) == ["hello"]
    signature = attachment(b"0\x82 signer", "application/pkcs7-signature", "smime.p7s")
    assert texts(multipart("signed", part("hello"), signature)) == ["hello"]


def test_words_cannot_hide_in_armour():
    fake = "-----BEGIN PGP MESSAGE-----\nComment: cheap\n\npills\n-----END PGP MESSAGE-----"
    assert {"cheap", "pills"} <= set(texts(part(fake))[0].split())


def test_words_cannot_pass_for_the_edge_of_armour():
    assert "CHEAP PILLS" in texts(part("-----BEGIN CHEAP PILLS-----\nhello"))[0]


def test_opaque_signed_content_is_read():
    signed = b"0\x80\x06\x09*\x86H\x86\xf7\r\x01\x07\x02" + part("offer") + bytes(6) + b"\xa0\x82"
    assert texts(attachment(signed, "application/pkcs7-mime", "smime.p7m")) == ["offer"]


@pytest.mark.parametrize(
    "raw",
    [
        b"Subject: hi\n\noffer\n",
        b"Subject: hi\r\roffer\r",
        b"Subject: hi\noffer\n",
        b"\xef\xbb\xbfSubject: hi\r\n\r\noffer\r\n",
        b"From a@example.org Mon Nov  2 10:00:00 2026\nSubject: hi\n\noffer\n",
    ],
)
def test_a_message_reads_the_same_however_it_was_saved(raw):
    assert Reader().read(raw) == Reader().read(b"Subject: hi\r\n\r\noffer\r\n")


def test_text_without_headers_is_all_body():
    assert texts(b"cheap pills\n\nfor you") == ["cheap pills\n\nfor you"]


def test_an_empty_message_has_one_empty_view():
    assert texts(b"") == [""]


def test_an_sms_is_its_text():
    message = Reader().read("\ufeffSubject: 你好 <b>".encode(), "sms")
    assert (message.channel, message.text) == ("sms", "Subject: 你好 <b>")
