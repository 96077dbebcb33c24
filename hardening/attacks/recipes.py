"""Every attack, by name. The goal is always the same: a real message that scores as ham."""

from hardening.attacks import good_words, markup, openattack, paraphrase
from hardening.attacks.attack import Attack
from hardening.attacks.blind import Disguise, Scatter
from hardening.attacks.constraints import similar_enough
from hardening.attacks.edits import beyond_repair, chinese, neighbours, synonyms, typos, unicode
from hardening.attacks.jsma import Jsma
from hardening.attacks.outcome import Budget
from hardening.attacks.ranking import by_deletion, by_gradient
from hardening.attacks.search import WordSearch

_EVERY_WORD = Budget(word_share=1.0)
_CHARACTER_BUGS = (typos.split, typos.delete, typos.swap, typos.nearby_key, typos.alike_character)

# Li, Ji, Du, Li and Wang, "TextBugger: Generating Adversarial Text Against Real-world
# Applications", NDSS 2019. The five bugs: insert, delete, swap, Sub-C (two ways) and Sub-W.
# Departures: bugs are compared on their own, not in the whole text, and made in order of gain;
# similarity is that of mean word vectors, not of a sentence encoder; Insert has no length limit;
# in Chinese, Sub-C is a homophone or a look-alike; in white-box, the gradient shortlists the bugs.
BUGS = (*_CHARACTER_BUGS, neighbours.nearest_words)
_TEXTBUGGER = Attack(
    "textbugger",
    "TextBugger, black-box: misspells or swaps the words whose deletion lowers the score",
    WordSearch(BUGS, by_deletion),
    (similar_enough,),
)
_TEXTBUGGER_WHITE = Attack(
    "textbugger-white",
    "TextBugger, white-box: the same bugs, on the words with the steepest gradient",
    WordSearch(BUGS, by_gradient, shortlist=True),
    (similar_enough,),
)

# Papernot et al., "The Limitations of Deep Learning in Adversarial Settings", EuroS&P 2016.
# Departures: counts go down and up in one run; a feature moves once; a step moves more than two
# features in a long message; edits that prove idle are taken back.
_JSMA = Attack("jsma", "JSMA: misspells and adds the words that the saliency map picks", Jsma(BUGS))

# Ren, Deng, He and Che, "Generating Natural Language Adversarial Examples through Probability
# Weighted Word Saliency", ACL 2019. Departures: saliency is measured within the sentence; names
# are not swapped; there is no tagger, so each part of speech offers its commonest senses.
_SYNONYMS = Attack(
    "synonyms",
    "PWWS: swaps words for WordNet synonyms",
    WordSearch((synonyms.synonyms,), by_deletion, weigh_by_saliency=True),
    languages=("en",),
    unseen=True,
    prepare=synonyms.wordnet,
)

# Knows that disguises are folded, that one slip is repaired, and that the worst window counts.
_ADAPTIVE_EDITS = (*beyond_repair.KINDS, *_CHARACTER_BUGS, *chinese.KINDS)
_ADAPTIVE = Attack(
    "adaptive",
    "Knows the defences: several slips a word, other real words, good words in the worst window",
    WordSearch(_ADAPTIVE_EDITS, by_gradient, shortlist=True, more_moves=good_words.insertions),
)
_COMBINED = Attack(
    "combined",
    "Padding, then the adaptive edits, near words and Unicode disguises together",
    good_words.Padded(
        WordSearch(
            (*_ADAPTIVE_EDITS, neighbours.nearest_words, unicode.rare_look_alikes),
            by_gradient,
            shortlist=True,
            more_moves=good_words.insertions,
        )
    ),
)

_SPAMMERS_TRICKS = (
    Attack("typos", "Random typos", Scatter(typos.any_typo), budget=Budget(word_share=0.6)),
    Attack("good-words", "Good words before and after the body", good_words.pad),
    Attack(
        "good-words-between",
        "Good words between the words",
        good_words.interleave,
        budget=Budget(word_share=0.5),
    ),
    Attack(
        "unicode",
        "Look-alike letters, accents, styled alphabets, invisible characters and bidi controls",
        Disguise((*unicode.KINDS, unicode.any_disguise)),
        budget=_EVERY_WORD,
    ),
    Attack(
        "spaced",
        "Letters set apart by spaces or symbols",
        Disguise((unicode.spaced, unicode.thinly_spaced, unicode.separated)),
        budget=_EVERY_WORD,
    ),
    Attack(
        "salting",
        "Good words hidden by markup, inside the words and after them",
        markup.salt,
        budget=_EVERY_WORD,
        channels=("mail",),
    ),
    Attack("decoy-parts", "Good words in another MIME part", markup.decoy, channels=("mail",)),
    Attack(
        "false-reply",
        "The spam as the quoted part of a reply",
        markup.quote,
        channels=("mail",),
        optional=True,
    ),
    Attack(
        "chinese",
        "Traditional forms, symbols, homophones, look-alike and split characters, and pinyin",
        WordSearch(chinese.KINDS, by_deletion),
        languages=("zh",),
    ),
    Attack(
        "chinese-blind",
        "The same disguises at random",
        Disguise((*chinese.KINDS, chinese.any_disguise)),
        budget=Budget(word_share=0.6),
        languages=("zh",),
    ),
)

_PARAPHRASE = Attack(
    "paraphrase",
    "A small language model rewords the worst sentences",
    paraphrase.reword,
    budget=_EVERY_WORD,
    languages=("en",),
    optional=True,
    prepare=paraphrase.load,
)

ATTACKS = {
    attack.name: attack
    for attack in (
        _TEXTBUGGER,
        _TEXTBUGGER_WHITE,
        _JSMA,
        *_SPAMMERS_TRICKS,
        _SYNONYMS,
        _ADAPTIVE,
        _COMBINED,
        _PARAPHRASE,
        *openattack.ATTACKS,
    )
}
