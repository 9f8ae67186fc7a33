"""Keeps some of a paged model's pages in RAM, where the plan has room for them."""

from arenite.interpreter import tidy, unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from arenite.model import Model


def keep(model: "Model") -> None:
    """A page runs wherever it lies, so its steps need only be pointed at it."""
    unload("keeping")
    table, (first, stop, size) = model._table, model._facts["kept"]
    tidy()
    try:
        model._data = data = bytearray(size)
    except MemoryError:  # They are then read each time, like the others.
        return
    model._file.seek(4 * table[3 * first])
    model._file.readinto(data)
    distance = model._kernels.address(data) - model._base - table[3 * first]
    for at in range(3 * first, 3 * stop, 3):
        table[at + 1], table[at + 2] = table[at] + distance, 0
