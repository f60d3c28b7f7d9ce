"""Before and after a shell command: stop a known failure, give a known fix, and note what came of it."""

from __future__ import annotations

import os
import zlib

from memkb.env import journal, paths
from memkb.lesson import trigger, trust
from memkb.session import bank, model_step
from memkb.shell import signature
from memkb.shell.output import complaints, is_clean, refusals
from memkb.shell.words import rough_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.hooks.clients import Moment
    from memkb.hooks.lessons import Known
    from memkb.session.log import SessionLog
    from memkb.util.types import Json

_NEAR = 12  # calls after a failure whose text is kept, as its fix may be among them


def _installed(program: str) -> bool:
    endings = ["", *os.environ.get("PATHEXT", "").split(";")]
    folders = os.environ.get("PATH", "").split(os.pathsep)
    return any(
        os.access(os.path.join(folder, program + end), os.X_OK)
        for folder in folders
        for end in endings
    )


def _own(log: SessionLog, words: set[str]) -> list[Json]:
    """This session's own fixes, learned now if the command is like one that was refused."""
    if any(words.intersection(call["blamed"]) for call in bank.unlearned(log)):
        bank.learn(log, bank.Writes(log))
    return [
        entry["card"] | {"own": name, "error": entry["error"]}
        for name, entry in log.bank.items()
        if "card" in entry
    ]


def name_of(card: Json) -> str:
    return str(card.get("id") or card["own"])


def _triggered(
    moment: Moment, cards: list[Json], whatever_is_installed: bool = False
) -> list[Json]:
    cards = [
        c
        for c in cards
        if c.get("trigger") and all(n in moment.command for n in trigger.needs(c["trigger"]))
    ]
    if not whatever_is_installed:
        cards = [
            c
            for c in cards
            if not (c["trigger"].get("missing") and _installed(c["trigger"]["program"]))
        ]
    if not cards:
        return []
    from memkb.shell import parse

    repo, cwd = paths.find_repo(moment.cwd), os.path.realpath(moment.cwd)
    steps, root = parse.split(moment.command), repo.root if repo else cwd
    return [
        card
        for card in cards
        if trigger.fits(card["trigger"], steps, os.path.relpath(cwd, root), root)
    ]


def outcome(log: SessionLog, lesson_id: str, name: str) -> None:
    """Journal an outcome, once in a session."""
    if lesson_id not in log.ever(name):
        log.mark(name, id=lesson_id)
        journal.note(
            "outcomes", lesson=lesson_id, outcome=name, session=paths.file_name(log.id)[-8:]
        )


def before(moment: Moment, known: Known, log: SessionLog) -> list[Json]:
    """The lessons that say this command will fail, unless the agent has heard them."""
    words, warned = rough_words(moment.command), log.remembered("warned")
    approved = [card for card, _ in known.watching("guard", words, moment.command)]
    triggers = [card["trigger"] for card in approved]
    own = [card for card in _own(log, words) if card["trigger"] not in triggers]
    cards = [
        card
        for card in approved + own
        if card.get("guard", known.guard) != "off" and name_of(card) not in warned
    ]
    cards = _triggered(moment, cards)
    standings = trust.of(*map(name_of, cards))
    return [card for card in cards if standings[name_of(card)].guards]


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
    if failed or any(call.get("blamed") for call in log.calls[-_NEAR:]) or model_step.is_wanted():
        from memkb.util.redact import redact_together

        command, output, cwd = redact_together(
            moment.command, moment.output[:2000] + moment.output[2000:][-2000:], moment.cwd
        )
        row |= {
            "command": command[:3000],
            "output": output[:700] + "\n" * (len(output) > 1400) + output[700:][-700:],
            "cwd": cwd,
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


def after(moment: Moment, known: Known, log: SessionLog) -> list[Json] | None:
    """The lessons that know this error, also one that a pipe hid. None for a call seen already."""
    from memkb.lesson import marker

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
    own = _own(log, words) if lines else []
    if not _record(moment, log, failed, lines, blamed if failed else []):
        return None
    warned, clean = log.ever("warned"), is_clean(command, failed, lines)
    watched = [card for card, _ in known.watching("guard", words, command)]
    last = (
        marker.strip(moment.output)[-3000:].split("\n")[-15:] if moment.failed else []
    )  # these need no cue
    errors = {signature.normalise(line) for line in (*lines, *last) if line.strip()}
    found = (
        [
            card
            for card in known.with_error(errors)
            if card.get("tool") in words
            or (moment.failed and not card.get("tool") and len(card["error"]) > 25)
        ]
        if errors
        else []
    )
    found += _triggered(
        moment, [c for c in watched if c not in found and trigger.blames(c["trigger"], lines)], True
    )
    for card in found:
        outcome(log, card["id"], "recurred")
    fitting = _triggered(moment, [c for c in watched if clean and not c["trigger"].get("missing")])
    for card in fitting:
        outcome(log, card["id"], "stale")
    for card, form in known.watching("works", words, command):
        if trigger.roughly_fits(form, command) and card not in found:
            if trigger.breaks(form, lines):
                outcome(log, card["id"], "regression")
            elif clean and card not in fitting:
                outcome(log, card["id"], "worked" if card["id"] in warned else "verified")
    found = found or [card for card in own if card["error"] in errors and card["tool"] in words]
    heard = log.remembered("warned")
    return [card for card in found if name_of(card) not in heard]
