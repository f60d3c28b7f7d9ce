"""A file of instructions, and a way to see what the importer takes from one."""

from memkb.importers import notes

AGENTS = """# Shop

## Build

- Run `make`.

## Rules

- Use `pnpm`, never `npm install`.

## Pitfalls

**The seed needs a schema.** Run `make migrate` first.

```sh
make migrate seed
```

**No `.env` in CI**: export the variables.

## Layout

Code lives in src/.
"""


def titles(text, name="AGENTS.md", is_mixed=True):
    return [each.meta["title"] for each in notes.read(text, name, is_mixed).candidates]
