"""Lets go of all that a model holds."""

import sys

from arenite.interpreter import unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from arenite.model import Model

_HELD = (
    "_arena _handle _inputs _outputs _data _file _windows _prints _steps _table _block _facts _pixels _reals "
    "_kernels _run _lend _lanes"
)


def close(model: "Model") -> None:
    unload("closing")
    for part in (model._lanes, model._file):
        if part:
            part.close()
    if model._module in sys.modules:
        del sys.modules[model._module]
    model._is_open, model.ram = False, 0
    for name in _HELD.split():
        setattr(model, name, None)  # MicroPython leaves a deleted value where the collector finds it.
        delattr(model, name)
