"""The `semantic` extra: local sentence embeddings of lessons, cached beside the other indexes."""

from __future__ import annotations

import functools
import os
import sqlite3
from contextlib import closing
from typing import TYPE_CHECKING, Any

from memkb.env import config, paths
from memkb.errors import MemkbError
from memkb.index.documents import VERSION, lesson_fields

if TYPE_CHECKING:
    from memkb.index.protocol import Places, Progress
    from memkb.lesson.model import Lesson
    from memkb.store.table import Table

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_PACKAGES = ("onnxruntime", "tokenizers", "numpy")
_TOKENIZER_FILE = "tokenizer.json"
_MODEL_FILE = "onnx/model.onnx"
_FILES = (_TOKENIZER_FILE, _MODEL_FILE)
_MAX_TOKENS = 192
_MAX_CHARS = 10 * _MAX_TOKENS  # the tokenizer is spared what it would cut off anyway
_ERROR_CHARS = 300  # a long error would leave no room for the body
_LOG_ERRORS_ONLY = 3  # a severity of onnxruntime's
_LOCK_SECONDS = 60


def is_installed() -> bool:
    import importlib.util

    return all(importlib.util.find_spec(name) for name in _PACKAGES)


def _model_name() -> str:
    return config.user_setting("semantic", "model", DEFAULT_MODEL)


def model_folder() -> str:
    """Where the model lies, or will: a folder that the user names, or memkb's copy from the hub."""
    name = _model_name()
    if os.path.isdir(name):
        return name
    return paths.user_dir("data", "models", paths.file_name(name))


def is_ready() -> bool:
    """Is the model there, and the extra that runs it?"""
    folder = model_folder()
    return all(os.path.isfile(os.path.join(folder, name)) for name in _FILES) and is_installed()


def download() -> str:
    """Fetch the model, with the hub client's progress bar. Nothing else in memkb downloads."""
    if not is_installed():
        raise MemkbError(
            "Semantic recall needs the `semantic` extra. Install memkb again with [semantic]."
        )
    if is_ready():
        return model_folder()
    from huggingface_hub import hf_hub_download

    name = _model_name()
    try:
        for file in _FILES:
            hf_hub_download(name, file, local_dir=model_folder())
    except Exception as error:  # the client has many kinds
        raise MemkbError(
            f"{name} could not be downloaded ({str(error).splitlines()[0]}). Try again, or set "
            f"MEMKB_SEMANTIC_MODEL to a folder that holds {' and '.join(_FILES)}."
        ) from None
    return model_folder()


class _Encoder:
    """The model in a folder, loaded."""

    def __init__(self, folder: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        definition = Tokenizer.from_file(os.path.join(folder, _TOKENIZER_FILE))
        # The default model's file would truncate and pad every text to 128 tokens.
        definition.truncation = Truncation(max_length=_MAX_TOKENS)
        definition.padding = None
        self._tokenizer = definition.compile()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _LOG_ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(
            os.path.join(folder, _MODEL_FILE), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, text: str) -> Any:
        """The mean of a text's token vectors. Its length is 1, so that a dot product is a cosine."""
        import numpy

        ids = numpy.array([self._tokenizer.encode(text[:_MAX_CHARS]).ids], dtype=numpy.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        # Not every model takes all three.
        inputs = {each.name: offered[each.name] for each in self._session.get_inputs()}
        batch, *_ = self._session.run(None, inputs)
        [token_vectors] = batch
        mean = token_vectors.mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).astype(numpy.float32)


@functools.cache
def _encoder(folder: str) -> _Encoder:
    return _Encoder(folder)


def embed(text: str) -> bytes:
    """A text's vector, as 32-bit floats."""
    return bytes(_encoder(model_folder()).encode(text).tobytes())


def as_text(vector: bytes) -> str:
    """A vector as pgvector reads it."""
    return str(memoryview(vector).cast("f").tolist())


def _open_cache(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)
    db.execute("pragma synchronous = off")
    db.execute(
        "create table if not exists vectors (path text primary key, stamp text, vector blob)"
    )
    # Reading every row shows up any damage here, where it can be repaired.
    db.execute("select count(vector) from vectors")
    return db


def _cache(table: Table) -> sqlite3.Connection:
    """A base's vectors by the current model. They stay in memory if no file can be written."""
    path = os.path.join(table.base.cache, f"vectors-{paths.short_hash(model_folder())}.sqlite")
    for _ in range(2):
        try:
            return _open_cache(path)
        except sqlite3.DatabaseError as error:
            # Damage raises this very class. A locked or read-only file raises a subclass.
            if type(error) is sqlite3.DatabaseError:
                os.unlink(path)
    return _open_cache(":memory:")


def _summary(lesson: Lesson) -> str:
    fields = lesson_fields(lesson)
    return f"{fields['title']}. {fields['tags']}. {fields['error'][:_ERROR_CHARS]} {fields['body']}"


def update(
    table: Table, most: int | None = None, progress: Progress | None = None
) -> dict[str, bytes]:
    """The vector of each lesson by path, after embedding up to `most` of those that lack one."""
    stamps = {}
    for path, stamp in table.stamps().items():
        if path.startswith("lessons/"):
            stamps[path] = f"{stamp} {VERSION}"
    vectors = {}
    with closing(_cache(table)) as db:
        for path, stamp, vector in db.execute("select * from vectors"):
            if stamps.get(path) == stamp:
                vectors[path] = vector
        lacking = sorted(stamps.keys() - vectors.keys())[:most]
        for done, path in enumerate(lacking, 1):
            if lesson := table.at(path):
                vectors[path] = embed(_summary(lesson))
                row = (path, stamps[path], vectors[path])
                db.execute("replace into vectors values (?, ?, ?)", row)
            if progress:
                progress(done, len(lacking))
    return vectors


def similarities(table: Table, text: str, allowed: Places, most: int) -> dict[str, float]:
    """The cosine between a query and each lesson of some places, by path."""
    import numpy

    place_of = table.places()
    vectors = {}
    for path, vector in update(table, most).items():
        if allowed is None or place_of.get(path) in allowed:
            vectors[path] = vector
    if not vectors:
        return {}
    numbers = numpy.frombuffer(b"".join(vectors.values()), dtype=numpy.float32)
    cosines = numbers.reshape(len(vectors), -1) @ _encoder(model_folder()).encode(text)
    return dict(zip(vectors, cosines.tolist(), strict=True))
