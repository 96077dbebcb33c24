"""Every attack, by name."""

from hardening.attacks import good_words
from hardening.attacks.attack import Attack
from hardening.attacks.blind import Blind
from hardening.attacks.edits import typos
from hardening.attacks.jsma import Jsma
from hardening.attacks.outcome import Budget
from hardening.attacks.ranking import by_deletion, by_gradient
from hardening.attacks.search import WordSearch

CHARACTER_BUGS = (typos.split, typos.delete, typos.swap, typos.nearby_key, typos.alike_character)

_RECIPES = (
    Attack("textbugger", "Misspells telling words", WordSearch(CHARACTER_BUGS, by_deletion)),
    Attack("textbugger-white", "The same, by gradient", WordSearch(CHARACTER_BUGS, by_gradient)),
    Attack("jsma", "Follows the saliency map", Jsma(CHARACTER_BUGS)),
    Attack("typos", "Random typos", Blind((typos.any_typo,)), budget=Budget(word_share=0.6)),
    Attack("good-words", "Good words before and after", good_words.pad),
    Attack(
        "good-words-between",
        "Good words between the words",
        good_words.interleave,
        budget=Budget(word_share=0.5),
    ),
)
ATTACKS = {attack.name: attack for attack in _RECIPES}
