"""Small messages, images and PDFs for the reader's tests."""

import base64
import io

import zxingcpp
from PIL import Image

from gateway.message import Reader


def part(content, content_type="text/plain; charset=utf-8", *headers):
    content = content.encode() if isinstance(content, str) else content
    return "\r\n".join((f"Content-Type: {content_type}", *headers, "", "")).encode() + content


def attachment(content, content_type, name):
    return part(
        base64.encodebytes(content.encode() if isinstance(content, str) else content),
        content_type,
        f'Content-Disposition: attachment; filename="{name}"',
        "Content-Transfer-Encoding: base64",
    )


def multipart(subtype, *parts):
    boundary = f"=_{sum(map(len, parts))}_"
    line = f"\r\n--{boundary}".encode()
    body = b"".join(line + b"\r\n" + each for each in parts) + line + b"--\r\n"
    return part(body, f'multipart/{subtype}; boundary="{boundary}"')


def html(markup):
    return part(markup, "text/html; charset=utf-8")


def read(raw, *headers, **options):
    return Reader(**options).read("".join(f"{each}\r\n" for each in headers).encode() + raw)


def texts(raw):
    return [view.text for view in read(raw).views]


def qr_image(payload):
    code = zxingcpp.create_barcode(payload, zxingcpp.BarcodeFormat.QRCode)
    pixels = memoryview(zxingcpp.write_barcode_to_image(code, scale=5))
    return Image.frombytes("L", pixels.shape[::-1], pixels.tobytes())


def saved(image, file_format):
    file = io.BytesIO()
    image.save(file, file_format)
    return file.getvalue()


def pdf(*pages, link="https://example.org/"):
    """One line of text and one link on each page. PDFium rebuilds the missing index."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        objects += (
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents {len(objects) + 2} 0 R"
            "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
            f"/Annots[<</Subtype/Link/Rect[0 0 400 200]/A<</S/URI/URI({link})>>>>]>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        )
    return _pdf_of(objects)


def endless_pdf():
    """Its one page is painted over so often that drawing it takes minutes."""
    paint = "/S sh\n" * 100_000
    shading = "/ShadingType 2/ColorSpace/DeviceGray/Coords[0 0 400 400]"
    return _pdf_of(
        [
            "<</Type/Catalog/Pages 2 0 R>>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 400]/Contents 4 0 R/Resources"
            f"<</Shading<</S<<{shading}/Function<</FunctionType 2/Domain[0 1]/N 1>>>>>>>>>>",
            f"<</Length {len(paint)}>>\nstream\n{paint}\nendstream",
        ]
    )


def _pdf_of(objects):
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()
