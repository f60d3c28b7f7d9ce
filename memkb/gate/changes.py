"""How does a command that worked differ from the one that failed? The first rule that fits says."""

from collections.abc import Callable

from memkb.gate import rewordings, settings
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix
from memkb.gate.pair import Found, Pair
from memkb.gate.retries import Retry

RULES: dict[str, Callable[[Pair], Found]] = {
    "escalated": settings.escalated,
    "variable": settings.variable,
    "remedy": settings.remedy,
    "folder": settings.folder,
    "quoting": rewordings.quoting,
    "wrapper": settings.wrapper,
    "launcher": settings.launcher,
    "culprit": rewordings.blamed_word,
    "words": rewordings.other_words,
    "other-form": rewordings.other_form,
}


def fix_of(fault: Fault, retry: Retry) -> Fix | None:
    pair = Pair(fault, retry)
    for name, rule in RULES.items():
        if found := rule(pair):
            remedies = retry.remedies if name == "remedy" else []
            return Fix(name, *found, retry.call, retry.step, remedies, retry.attempts)
    return None
