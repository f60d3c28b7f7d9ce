"""Load Whoosh for a hook without the modules that it imports and memkb never has it use.

They are a quarter of a prompt's cost. This swaps entries of `sys.modules` for a moment, which is safe
in a hook's own process, and is why the index itself does not do it.
"""

import sys
import types
import warnings

_UNUSED = {
    "urllib.request": ["urlretrieve"],
    "html": ["escape"],
    "queue": [],
    "decimal": ["Decimal"],  # these two are for fields of numbers and dates
    "calendar": [],
    "bz2": [],  # `shutil` only looks whether these two are there
    "lzma": [],
    "whoosh.lang.porter": ["stem"],  # memkb stems with porter2
    "whoosh.lang.dmetaphone": ["double_metaphone"],
}


def preload() -> None:
    stand_ins = {name: types.ModuleType(name) for name in _UNUSED if name not in sys.modules}
    for name, module in stand_ins.items():
        vars(module).update(dict.fromkeys(_UNUSED[name]))
    sys.modules.update(stand_ins)
    try:
        with warnings.catch_warnings(action="ignore"):  # see `index.analyzer`
            import whoosh.fields
            import whoosh.filedb.filestore  # noqa: F401
    finally:
        for name in stand_ins:
            del sys.modules[name]
