"""What is told of a line without parsing it."""

import pytest

from memkb.shell.words import heredocs_are_closed, holds, without_heredocs


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("cat > a <<'EOF'\nbody\nEOF\nls", "cat > a <<'EOF'\n…\nEOF\nls"),
        ("cat > a <<EOF\nbody\nnever closed", "cat > a <<EOF\n…\nEOF"),
        ("@'\nbody\n'@ | Set-Content a", "@'\n…\n'@ | Set-Content a"),
        ("echo $((1 << 2))", "echo $((1 << 2))"),
    ],
)
def test_bodies_are_left_out_of_a_line(line, kept):
    assert without_heredocs(line) == kept


@pytest.mark.parametrize(
    ("line", "is_closed"),
    [
        ("cat <<A\nx\nA", True),
        ("cat <<-A\nx\n\tA", True),
        ("cat <<A\nx\n  A", False),
        ("cat <<A\nx\\\nA", False),
        ("cat <<A\nx", False),
    ],
)
def test_a_heredoc_is_closed_only_where_the_shell_closes_it(line, is_closed):
    assert heredocs_are_closed(line.encode()) == is_closed


def test_a_flag_is_found_with_its_value_and_in_a_cluster():
    assert holds(["--depth=1"], "--depth")
    assert holds(["-oP"], "-P")
    assert not holds(["-oP"], "-P", clusters=False)
    assert not holds(["-printfile"], "-f")
