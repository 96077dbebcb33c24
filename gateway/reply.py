"""An SMTP reply, which also stands for the outcome of any other delivery."""

from typing import NamedTuple


class Reply(NamedTuple):
    code: int
    text: str  # one line, beginning with an enhanced status code

    @property
    def ok(self) -> bool:
        return 200 <= self.code < 300

    @property
    def permanent(self) -> bool:
        return self.code >= 500

    def __str__(self) -> str:
        return f"{self.code} {self.text}"


class Refusal(Exception):
    """Ends the handling of a command with this reply."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"{code} {text}")
        self.reply = Reply(code, text)
