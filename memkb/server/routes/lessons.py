"""The routes about approved lessons: their evidence, triggers and skills, and feedback on them."""

from dataclasses import asdict
from typing import TypedDict

from fastapi import HTTPException

from memkb.errors import MemkbError
from memkb.lesson.model import Lesson
from memkb.recall import export
from memkb.recall.export import Skill
from memkb.remote.client import MirroredLesson, Triggers
from memkb.results.review import FeedbackResult
from memkb.review import upkeep
from memkb.server import schema
from memkb.server.access import Grant
from memkb.server.provenance import evidence_of
from memkb.server.routes.common import Caller, Service, ThisService, memory_router
from memkb.store.base import Base
from memkb.util import markdown
from memkb.util.types import Json

_MOST_MIRRORED = 500

router = memory_router()


class SkillList(TypedDict):
    skills: list[dict[str, object]]  # each without its text


@router.get("/evidence/{lesson_id}/{name}")
def evidence(service: ThisService, grant: Caller, lesson_id: str, name: str) -> Json:
    """The excerpt that a provenance `url` points to."""
    lesson = _lesson(service, grant, lesson_id)
    with service.memory.table() as table:
        found = evidence_of(table, lesson.id)
    if name not in found:
        raise HTTPException(404, "The lesson has no evidence of this name.")
    return asdict(found[name])


@router.get("/triggers", response_model=Json)
def triggers(service: ThisService, grant: Caller, project: schema.Project = "") -> Triggers:
    """The lessons that hooks need at hand: the 500 most repeated that have a trigger or an error."""
    lessons = _lessons_of(service, grant, project)
    needed = [lesson for lesson in lessons if lesson.trigger or lesson.failed]
    mirrored = []
    for lesson in needed[:_MOST_MIRRORED]:
        # The id and the key may come from the file's name and its base, which a copy does not have.
        text = markdown.with_keys(lesson.text, id=lesson.id, key=lesson.key)
        mirrored.append(MirroredLesson(id=lesson.id, text=text))
    return {"guard": Base(service.memory.root).settings.guard, "lessons": mirrored}


@router.get("/skills", response_model=Json)
def skills(service: ThisService, grant: Caller, project: schema.Project = "") -> SkillList:
    """An Agent Skill for each tool that has approved lessons."""
    listed = []
    for found in export.skills(_lessons_of(service, grant, project)).values():
        listed.append({key: value for key, value in found.items() if key != "text"})
    return {"skills": listed}


@router.get("/skills/{name}", response_model=Json)
def skill(service: ThisService, grant: Caller, name: str, project: schema.Project = "") -> Skill:
    """One skill; `text` is its SKILL.md."""
    found = export.skills(_lessons_of(service, grant, project))
    if name not in found:
        raise HTTPException(
            404, "There is no such skill for this project. /memory/skills lists them."
        )
    return found[name]


@router.post("/feedback", response_model=Json)
def feedback(service: ThisService, grant: Caller, said: schema.Feedback) -> FeedbackResult:
    """Say that a lesson was useful, a false positive, or missed."""
    project = grant.admit(said.project, writes=True)
    try:
        lesson_id = ""
        if said.id:
            lesson_id = _lesson(service, grant, said.id).id
        return upkeep.feedback(project, said.verdict, lesson_id, said.note)
    except MemkbError as error:
        raise HTTPException(422, str(error)) from None


def _lessons_of(service: Service, grant: Grant, project: str) -> list[Lesson]:
    """Those that serve a project, the most repeated first."""
    key = grant.admit(project)
    with service.memory.table() as table:
        lessons = [lesson for lesson in table.lessons() if lesson.serves(key)]
    return sorted(lessons, key=lambda lesson: (-lesson.seen, lesson.id))


def _lesson(service: Service, grant: Grant, lesson_id: str) -> Lesson:
    # JSON can spell half of a surrogate pair, which SQLite cannot take.
    storable_id = lesson_id.encode("utf-8", "replace").decode()
    with service.memory.table() as table:
        lesson = table.find(storable_id)
    # Another project's lesson gets the same answer as none, so that its id gives nothing away.
    if lesson is None or (lesson.scope == "repo" and not grant.covers(lesson.key)):
        raise HTTPException(404, "No approved lesson has this id.")
    return lesson
