"""File what the rules have found: as a new lesson, as evidence, or as a revision."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

from memkb.env import journal, paths
from memkb.gate import draft
from memkb.gate.causes import Finding
from memkb.gate.sightings import Sighting
from memkb.history.backtest import Backtest
from memkb.history.calls import Source
from memkb.learn import identity, improve, propose, sightings
from memkb.learn.finish import conclude
from memkb.learn.identity import Identities
from memkb.learn.propose import Filed
from memkb.learn.runs import Options, Report
from memkb.lesson.candidate import Candidate, Failure
from memkb.lesson.model import Lesson
from memkb.store import workspace
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.workspace import Workspace

_LEADING_KEYS = ("title", "tip", "query", "category", "tags")  # before the scope, in the file


class _Share(NamedTuple):
    """The part of a finding that goes to one lesson."""

    lesson_id: str  # empty for a new lesson
    finding: Finding
    covers: list[Sighting]  # those that are reported under this lesson


class _Example(NamedTuple):
    """The sighting of a finding that its lesson quotes, and what became of it."""

    finding: Finding
    candidate: Candidate
    filed: Filed


def _one_for_each_session(found: Finding) -> list[Sighting]:
    """The example, then of each other session the first sighting whose fix was seen, or the first."""
    fixed_first = sorted(found.sightings, key=lambda each: not each.fix)
    chosen: dict[str, Sighting] = {}
    for each in [found.example, *fixed_first]:
        chosen.setdefault(each.call.session, each)
    return list(chosen.values())


def _outline(found: Finding) -> Lesson:
    """As much of a finding's lesson as it takes to tell whether another lesson is the same."""
    meta, _ = draft.write_up(found)
    lesson = Lesson("", meta["title"], tip=meta["tip"], trigger=found.trigger)
    if meta["platform"]:
        return lesson._replace(platform=[meta["platform"]])
    return lesson


@dataclass
class Filer:
    """Files the findings of one project."""

    space: Workspace
    project: str
    backtest: Backtest
    offsets: dict[Source, dict[int, int]]  # where the lines start, in each transcript just read
    options: Options
    report: Report

    def file(self, findings: list[Finding]) -> dict[Sighting, Filed]:
        """File each in its base, and say what became of each sighting."""
        create = not self.options.dry_run
        home = self.space.target(self.project, create=create)
        catalog = None
        if findings and home.exists:
            catalog = Catalog(home)
        known = Identities(catalog)
        ours = []
        personal = []
        for found in findings:
            for share in self._shares(found, known):
                if self._is_personal(share, known, home):
                    personal.append(share)
                else:
                    ours.append(share)
        results: dict[Sighting, Filed] = {}
        if ours:
            results |= self._file_in(home, ours)
        if personal:
            results |= self._file_in(workspace.personal(create=create), personal)
        return results

    def _is_personal(self, share: _Share, known: Identities, home: Base) -> bool:
        """A fact about the machine goes to the personal base, unless one base is named."""
        if not share.finding.is_of_machine or self.space.named:
            return False
        is_at_home_already = share.lesson_id and share.lesson_id not in known.personal
        return not is_at_home_already and home.root != paths.personal_base()

    def _scope(self, found: Finding) -> dict[str, str]:
        if found.is_of_machine:
            return {"scope": "global"}
        return {"scope": "repo", "key": self.project}

    def _failure(self, sighting: Sighting, is_example: bool = False) -> Failure:
        return Failure(self.project, sighting.call.action, sighting.fault.line, is_example)

    def _shares(self, found: Finding, known: Identities) -> list[_Share]:
        """Divide a finding's sightings among the lessons of other origins that know them."""
        key = self._scope(found).get("key", "")
        own_id = known.with_digest(identity.digest(key, draft.identity(found)))
        if own_id or known.is_empty:
            return [_Share(own_id, found, found.sightings)]
        outline = _outline(found)
        by_lesson: dict[str, list[Sighting]] = {}
        for each in found.sightings:
            lesson_id = known.of_sighting(outline, self._failure(each))
            # A reviewer's no is about the cause, and so holds for all of its sightings.
            if lesson_id in known.refused:
                return [_Share(lesson_id, replace(found, sightings=[each]), found.sightings)]
            by_lesson.setdefault(lesson_id, []).append(each)
        shares = []
        for lesson_id, own in by_lesson.items():
            shares.append(_Share(lesson_id, replace(found, sightings=own), covers=own))
        return shares

    def _candidates(self, found: Finding) -> list[Candidate]:
        """One for each session, the example first. They differ only in their evidence."""
        written, body = draft.write_up(found)
        leading = {key: written[key] for key in _LEADING_KEYS}
        first_day = found.sightings[0].call.day
        meta = leading | self._scope(found) | written | {"created": first_day}
        cause = draft.identity(found)
        candidates: list[Candidate] = []
        for each in _one_for_each_session(found):
            seal = None
            if not self.options.dry_run:
                # The hash takes a second reading, so it is left until the evidence is kept.
                offset = self.offsets.get(each.call.source, {}).get(each.lines[0])
                seal = functools.partial(sightings.seal, each.call, each.lines, offset)
            evidence = sightings.of_lines(draft.proof(each), each.call, each.lines)
            session = sightings.session_of(each.call)
            failure = self._failure(each, is_example=not candidates)
            candidates.append(Candidate(meta, body, evidence, session, cause, seal, failure))
        return candidates

    def _file_in(self, base: Base, shares: list[_Share]) -> dict[Sighting, Filed]:
        candidates: list[Candidate] = []
        starts = []  # of each share's candidates
        for share in shares:
            starts.append(len(candidates))
            candidates += self._candidates(share.finding)
        filed = propose.submit(base, candidates, self.options.dry_run)

        examples = []
        results: dict[Sighting, Filed] = {}
        for share, start in zip(shares, starts, strict=True):
            examples.append(_Example(share.finding, candidates[start], filed[start]))
            results |= dict.fromkeys(share.covers, filed[start])
        revised = []
        if not self.options.dry_run:
            revised = self._improve(base, examples)
        conclude(base, candidates, filed, self.options, self.report, revised)
        return results

    def _improve(self, base: Base, examples: list[_Example]) -> list[str]:
        """Revise the lessons for which the rules have found better, and return their ids."""
        # Proposals are listed first, so in reverse each lesson ends up with its newest text.
        newest = {entry.lesson.id: entry for entry in reversed(Catalog(base).entries())}
        revised = []
        offers = []
        for finding, candidate, filed in examples:
            is_new = filed.result == "new"
            entry = newest.get(filed.id)
            if entry and not is_new and improve.revise(entry, finding, candidate, self.backtest):
                revised.append(filed.id)
            if is_new or filed.id in revised:
                offers.append({"lesson": filed.id, "wording": improve.wording(candidate)})
        journal.append(improve.OFFERS, offers)
        return revised
