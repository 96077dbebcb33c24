"""DKIM with a key that needs no DNS, and the strictest canonical form."""

import base64
import uuid

import dkim
from nacl.signing import SigningKey

_KEY = SigningKey(b"k" * 32)


def lookup(_name, timeout=5):
    return b"v=DKIM1; k=ed25519; p=" + base64.b64encode(bytes(_KEY.verify_key))


def signed(raw, domain=b"sender.example", **options):
    secret = base64.b64encode(bytes(_KEY))
    strictly = {"canonicalize": (b"simple", b"simple"), "signature_algorithm": b"ed25519-sha256"}
    return dkim.sign(raw, b"s", domain, secret, **strictly, **options) + raw


def signed_mail(words=b""):
    """8-bit, with the spacing and the dots that a careless relay would tidy."""
    head = (
        "From: ann@sender.example\r\nTo:bob@example.org\r\nSubject: Déjà vu,  \r\n\t 你好\r\n"
        f"Message-ID: <{uuid.uuid4().hex}@sender.example>\r\n"
        "Date: Sat, 2 Jan 2027 08:00:00 +0000\r\nMIME-Version: 1.0\r\n"
        "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n"
    )
    body = "Grüße, 世界  \r\n.\r\n..two\r\nFrom here\r\n\t\r\n" + "很长的一段 \r\n" * 5000
    return signed(f"{head}\r\n{body}".encode() + words + b"\r\n")
