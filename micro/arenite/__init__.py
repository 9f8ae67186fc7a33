"""Neural-network inference on stock MicroPython."""

import gc

if hasattr(gc, "mem_free"):
    if __path__[0] not in "/.":  # Parts are imported when they are needed, perhaps after a chdir.
        __path__ = __import__("os").getcwd().rstrip("/") + "/" + __path__
    # Each import's garbage makes room for the next. Otherwise the modules scatter, and break up the heap.
    for _name in ("interpreter", "model"):
        gc.collect()
        __import__("arenite." + _name)

from arenite.model import Model

__all__ = ("Model",)
