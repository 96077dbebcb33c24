"""Han characters as tokens, in simplified form and with their sounds.

Homophones and pinyin need no repair, since they share a sound with what they stand for. A
look-alike or a character in two halves is replaced only where it is part of no word and the
replacement makes the text far more probable.
"""

from functools import cache, lru_cache
from math import inf
from operator import add

from gateway.scoring.canonical.patterns import STROKES, SYMBOL, lazy
from gateway.scoring.canonical.tables import load, translation
from gateway.scoring.canonical.token import LOOK_ALIKE, SPLIT, STRAY, SYMBOLS, Token, token
from gateway.scoring.lexicon import is_han_pair

# Anything but the punctuation that divides ordinary sentences.
_FILLER = rf'[{SYMBOL}--[,;:()\[\]"。、“”《》「」『』【】…]]'
HAN_RUN = rf"\p{{Han}}++(?:{_FILLER}{{1,4}}+\p{{Han}}++){{0,1000}}"
_EVERYDAY = "!?~./-+&—·"  # Fillers that also stand between honest words.
_fillers = lazy(r"(\P{Han}+)")

# Costs are negative base-10 logarithms of probabilities. A repair must save this much.
_LOOK_ALIKE_GAIN, _SPLIT_GAIN = 4.5, 5.0
_RARE = 5.0  # A look-alike is replaced more readily the more it costs beyond this.
_TAKEN_NEIGHBOUR = 2.0  # for using a neighbour that already belongs to a word
_UNKNOWN = 8.0
# A character is stray if it costs this much alone, or less but one like it would make a word.
_STRAY, _UNCOMMON, _STRAY_GAIN = 6.0, 4.0, 4.0
_EDGE = "  "


@cache
def _costs() -> dict[str, float]:
    """Of pairs that are a word or part of one, and of characters that stand alone."""
    costs: dict[str, float] = {}
    for zipf, words in load("han-words").items():
        costs |= dict.fromkeys(words.split(), 9 - float(zipf))
    return costs


@cache
def _table(name: str) -> dict[str, str]:
    return dict(load(name))


@lru_cache(maxsize=16384)
def _token(character: str) -> Token:
    return Token(character, character.translate(translation("sounds")))


def han_tokens(run: str, *, chinese: bool) -> list[Token]:
    """The tokens of a match of HAN_RUN. Only what may be Chinese is repaired or marked."""
    pieces = _fillers().split(run.translate(translation("simplified")))
    text = "".join(pieces[::2])
    # One entry a character. Repairs replace entries and never move them.
    found: list[Token | None] = list(map(_token, text))
    if not chinese:
        return list(filter(None, found))
    if len(text) > 1:
        text = _repair(text, found)
    if len(pieces) == 1:
        return list(filter(None, found))
    return _with_fillers(pieces, text, found)


def _with_fillers(pieces: list[str], text: str, found: list[Token | None]) -> list[Token]:
    """Drop inserted symbols, so that the characters on both sides stay neighbours."""
    costs = _costs()
    end = len(pieces[0])
    tokens = list(filter(None, found[:end]))
    for before, filler, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        words_beside = (len(before) > 1 and text[end - 2 : end] in costs) + (
            len(after) > 1 and text[end : end + 2] in costs
        )
        if text[end - 1 : end + 1] in costs and words_beside <= (filler[0] not in _EVERYDAY):
            tokens[-1] = tokens[-1].marked(SYMBOLS)
        elif filler[0] in "!?" and len(before) + len(after) > 2:
            tokens.append(token(filler[0]))
        tokens += filter(None, found[end : end + len(after)])
        end += len(after)
    return tokens


def _repair(text: str, found: list[Token | None]) -> str:
    """Put repaired characters into `found`, and return the text with the look-alikes replaced."""
    costs, wholes, look_alikes = _costs(), _table("han-halves"), _table("han-look-alikes")
    characters = list(_EDGE + text + _EDGE)
    pairs = list(map(add, characters, characters[1:]))
    joined = list(map(costs.__contains__, pairs))
    for at in range(len(_EDGE), len(_EDGE) + len(text)):
        if joined[at] or joined[at - 1] or is_han_pair(pairs[at]):
            continue
        place = at - len(_EDGE)
        if pairs[at] in wholes and _is_split(characters[at - 1 : at + 3], joined[at + 1]):
            characters[at] = characters[at + 1] = wholes[pairs[at]]
            found[place : place + 2] = _token(characters[at]).marked(SPLIT), None
            joined[at] = True
            continue
        if is_han_pair(characters[at - 1] + characters[at]):
            continue
        setting = characters[at - 1 : at + 2], joined[at - 2], joined[at + 1]
        if characters[at] in look_alikes and (original := _original(*setting)):
            characters[at] = original
            found[place] = _token(original).marked(LOOK_ALIKE)
            joined[at] = original + characters[at + 1] in costs
        elif _is_stray(*setting):
            found[place] = _token(characters[at]).marked(STRAY)
    return "".join(characters).strip()


def _is_stray(around: list[str], before_is_taken: bool, after_is_taken: bool) -> bool:
    """Whether the middle character is very rare, or stands where one like it would make a word."""
    before, written, after = around
    cost = _costs().get
    # GB 2312 lacks the forms that only Japanese uses.
    if cost(written, _UNKNOWN) < _UNCOMMON or not written.encode("gb2312", "ignore"):
        return False
    if cost(written, _UNKNOWN) >= _STRAY or written in STROKES:
        return True
    spare = cost(written, _UNKNOWN) - _STRAY_GAIN
    left = spare + cost(before, _UNKNOWN) - _TAKEN_NEIGHBOUR * before_is_taken
    right = spare + cost(after, _UNKNOWN) - _TAKEN_NEIGHBOUR * after_is_taken
    others = _homophones(_token(written).sound) + _table("han-look-alikes").get(written, "")
    return any(
        cost(before + other, inf) <= left or cost(other + after, inf) <= right
        for other in _making_words(before, others, after)
    )


def _making_words(before: str, candidates: str, after: str) -> list[str]:
    costs = _costs()
    return [each for each in candidates if before + each in costs or each + after in costs]


@cache
def _homophones(sound: str) -> str:
    return "".join(filter(_costs().__contains__, _table("sounds").get(sound, "")))


def _is_split(around: list[str], second_is_taken: bool) -> bool:
    before, first, second, after = around
    cost, whole = _costs().get, _table("han-halves")[first + second]
    readings = [cost(whole, _UNKNOWN)]
    for word, neighbour in ((before + whole, before), (whole + after, after)):
        if word_cost := cost(word):
            readings.append(word_cost - cost(neighbour, _UNKNOWN))
    gain = cost(first, _UNKNOWN) + cost(second, _UNKNOWN) - min(readings)
    return gain >= _SPLIT_GAIN + _TAKEN_NEIGHBOUR * second_is_taken


def _original(around: list[str], before_is_taken: bool, after_is_taken: bool) -> str | None:
    """The look-alike of the middle character that makes the likeliest word with a neighbour."""
    before, written, after = around
    cost, look_alikes = _costs().get, _table("han-look-alikes")
    rarity = min(cost(written, _UNKNOWN) - _RARE, 1.5)
    spare = _RARE + 2 * rarity - _LOOK_ALIKE_GAIN
    left = spare + cost(before, _UNKNOWN) - _TAKEN_NEIGHBOUR * before_is_taken
    right = spare + cost(after, _UNKNOWN) - _TAKEN_NEIGHBOUR * after_is_taken
    if max(left, right) < 3:  # No word is that cheap.
        return None
    # In Martian writing the next character may be disguised too.
    followers = after + (
        look_alikes.get(after, "") if min(rarity, cost(after, _UNKNOWN) - _RARE) > 1 else ""
    )
    best, original = 0.0, None
    candidates = look_alikes[written]
    for candidate in _making_words(before, candidates, after) if followers == after else candidates:
        gain = left - cost(before + candidate, inf)
        for follower in followers:
            gain = max(gain, right - cost(candidate + follower, inf) - 3 * (follower != after))
        if gain > best:
            best, original = gain, candidate
    return original
