"""OpenAttack's attackers (Zeng et al., ACL 2021) against any model. Needs the "openattack" extra.

Nothing is downloaded. OpenAttack takes seconds to import, so only a run imports it.
"""

import importlib.machinery
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from unittest.mock import patch

from gateway.extras import install_command
from hardening.attacks.attack import Attack
from hardening.attacks.outcome import Budget, NotRun
from hardening.attacks.trial import Trial

DATA_VARIABLE = "HAUBERK_OPENATTACK_DATA"
BERT_VARIABLE, DEFAULT_BERT = "HAUBERK_OPENATTACK_BERT", "google-bert/bert-base-uncased"
_NAMES = (
    *("TextBugger", "DeepWordBug", "PWWS", "TextFooler", "PSO", "HotFlip", "UAT", "VIPER"),
    *("BAE", "GAN", "Genetic", "FD", "BERT", "SCPN"),
)
# These rewrite nearly every word by design.
_REWRITERS = ("VIPER", "GAN", "SCPN")


@cache
def _adapter() -> ModuleType:
    if not find_spec("OpenAttack"):
        raise NotRun(f"it needs `{install_command('openattack')}`")

    # OpenAttack 2.1.1 calls a method that Python 3.12 removed.
    def find_loader(finder: importlib.machinery.FileFinder, name: str) -> tuple[object, list[str]]:
        spec = finder.find_spec(name)
        return spec and spec.loader, []

    with patch.object(importlib.machinery.FileFinder, "find_loader", find_loader, create=True):
        import_module("OpenAttack").DataManager.setAutoDownload(False)
    return import_module("hardening.attacks.openattack.adapter")


@lru_cache(maxsize=200_000)
def textbugger_bugs(word: str, seed: int) -> tuple[str, ...]:
    """One draw of what its TextBugger may put in a word's place. It spares short and stop words."""
    drawn: tuple[str, ...] = _adapter().bugs(word, seed)
    return drawn


@dataclass(frozen=True, slots=True)
class _Attacker:
    name: str

    def prepare(self) -> None:
        _adapter().build(self.name)

    def __call__(self, trial: Trial) -> None:
        _adapter().attack(self.name, trial)


ATTACKS = tuple(
    Attack(
        f"openattack-{name.lower()}",
        f"OpenAttack's {name}Attacker",
        _Attacker(name),
        budget=Budget(word_share=1.0) if name in _REWRITERS else Budget(),
        languages=("en",),
        optional=True,
        prepare=_Attacker(name).prepare,
    )
    for name in _NAMES
)
