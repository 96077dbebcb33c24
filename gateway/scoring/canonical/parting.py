"""A chunk as shorter chunks with the same tokens between them, which a cache is likelier to hold.

Each cut is made only where no rule of `tokens` can reach across. When in doubt, none is made.
"""

import re

from gateway.scoring.canonical.links import MAY_HOLD_LINK, UP_TO_PATH

_SILENT = "\"#&'()*+,-.:;<=>[\\]^_`{}~"  # At either end of a word these give no token.
_FEW = r"(?:(?<![A-Za-z0-9])[A-Za-z0-9]{1,3}+(?![A-Za-z0-9])|[$@!])"
_MAY_BE_DOTTED = re.compile(rf"{_FEW}(?:[^A-Za-z0-9']{{1,3}}{_FEW}){{2}}")
_SPELLING = r"[A-Za-z0-9$@|]++"
_WORD_OR_SIGNS = re.compile(
    rf"{_SPELLING}(?:(?:['!+]++|(?<=[0-9])[.,:/-](?=[0-9])){_SPELLING})*+|[!?%]++"
)
_HAN = "[一-鿿]"
# Any other character may be a disguise, or kana, and either bears on the whole chunk.
_PLAIN_CHINESE = re.compile("[!-~一-鿿，。！？：；（）【】、“”《》]++")
_CLAUSE_END = re.compile(rf"(?<={_HAN}[,，。])(?={_HAN})")


def parts(chunk: str) -> list[str]:
    if not chunk.isascii():
        return _CLAUSE_END.split(chunk) if _PLAIN_CHINESE.fullmatch(chunk) else [chunk]
    if (word := chunk.strip(_SILENT)).isalnum() and "-." not in chunk:  # "-.com" is a link.
        return [word]
    if MAY_HOLD_LINK.search(chunk):
        return [link[1] if (link := UP_TO_PATH.fullmatch(chunk)) else chunk]
    if " " in chunk or not chunk.isprintable() or _MAY_BE_DOTTED.search(chunk):
        return [chunk]
    return _WORD_OR_SIGNS.findall(chunk)
