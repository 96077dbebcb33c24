"""How much message the reader takes on. Below these limits its cost is linear."""

from dataclasses import asdict, dataclass

from gateway.errors import HauberkError

KIB = 1024
MIB = 1024 * KIB
# Parts are walked by recursion, which must fit the interpreter's stack.
_DEEPEST = 100


class LimitExceeded(HauberkError):
    """The message is past a limit, which the text names. It must never get a clean verdict."""


@dataclass(frozen=True, slots=True)
class Limits:
    # A message past one of these is refused.
    size: int = 50 * MIB
    header_size: int = 1 * MIB
    parts: int = 2000
    nesting: int = 50
    # Bytes unpacked in all, where each level of nesting counts its content again.
    expansion: int = 400 * MIB
    # Characters of text and markup in all parts, without embedded images.
    text: int = 16 * MIB
    html_elements: int = 500_000
    html_nesting: int = 4096
    # Tests of a style rule against an element, in one HTML part.
    style_matches: int = 500_000

    # Past one of these budgets the rest of the attachment is skipped and noted.
    attachment_size: int = 20 * MIB
    pdf_pages: int = 20
    image_pixels: int = 25_000_000
    # These two are shared by all the attachments of a message.
    attachment_text: int = 1 * MIB
    attachment_seconds: float = 3.0

    def __post_init__(self) -> None:
        for name, amount in asdict(self).items():
            if not amount > 0:
                raise ValueError(f"the limit {name} must be above 0")
        if self.nesting > _DEEPEST:
            raise ValueError(f"the limit nesting can be at most {_DEEPEST}")

    def check(self, limit: str, amount: int) -> None:
        allowed = getattr(self, limit)
        if amount > allowed:
            name = limit.replace("_", " ")
            raise LimitExceeded(f"the message is over the {name} limit of {allowed}")
