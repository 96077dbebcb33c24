"""An attacked text around its first edits, cut into pieces for highlighting."""

from hardening.attacks import Outcome

_LENGTH, _LEAD_IN = 360, 60


def edited_pieces(outcome: Outcome) -> list[dict[str, str]]:
    """Each piece has "text". An edit also has "was", which is empty for added words."""
    text = outcome.text or outcome.message.text
    edits = outcome.edits
    # With padding in front, show where it meets the message.
    first = (edits[0].end if edits[0].start < _LEAD_IN else edits[0].start) if edits else 0
    start = max(0, min(first - _LEAD_IN, len(text) - _LENGTH))
    end = start + _LENGTH
    pieces: list[dict[str, str]] = [{"text": "…"}] if start else []
    for edit in edits:
        if edit.end > start and edit.start < end:
            pieces.append({"text": text[start : edit.start]})
            pieces.append({"text": text[max(start, edit.start) : min(end, edit.end)]})
            pieces[-1]["was"] = edit.before
            start = min(end, edit.end)
    pieces.append({"text": text[start:end] + ("…" if end < len(text) else "")})
    return pieces
