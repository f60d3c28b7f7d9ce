"""How does a command that worked differ from the one that failed? The first rule that fits says."""

from collections.abc import Callable

from memkb.gate import blamed_word, other_form, other_words, settings
from memkb.gate.faults import Fault
from memkb.gate.fix import Difference, Fix
from memkb.gate.pair import Pair
from memkb.gate.retries import Retry

# A retry often differs in several ways at once, so the rules that ask for most come first.
# A lesson stores the name of its rule.
RULES: dict[str, Callable[[Pair], Difference | None]] = {
    "escalated": settings.escalated,
    "variable": settings.variable,
    "remedy": settings.remedy,
    "folder": settings.folder,
    "quoting": blamed_word.quoted,
    "wrapper": settings.wrapper,
    "launcher": settings.launcher,
    "culprit": blamed_word.replaced_or_dropped,
    "words": other_words.difference,
    "other-form": other_form.difference,
}


def fix_of(fault: Fault, retry: Retry) -> Fix | None:
    pair = Pair(fault, retry)
    for name, rule in RULES.items():
        found = rule(pair)
        if found is None:
            continue
        remedies = retry.remedies if rule is settings.remedy else []
        return Fix(
            name, found.change, found.proof, retry.call, retry.step, remedies, retry.attempts
        )
    return None
