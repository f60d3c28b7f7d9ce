"""The evidence behind a lesson, and the URLs at which a client finds it."""

from contextlib import suppress
from urllib.parse import quote

from memkb.errors import FormatError
from memkb.lesson.candidate import Evidence
from memkb.lesson.evidence import read_evidence
from memkb.server.schema import Provenance
from memkb.store.table import Table


def evidence_of(table: Table, lesson_id: str) -> dict[str, Evidence]:
    """A lesson's approved evidence, by its name. A file that cannot be read is left out."""
    paths = sorted(table.files.stamps(f"evidence/{lesson_id}"))
    found = {}
    for path, data in table.files.read(paths).items():
        name = path.rpartition("/")[2].removesuffix(".md")
        with suppress(FormatError):
            found[name] = read_evidence(data)
    return found


def provenance_of(table: Table, lesson_id: str) -> list[Provenance]:
    return [
        Provenance(
            url=f"/memory/evidence/{quote(lesson_id)}/{quote(name)}",
            source=evidence.source,
            lines=list(evidence.lines),
            sha256=evidence.sha256,
        )
        for name, evidence in evidence_of(table, lesson_id).items()
    ]
