"""What the team has decided leaves the proposals branch."""

from support import transcripts as t


def test_the_teams_approval_overrules_ones_own_rejection(requested):
    other = requested.other
    other.propose(*t.PODS, name="two", day=23)
    other.memkb("reject", requested.pods, "--reason", "obvious")
    requested.reviewer.land(requested.branch)
    other.sync()
    assert other.ids() == [requested.pods]
    assert other.git("branch", "--list", "memkb/*") == ""
