"""The `semantic` extra: local sentence embeddings of lessons, cached beside the other indexes."""

import functools
import importlib.util
import os
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.index.documents import VERSION, lesson_fields
from memkb.store.table import Table

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model.onnx")
_TOKENS = 192


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("onnxruntime", "tokenizers", "numpy"))


def model_folder() -> str:
    """Where the model lies, or will: a folder that the user names, or memkb's copy from the hub."""
    name = config.user_setting("semantic", "model", DEFAULT_MODEL)
    return name if os.path.isdir(name) else paths.user_dir("data", "models", paths.file_name(name))


def is_ready() -> bool:
    return (
        all(os.path.isfile(os.path.join(model_folder(), name)) for name in _FILES)
        and is_installed()
    )


def download() -> str:
    """Fetch the model, with the hub client's progress bar. Nothing else in memkb downloads."""
    if not is_installed():
        raise MemkbError(
            "Semantic recall needs the `semantic` extra. Install memkb again with [semantic]."
        )
    if not is_ready():
        from huggingface_hub import hf_hub_download

        name = config.user_setting("semantic", "model", DEFAULT_MODEL)
        try:
            for file in _FILES:
                hf_hub_download(name, file, local_dir=model_folder())
        except Exception as error:  # the client has many kinds
            raise MemkbError(
                f"{name} could not be downloaded ({str(error).splitlines()[0]}). Try again, or set "
                f"MEMKB_SEMANTIC_MODEL to a folder that holds {' and '.join(_FILES)}."
            ) from None
    return model_folder()


@functools.cache
def _encoder(folder: str) -> Callable[[str], Any]:
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    definition = Tokenizer.from_file(os.path.join(folder, _FILES[0]))
    definition.truncation, definition.padding = Truncation(max_length=_TOKENS), None
    tokenizer = definition.compile()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        os.path.join(folder, _FILES[1]), options, providers=["CPUExecutionProvider"]
    )

    def encode(text: str) -> Any:
        ids = numpy.array([tokenizer.encode(text[: 10 * _TOKENS]).ids], dtype=numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        mean = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[
            0
        ][0].mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).astype(numpy.float32)

    return encode


def embed(text: str) -> bytes:
    return bytes(_encoder(model_folder())(text).tobytes())


def as_text(vector: bytes) -> str:
    return str(memoryview(vector).cast("f").tolist())


def _connect(table: Table) -> sqlite3.Connection:
    path = os.path.join(table.base.cache, f"vectors-{paths.file_name(model_folder())[-8:]}.sqlite")
    for place in (path, path, ":memory:"):
        try:
            db = sqlite3.connect(place, timeout=60, isolation_level=None)
            db.execute("pragma synchronous = off")
            db.execute(
                "create table if not exists vectors (path text primary key, stamp text, vector blob)"
            )
            db.execute("select count(vector) from vectors")
            return db
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:
                os.unlink(path)
    raise AssertionError("an in-memory database cannot fail")


def update(
    table: Table, most: int | None = None, progress: Callable[[int, int], None] | None = None
) -> dict[str, bytes]:
    """The vector of each lesson, after embedding up to `most` of those that lack one."""
    stamps = {
        path: f"{stamp} {VERSION}"
        for path, stamp in table.stamps().items()
        if path.startswith("lessons/")
    }
    with closing(_connect(table)) as db:
        found = {
            path: vector
            for path, stamp, vector in db.execute("select * from vectors")
            if stamps.get(path) == stamp
        }
        lacking = sorted(stamps.keys() - found.keys())[:most]
        for number, path in enumerate(lacking, 1):
            if lesson := table.at(path):
                texts = lesson_fields(lesson)
                summary = (
                    f"{texts['title']}. {texts['tags']}. {texts['error'][:300]} {texts['body']}"
                )
                found[path] = embed(summary)
                db.execute(
                    "replace into vectors values (?, ?, ?)", (path, stamps[path], found[path])
                )
            if progress:
                progress(number, len(lacking))
    return found


def similarities(
    table: Table, text: str, allowed: Collection[str] | None, most: int
) -> dict[str, float]:
    """The cosine between a query and each lesson of some places."""
    import numpy

    place_of = table.places()
    vectors = {
        p: v
        for p, v in update(table, most).items()
        if allowed is None or place_of.get(p) in allowed
    }
    if not vectors:
        return {}
    matrix = numpy.frombuffer(b"".join(vectors.values()), dtype=numpy.float32).reshape(
        len(vectors), -1
    )
    return dict(zip(vectors, (matrix @ _encoder(model_folder())(text)).tolist(), strict=True))
