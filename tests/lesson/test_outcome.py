"""What a call that has run says about a lesson."""

import pytest

from memkb.lesson import outcome

FORM = {"program": "kubectl", "args": ["get"], "has": ["-A"]}


def test_a_run_of_a_form_is_counted_past_its_prefix_but_not_in_a_heredoc():
    assert outcome.roughly_fits(FORM, "cd x && A=1 timeout 5 kubectl get pods -A")
    assert not outcome.roughly_fits(FORM, "kubectl get pods")
    assert not outcome.roughly_fits(FORM, "cat <<A\nkubectl get pods -A\nA")


@pytest.mark.parametrize(
    ("line", "is_broken"),
    [
        ("unknown shorthand flag: 'A' in -A", True),
        ("bash: kubectl: command not found", True),
        ("open A: no such file or directory", False),
        ("error: A is down", False),
    ],
)
def test_a_working_form_is_broken_only_if_it_is_itself_refused(line, is_broken):
    assert outcome.breaks(FORM, [line]) == is_broken
