"""Run real processes in a throwaway home, and measure what they use."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import data


class Cost(NamedTuple):
    cpu: float  # seconds, user and system, children included
    memory: float  # MB at the peak


class Row(NamedTuple):
    """`values` are at the usual size and at ten times that. `bound` holds for the larger."""

    what: str
    sizes: str
    values: list[float]
    bound: float | None = None


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {
            "PATH": path,
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "MEMKB_PROJECT": data.PROJECT,
        }
        self._bases: dict[int, Path] = {}

    def once(self, *argv: object, stdin: str = "", **env: object) -> Cost:
        with tempfile.TemporaryFile("w+") as source:
            source.write(stdin)
            source.seek(0)
            variables = self.env | {name: str(value) for name, value in env.items()}
            process = subprocess.Popen(
                list(map(str, argv)),
                stdin=source,
                stdout=subprocess.DEVNULL,
                cwd=self.folder,
                env=variables,
            )
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, argv
        return Cost(
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
        )

    def ratio(
        self, ours: list[object], floor: list[object], runs: int, stdin: str = "", **env: object
    ) -> float:
        """The least CPU of each over some runs, taken in turns so that both meet the same noise."""
        pairs = [
            [self.once(*argv, stdin=stdin, **env).cpu for argv in (ours, floor)]
            for _ in range(runs)
        ]
        return min(pair[0] for pair in pairs) / min(pair[1] for pair in pairs)

    def empty_base(self) -> Path:
        base = Path(tempfile.mkdtemp(dir=self.folder))
        self.once("memkb", "init", MEMKB_KB=base, MEMKB_PROJECT="")
        return base

    def base(self, lessons: int) -> Path:
        """A committed and indexed base, made once."""
        if lessons not in self._bases:
            base = self._bases[lessons] = self.empty_base()
            data.write_lessons(base, lessons)
            self.once("git", "-C", base, "add", ".")
            self.once(
                "git",
                "-C",
                base,
                "-c",
                "gc.auto=0",
                "-c",
                "user.name=b",
                "-c",
                "user.email=b@example.com",
                "commit",
                "-qm",
                "Lessons",
            )
            self.once("memkb", "rebuild", MEMKB_KB=base)
        return self._bases[lessons]
