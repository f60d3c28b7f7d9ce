"""Load Whoosh for a hook without the modules that it imports and memkb never has it use.

They are a fifth of a prompt's cost. This swaps entries of `sys.modules` for a moment, which is safe
in a hook's own process, and is why the index itself does not do it.
"""

import sys
import types

_UNUSED = {"urllib.request": ["urlretrieve"], "html": ["escape"], "queue": []}


def preload() -> None:
    stand_ins = {name: types.ModuleType(name) for name in _UNUSED if name not in sys.modules}
    for name, module in stand_ins.items():
        vars(module).update(dict.fromkeys(_UNUSED[name]))
    sys.modules.update(stand_ins)
    try:
        import whoosh.compat  # noqa: F401
    finally:
        for name in stand_ins:
            del sys.modules[name]
