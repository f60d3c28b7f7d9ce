"""JSON from other programs."""

import pytest

from memkb.errors import FormatError, TooDeepError
from memkb.util import jsonio


@pytest.mark.parametrize(
    ("data", "value"),
    [(b'\xef\xbb\xbf"a"', "a"), (b'"\\ud800"', "?"), (b'"\xff"', "\ufffd"), (b'"a\tb"', "a\tb")],
)
def test_small_faults_are_forgiven(data, value):
    assert jsonio.loads(data) == value


def test_a_trailing_comma_is_blamed_on_its_own_line():
    with pytest.raises(FormatError, match="trailing comma") as caught:
        jsonio.loads("[\n1,\n]")
    assert caught.value.line == 2


@pytest.mark.parametrize("depth", [201, 100_000])
def test_too_deep_nesting_has_a_class_of_its_own(depth):
    assert jsonio.loads_shallow(b"[[]," + b"[" * 199 + b"]" * 200)
    with pytest.raises(TooDeepError):
        jsonio.loads_shallow(b"[" * depth + b"]" * depth)
