"""`memkb doctor`: check that everything works."""

import click

from memkb.cli.common import command, space_of
from memkb.cli.output import paint, say
from memkb.kb import KnowledgeBase
from memkb.reports.checks import DoctorResult

_STATE_INDENT = " " * len("problem retrieval ")


def _show(result: DoctorResult) -> None:
    for check in result["checks"]:
        mark = paint("ok     ", fg="green") if check["ok"] else paint("problem", fg="red")
        click.echo(f"{mark} {check['area']:<9} {paint(check['state'])}")
        if check["remedy"]:
            say(_STATE_INDENT + check["remedy"], bold=True)


@command("doctor", "memkb doctor", _show, failed=lambda result: result["problems"])
def doctor(kb: KnowledgeBase) -> DoctorResult:
    """Check the bases, indexes, journal, retrieval mode and hooks, and name each remedy."""
    from memkb.reports.doctor import doctor

    return doctor(space_of(kb))
