"""Where the data and the method depart from the original, for the report."""

from gateway.scoring.families import DEFAULT_FAMILY
from hardening.studies.enron_attacks.matrix import LANGUAGE_MODEL_CAPS, SHORTEST
from hardening.studies.enron_attacks.options import Options

_OF_THE_DEFAULT_FAMILY = (
    "The default family starts from its plain form and gains its window and word repair in the "
    "first epoch, so part of its gain is not from the attacks. It also draws on the word "
    "vectors that supply most attackers' substitutes, which favours it.",
    "The two-sided fit is the default family made for this attacker, who edits good mail too "
    "and adds no words. It also repairs the words of good mail, and its whole head has no bound "
    "on what a word or trait is worth. `hauberk harden` does neither: spam can add such words.",
)


def differences(options: Options) -> list[str]:
    return [*_in_the_matrix(options), *(_in_training(options) if options.trained else ())]


def _in_the_matrix(options: Options) -> list[str]:
    bert = f", and the BERT is {options.bert}" if "bert" in options.victims else ""
    return [
        "They parsed the raw Enron-Spam (18,429 ham, 17,466 spam). The public release that Hauberk "
        "fetches is lower-cased, with punctuation spaced out. We keep one mail of each group of "
        "near-duplicates, so no test mail has a twin in training.",
        "An eighth of the 80% sets each victim's threshold, for one false positive in 100, so that "
        "the columns can be compared.",
        f"The victims are Hauberk's own families{bert}. Hauberk's column is the default family "
        "with its window, fitted on the same mail and on no attacks.",
        f"A cell attacks up to {options.examples} test mails of {SHORTEST} to {options.longest} "
        "words that the victim gets right. It starts no new one after "
        f"{options.cell_seconds:g} s of CPU time, or {LANGUAGE_MODEL_CAPS} times that where the "
        "attacker runs a language model.",
        "OpenAttack's searches are its own, but what it would download is replaced: the tokenizer, "
        "the tagger, the substitutes (WordNet, or near words by Hauberk's vectors) and the "
        "sentence encoder (mean word vectors). UAT's triggers are the three words that move a "
        "score most, found once and not counted among its queries. FD's gradients are slopes "
        "fitted onto the word vectors, and VIPER uses its built-in letters.",
        "OpenAttack's PSO never records a best score, so it searches blind. We mend that.",
        "Attackers may change words only. Links and numbers stay, and a success counts once the "
        "real message has been written, read and scored.",
        "GAN and SCPN run only with weights from OpenAttack's server. The paraphrase attack is "
        "Hauberk's, and is no rerun of either.",
    ]


def _in_training(options: Options) -> list[str]:
    return [
        "In adversarial training a model decides at its own boundary, not at a set rate.",
        f"An epoch attacks {options.epoch_share:.0%} of the training mails, of both classes, and "
        "fits on every mail and on all copies so far. In the published setting OpenAttack's "
        "TextBugger attacks, and its evasions are the copies.",
        "On the whole corpus that search would take hours. So an epoch draws the same bugs and "
        "gives every word its worst in one step. It keeps the copies that cross the boundary or "
        "come near it. Fresh attacks are always made by the real search.",
        "Success is counted as OpenAttack does by default: any change of verdict, over every "
        "mail. We take the published figures to be counted so, but could not check it.",
        "The fixed set is the test mails that evaded the plain model, and is never trained on. On "
        f"the whole corpus, fresh attacks are on {options.tested:,} test mails of up to "
        f"{options.longest_tested} words.",
        *(_OF_THE_DEFAULT_FAMILY if DEFAULT_FAMILY in options.victims else ()),
    ]
