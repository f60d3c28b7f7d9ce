"""File what the rules have found: as a new lesson, as evidence, or as a revision."""

import functools
import json
from dataclasses import dataclass, replace

from memkb.env import journal, paths
from memkb.gate import draft
from memkb.gate.causes import Finding
from memkb.gate.sightings import Sighting
from memkb.history.backtest import Backtest
from memkb.history.calls import Source
from memkb.learn import identity, propose, sightings
from memkb.learn.finish import conclude
from memkb.learn.identity import Identities
from memkb.learn.propose import Filed
from memkb.learn.runs import Options, Report
from memkb.lesson import change, formats, pattern, trigger
from memkb.lesson.candidate import Candidate, Failure
from memkb.lesson.model import Lesson
from memkb.review import decide
from memkb.store import workspace
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.types import Json

_REVISED_KEYS = ("title", "tip", "trigger", "change", "error_pattern", "rule", "risk")
_REVISED_SECTIONS = ("Failed", "Error", "Worked", "Root cause")


def _one_for_each_session(found: Finding) -> list[Sighting]:
    """The example first. Of each other session, the first sighting whose fix was seen, or the first."""
    chosen: dict[str, Sighting] = {}
    for each in [found.example, *sorted(found.sightings, key=lambda each: not each.fix)]:
        chosen.setdefault(each.call.session, each)
    return list(chosen.values())


def _wording(meta: Json) -> str:
    return identity.digest(
        "",
        json.dumps(
            [meta.get(key) or "" for key in ("tip", "trigger", "error_pattern")], sort_keys=True
        ),
    )


def _is_as_written(lesson: Lesson, meta: Json) -> bool:
    """A tip that a person or a model has reworded is theirs, and rules leave its lesson alone."""
    stated = change.tip(lesson.change) if lesson.change else ""
    is_stated = bool(stated) and draft.without_remarks(lesson.tip) == stated
    is_rules = is_stated or lesson.tip == meta["tip"] or lesson.rule.startswith("missing-")
    return bool(lesson.rule) and is_rules and not lesson.by_model


def _improvement(found: Finding, old: Lesson, backtest: Backtest) -> str:
    """Why a lesson should be revised, if it should."""
    if found.change != (old.change or {}):
        is_better = found.votes(found.change) > found.votes(old.change)
        return f"More sessions agree on another fix than this one: {old.tip}" if is_better else ""
    if found.trigger == old.trigger:
        knows_all = all(
            pattern.matches(old.error_pattern, each.fault.line) for each in found.sightings
        )
        return "" if knows_all or found.key[0] != "first" else "The same step cures another error."
    calls = {each.call for each in found.sightings}
    if old.trigger and backtest.does_harm(old):
        return "Its trigger has come to block good calls."
    forms = (found.trigger, old.trigger)
    new_stops, old_stops = (
        sum(bool(f and trigger.fits(f, c.action)) for c in calls) for f in forms
    )
    return "This trigger stops more of its failures." if new_stops > old_stops else ""


@dataclass
class Filer:
    """For one project. `offsets` has where the lines of each transcript start, if it was just read."""

    space: Workspace
    project: str
    backtest: Backtest
    offsets: dict[Source, dict[int, int]]
    options: Options
    report: Report

    def _place(self, found: Finding) -> Json:
        return (
            {"scope": "global"} if found.is_of_machine else {"scope": "repo", "key": self.project}
        )

    def _failure(self, sighting: Sighting, is_example: bool = False) -> Failure:
        return Failure(self.project, sighting.call.action, sighting.fault.line, is_example)

    def _candidates(self, found: Finding) -> list[Candidate]:
        meta, body = draft.write_up(found)
        head = {key: meta[key] for key in ("title", "tip", "query", "category", "tags")}
        meta = head | self._place(found) | meta | {"created": found.sightings[0].call.at[:10]}
        cause, candidates = draft.identity(found), []
        for number, each in enumerate(_one_for_each_session(found)):
            offset = self.offsets.get(each.call.source, {}).get(each.lines[0])
            seal = functools.partial(sightings.seal, each.call, each.lines, offset)
            candidate = Candidate(
                meta,
                body,
                sightings.of_lines(draft.proof(each), each.call, each.lines),
                sightings.session_of(each.call),
                cause,
                None if self.options.dry_run else seal,
                self._failure(each, is_example=not number),
            )
            candidates.append(candidate)
        return candidates

    def _shares(self, found: Finding, known: Identities, refused: set[str]) -> dict[str, Finding]:
        """Its sightings, by the lesson of another origin that knows them. The rest have no id."""
        own = known.with_digest(
            identity.digest(self._place(found).get("key", ""), draft.identity(found))
        )
        if own or known.is_empty:
            return {own: found}
        meta = draft.write_up(found)[0]
        platform = [meta["platform"]] if meta["platform"] else []
        lesson = Lesson(
            "", meta["title"], tip=meta["tip"], trigger=found.trigger, platform=platform
        )
        shares: dict[str, list[Sighting]] = {}
        for each in found.sightings:
            lesson_id = known.of_sighting(lesson, self._failure(each))
            if lesson_id in refused:  # a reviewer's no is about the cause
                return {lesson_id: replace(found, sightings=[each])}
            shares.setdefault(lesson_id, []).append(each)
        return {lesson_id: replace(found, sightings=own) for lesson_id, own in shares.items()}

    def _revise(self, entry: Entry, found: Finding, example: Candidate) -> bool:
        """Each wording is offered once, so that a revision that was turned down stays away."""
        old, meta = entry.lesson, example.meta
        if not _is_as_written(old, meta) or not (why := _improvement(found, old, self.backtest)):
            return False
        offered = {row.get("wording") for row in journal.read("drafts", old.id)}
        if _wording(meta) in offered:
            return False
        text = markdown.with_keys(old.text, **{key: meta[key] for key in _REVISED_KEYS})
        new_sections = formats.sections(example.body)
        for name in _REVISED_SECTIONS:
            text = formats.with_section(text, name, new_sections.get(name, ("", []))[0])
        proof = propose.sealed(propose.clean(example))
        text = (
            formats.without_source(text) + f"\n## Source\n\n{formats.source_link(old.id, proof)}\n"
        )
        decide.revise(
            entry,
            text,
            why,
            {formats.evidence_path(old.id, proof): formats.write_evidence(proof)},
            by_rules=True,
        )
        return True

    def _file_in(self, base: Base, findings: list[Finding]) -> list[Filed]:
        dry_run = self.options.dry_run
        groups = [self._candidates(found) for found in findings]
        candidates = [candidate for group in groups for candidate in group]
        filed = propose.submit(base, candidates, dry_run)
        examples = [
            (c, f)
            for c, f in zip(candidates, filed, strict=True)
            if c.failure and c.failure.is_example
        ]
        revised = []
        if not dry_run:
            entries = {entry.lesson.id: entry for entry in reversed(Catalog(base).entries())}
            drafts = []
            for found, (example, result) in zip(findings, examples, strict=True):
                entry = entries.get(result.id) if result.result != "new" else None
                is_live = entry and entry.status in ("proposed", "approved")
                if entry and is_live and self._revise(entry, found, example):
                    revised.append(result.id)
                if result.result == "new" or result.id in revised:
                    drafts.append({"lesson": result.id, "wording": _wording(example.meta)})
            journal.append("drafts", drafts)
        conclude(base, candidates, filed, self.options, self.report, revised)
        return [result for _, result in examples]

    def file(self, findings: list[Finding]) -> dict[Sighting, Filed]:
        """A fact about the machine goes to the personal base, unless one base is named."""
        dry_run = self.options.dry_run
        home = self.space.target(self.project, create=not dry_run)
        catalog = Catalog(home) if findings and home.exists else None
        known, refused = Identities(catalog), catalog.refused_ids if catalog else set()
        ours: list[tuple[Finding, list[Sighting]]] = []
        personal: list[tuple[Finding, list[Sighting]]] = []
        for found in findings:
            shares = self._shares(found, known, refused)
            for lesson_id, share in shares.items():
                is_at_home = lesson_id not in ("", *known.personal) or not found.is_of_machine
                is_ours = is_at_home or self.space.named or home.root == paths.personal_base()
                covered = found.sightings if len(shares) == 1 else share.sightings
                (ours if is_ours else personal).append((share, covered))
        results: dict[Sighting, Filed] = {}
        for shares_here in filter(None, (ours, personal)):
            base = home if shares_here is ours else workspace.personal(create=not dry_run)
            filed = self._file_in(base, [share for share, _ in shares_here])
            for (_, covered), result in zip(shares_here, filed, strict=True):
                results |= dict.fromkeys(covered, result)
        return results
