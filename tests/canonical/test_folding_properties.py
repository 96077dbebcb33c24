import random
import string
import sys

import pytest

from gateway.scoring.canonical import chunks, language, parts, tokens, without_open_edges
from gateway.scoring.lexicon import common_english
from tests.support.folding import disguises, folded, words

SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
AWKWARD = [
    *"freeab13$@!?.-(),'“发票のя😀𝐟",
    *"\u200b\u0301\u202e\u202c\u2800\u3164\x00\x7f\x92\ud800\xa0\x1c\nא",
    *" " * 22,
    *("word", "money", "http://", "a.com", "f r e e"),
]
COMMON = [word for word in list(common_english())[:3000] if len(word) >= 4]


def awkward_text(rng, longest):
    return "".join(rng.choices(AWKWARD, k=rng.randrange(longest)))


def holds_run(whole, run):
    return any(whole[start : start + len(run)] == run for start in range(len(whole) + 1))


def test_added_text_never_changes_the_chunks_inside_the_open_edges():
    rng = random.Random(1)
    kept = 0
    for _ in range(20_000):
        before, text, after = awkward_text(rng, 10), awkward_text(rng, 40), awkward_text(rng, 10)
        space = rng.choice((" ", "\n", rng.choice(SPACES)))
        inner = chunks(without_open_edges(text))
        assert holds_run(chunks(space.join((before, text, after))), inner), (before, text, after)
        kept += bool(inner)
    assert kept > 10_000


def test_only_lone_characters_are_open_edges():
    assert without_open_edges(" I won a f r e e prize, plan B!\n") == "won a f r e e prize, plan"
    assert without_open_edges("nothing to drop") == "nothing to drop"


def test_chunks_lose_nothing_but_white_space():
    rng = random.Random(2)
    for _ in range(3000):
        text = awkward_text(rng, 60).translate(dict.fromkeys(map(ord, "\u202e\u2800\u3164")))
        assert " ".join(chunks(text)).split() == text.split()


def test_a_spaced_out_word_is_found_wherever_it_stands():
    rng = random.Random(6)
    for _ in range(500):
        pieces = rng.choices(
            ("f r e e", "(c a s h)", "extraordinary", "word", "café", "«élève»"), k=9
        )
        spaced_apart = [each for piece in pieces for each in (piece, rng.choice(("so", "however")))]
        assert chunks(" ".join(spaced_apart)) == spaced_apart


@pytest.mark.parametrize(
    "ingredients",
    [
        [*string.punctuation, *"$@!'.-af01", "free", "ca", "12", "com", "www.", "http://", "a.b/"],
        [*"发票弓虽徽信，。，。,！“の\u200ba1.", "您好，谢谢", "t.cn/"],
    ],
)
def test_the_parts_of_a_chunk_have_its_tokens_between_them(ingredients):
    rng = random.Random(7)
    drawn = ["".join(rng.choices(ingredients, k=rng.randint(1, 8))) for _ in range(5000)]
    for chunk in [*drawn, "-.com", "http://", "f.r.e.e!", "<http://a.com/b>,"]:
        assert tuple(each for part in parts(chunk) for each in tokens(part)) == tokens(chunk), chunk
    assert sum(len(parts(chunk)) > 1 for chunk in drawn) > 500


def test_parts_leave_out_what_gives_no_token():
    assert parts("(well-known)!") == ["well", "known", "!"]
    assert parts("<https://shop.com/a?id=7>") == ["https://shop.com"]


def test_any_text_gives_well_formed_tokens():
    rng = random.Random(3)
    for _ in range(3000):
        strays = [chr(rng.randrange(rng.choice((0x80, 0x3000, 0x20000)))) for _ in range(20)]
        text = "".join(rng.choices(AWKWARD + strays, k=40))
        assert language(text) in ("en", "zh", "other")
        for word, sound, _ in folded(text):
            assert word.split() == [word], ascii(text)
            assert sound and len(word) <= 64


def replacing(plain, disguised):
    table = dict(zip(plain, disguised, strict=True))

    def disguise(word, rng):
        places = [i for i, letter in enumerate(word) if letter in table]
        chosen = rng.sample(places, min(len(places), rng.randint(1, 3)))
        return "".join(table[c] if i in chosen else c for i, c in enumerate(word))

    return disguise


def inserting(characters):
    def disguise(word, rng):
        place = rng.randrange(1, len(word))
        return word[:place] + rng.choice(characters) + word[place:]

    return disguise


# Each with the share of words that must come back exactly. Some disguises spell another word.
DISGUISES = {
    "invisible": (inserting("\u200b\u200c\u200d\u2060\ufeff\u034f\ufe0f"), 1),
    "combining": (inserting("\u0336\u0353\u0489"), 1),
    "accents": (replacing("aeiouy", "ąėǐőůŷ"), 0.99),
    "look-alikes": (replacing("aceijopsxy", "асеіјοрѕху"), 0.99),
    "styles": (replacing("aeinost", "𝐚𝑒ⓘ𝗻𝚘𝓼ᴛ"), 0.99),
    "override": (lambda word, rng: f"\u202e{word[::-1]}\u202c", 1),
    "spaces": (lambda word, rng: rng.choice(SPACES).join(word), 0.99),
    "dots": (lambda word, rng: rng.choice(".-_*/·").join(word), 0.99),
    "leet": (replacing("aeios", "4310$"), 0.9),
}


@pytest.mark.parametrize("name", DISGUISES)
def test_disguised_words_come_back_with_a_mark(name):
    disguise, least = DISGUISES[name]
    rng = random.Random(4)
    pairs = [(word, disguise(word, rng)) for word in rng.sample(COMMON, 1000)]
    changed = [(word, written) for word, written in pairs if written != word]
    missed = [text for word, text in changed if words(text) != [word] or not disguises(text)]
    assert len(missed) <= (1 - least) * len(changed), missed


def test_spaced_out_phrases_are_cut_into_their_words():
    rng = random.Random(5)
    phrases = [rng.sample(COMMON, 6) for _ in range(200)]
    for gap, least in ((" ", 0.85), ("   ", 0.98)):
        right = sum(words(gap.join(map(" ".join, phrase))) == phrase for phrase in phrases)
        assert right >= least * len(phrases)


def test_plain_words_are_left_alone():
    assert all(folded(word) == [(word, word, ())] for word in common_english())
