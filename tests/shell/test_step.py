"""Seeing through wrappers and runners to the command that they start."""

import pytest
from support.actions import step


@pytest.mark.parametrize(
    ("line", "programs"),
    [
        ("sudo -u ops timeout 5 env A=1 make", ["make"]),
        ("command -v git", ["command"]),
        ("uv run --with x python -m pytest", ["uv", "python", "pytest"]),
        ("pnpm --filter web exec jest", ["pnpm", "jest"]),
        ("mise exec node@20 -- jest", ["mise", "jest"]),
        ("npm exec jest -- -u x", ["npm", "jest"]),
        ("someproxy git status", ["someproxy", "git"]),
        ("npm run jest", ["npm"]),
        ("docker exec web ls", ["docker"]),
        ("pkill node now", ["pkill"]),
    ],
)
def test_the_layers_of_a_command(line, programs):
    assert [layer.program for layer in step(line).layers] == programs
