"""After a call: give the known fix for its error, and note what came of it."""

from __future__ import annotations

import os
import zlib

from memkb.hooks import guard
from memkb.lesson import marker, pattern, trigger
from memkb.lesson.action import shell_name
from memkb.lesson.card import name_of
from memkb.session import model_step
from memkb.shell import signature
from memkb.shell.output import complaints, is_clean, refusals, unframed
from memkb.shell.words import rough_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.protocol import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.lesson.action import Action
    from memkb.session.log import SessionLog
    from memkb.util.types import Json


def _record(
    moment: Moment, log: SessionLog, failed: bool, lines: list[str], blamed: list[str]
) -> bool:
    """Log the call. False if another installation of the same hook has just done so."""
    digest, last = (
        zlib.crc32(f"{moment.command}\0{moment.output}".encode("utf-8", "replace")),
        log.calls[-1:],
    )
    if last and last[0]["hash"] == digest and last[0].get("via") != moment.via:
        return False
    row: Json = {"hash": digest, "failed": failed, "via": moment.via}
    if failed or log.is_near_a_refusal or model_step.is_wanted():
        from memkb.util.redact import redact_together

        command, output, cwd = redact_together(
            moment.command, moment.output[:2000] + moment.output[2000:][-2000:], moment.cwd
        )
        row |= {
            "command": command[:3000],
            "output": output[:700] + "\n" * (len(output) > 1400) + output[700:][-700:],
            "cwd": cwd,
            "shell": shell_name(moment.shell),
            "exit": bool(moment.failed),
        }
        if failed:
            row["error"] = (
                signature.normalise(signature.error_line("\n".join(complaints(output))))
                if lines
                else ""
            )
            row["blamed"] = [word for word in blamed if word in command]
    log.add_call(**row)
    return True


def _by_pattern(
    moment: Moment, action: Action, watched: list[Json], tables: LessonTables
) -> list[Json]:
    """The lessons whose error pattern matches, and those with none whose trigger fits a failure."""
    shown = marker.strip(moment.output)
    patterned = tables.with_needle("output", shown) if shown else []
    bare = [
        card
        for card in watched
        if "error_pattern" not in card
        and (card.keys() & {"families", "rule"} or "program" not in card["trigger"])
    ]
    if not (patterned or bare):
        return []
    shown, has_failed = guard.root_of(moment).portable(shown), bool(moment.failed)
    if not has_failed:
        from memkb.lesson import diagnosis

        sure, suspect = diagnosis.diagnose(action, shown)
        hidden = diagnosis.hidden_errors(action, shown)
        shown, has_failed = "\n".join([*sure, *suspect, *hidden]), bool(sure)
    found = [card for card in patterned if shown and pattern.matches(card["error_pattern"], shown)]
    return found + guard.fitting(moment, action, bare if has_failed else [])


def _by_signature(
    moment: Moment, tables: LessonTables, errors: set[str], words: set[str]
) -> list[Json]:
    return [
        card
        for card in (tables.with_error(errors) if errors else ())
        if trigger.is_known_by_signature(card)
        and (
            card.get("tool") in words
            or (moment.failed and not card.get("tool") and len(card["error"]) > 25)
        )
    ]


def _errors(moment: Moment, lines: list[str]) -> set[str]:
    """The last lines of a failed call need no cue."""
    last = marker.strip(moment.output)[-3000:].split("\n")[-15:] if moment.failed else []
    return {signature.normalise(line) for line in (*lines, *last) if line.strip()}


def _is_disproved_by_success(card: Json) -> bool:
    """A rule holds though the call works, and a wide trigger is judged by all of the history."""
    form = card["trigger"]
    is_wide = "rule" in card and ("program" not in form or form.keys() & {"sandboxed", "matches"})
    return not (is_wide or form.get("missing") or card.keys() & {"families", "correction"})


def _after_command(
    moment: Moment, action: Action, watched: list[Json], tables: LessonTables, log: SessionLog
) -> list[Json] | None:
    words, command = rough_words(moment.command), moment.command
    hidden = moment.failed is None or any(mark in command for mark in "|;\n") or os.name == "nt"
    derived = "memkb" in words and not moment.failed
    lines = (
        complaints(marker.strip(moment.output)) if (moment.failed or hidden) and not derived else []
    )
    refused = refusals(lines) if moment.output.count("\n") < 60 else []
    said = {word.strip(":,.‘’") for line in refused for word in rough_words(line)}
    blamed = sorted(
        word for word in words if word in said or (word[0] == "-" and word.lstrip("-") in said)
    )
    blamed = blamed or (sorted(words)[:20] if refused and moment.failed else [])
    failed = bool(moment.failed or (blamed and moment.output.count("\n") < 15))
    own = guard.own_fixes(log, words) if lines else []
    if not _record(moment, log, failed, lines, blamed if failed else []):
        return None
    errors = _errors(moment, lines)
    found = [] if derived else _by_pattern(moment, action, watched, tables)
    found += [card for card in _by_signature(moment, tables, errors, words) if card not in found]
    blaming = [c for c in watched if c not in found and trigger.blames(c["trigger"], lines)]
    found += [card for card in blaming if trigger.fits(card["trigger"], action)]
    clean = is_clean(command, failed, lines)
    disproved = guard.fitting(
        moment, action, [c for c in watched if clean and _is_disproved_by_success(c)]
    )
    for card in disproved:
        guard.outcome(log, card["id"], "stale")
    for card, form in tables.watching("works", words, command):
        if trigger.roughly_fits(form, command) and card not in found:
            if trigger.breaks(form, lines):
                guard.outcome(log, card["id"], "regression")
            elif clean and card not in disproved:
                warned = card["id"] in log.ever("warned")
                guard.outcome(log, card["id"], "worked" if warned else "verified")
    return found or [card for card in own if card["error"] in errors and card["tool"] in words]


def after(moment: Moment, tables: LessonTables, log: SessionLog) -> list[Json] | None:
    """The lessons that know this error, also one that a pipe hid. None for a call seen already."""
    if marker.is_own_tool(moment.tool) or marker.is_denial(moment.output):
        return None
    if "\x1b" in moment.output or "\r" in moment.output:
        from memkb.util.text import plain

        moment.output = plain(moment.output)
    if moment.command and log.open_repairs:
        from memkb.hooks import repair

        repair.settle(moment, log)
    action = guard.action_of(moment)
    watched = guard.watching(action, moment, tables)
    if moment.command:
        moment.output = unframed(moment.output)
        found = _after_command(moment, action, watched, tables, log)
    else:
        found = _by_pattern(moment, action, watched, tables)
        found += _by_signature(moment, tables, _errors(moment, []), {moment.tool})
    if found is None:
        return None
    unique = {name_of(card): card for card in found}
    for card in (card for card in unique.values() if "id" in card):
        guard.outcome(log, card["id"], "recurred")
    heard = log.remembered("warned")
    return [guard.for_this_call(c, moment) for name, c in unique.items() if name not in heard]
