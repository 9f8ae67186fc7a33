"""Makes a model's kernels a module that the runtime can import under CPython."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.compiled import CompiledModel

_IMPORTS = threading.RLock()


@contextmanager
def importable(model: CompiledModel) -> Iterator[None]:
    module = backend_of(model.target).load(Path(model.kernels_file).stem, model.kernels, model.target)
    with _IMPORTS:
        outer = sys.modules.get(module.__name__)
        sys.modules[module.__name__] = outer or module
        try:
            yield
        finally:
            if not outer:
                del sys.modules[module.__name__]
