"""Load Whoosh for a hook without the modules that it imports and memkb never has it use.

They are a quarter of a prompt's cost. This swaps entries of `sys.modules` for a moment, which is safe
in a hook's own process, and is why the index itself does not do it.
"""

import sys
import types
import warnings

# Each module stands with the names that Whoosh imports from it.
_UNUSED = {
    "urllib.request": ["urlretrieve"],
    "html": ["escape"],
    "queue": [],
    # `shutil` only looks whether these are there.
    "bz2": [],
    "lzma": [],
    # These are for fields of numbers and dates.
    "decimal": ["Decimal"],
    "whoosh.util.times": ["datetime_to_long", "long_to_datetime"],
    # These are for correcting spelling.
    "whoosh.automata": ["lev"],
    "whoosh.support.levenshtein": ["distance"],
    # memkb splits words itself, and stems them with porter2.
    "whoosh.analysis.intraword": ["IntraWordFilter"],
    "whoosh.analysis.ngrams": [],
    "whoosh.lang.porter": ["stem"],
    "whoosh.lang.dmetaphone": ["double_metaphone"],
}


def _stand_in(name: str) -> types.ModuleType:
    module = types.ModuleType(name)
    for attribute in _UNUSED[name]:
        setattr(module, attribute, None)
    return module


def preload() -> None:
    """Import Whoosh's heavy modules. Whatever imports an unused one later gets the real one."""
    stand_ins = {name: _stand_in(name) for name in _UNUSED if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        # See `index.analyzer` for the warnings.
        with warnings.catch_warnings(action="ignore"):
            import whoosh.codec.whoosh3
            import whoosh.fields
            import whoosh.filedb.filestore  # noqa: F401
    finally:
        for name in stand_ins:
            del sys.modules[name]
