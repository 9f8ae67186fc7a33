"""An inference that lets asyncio's other tasks run between its steps."""

import asyncio

from arenite import part
from arenite.engine import abandon

TYPE_CHECKING = False
if TYPE_CHECKING:
    from arenite.model import Model


async def invoke(model: "Model") -> None:
    engine = model.engine
    (model.feeder or engine).begin()
    step, resets = 0, engine.resets
    try:
        while True:
            await asyncio.sleep(0)
            if engine.resets != resets:
                raise part("faults").was_reset()
            if (step := engine.run(step, 0)) >= engine.steps:
                return
    except BaseException:  # It may have been cancelled.
        if engine.resets == resets:
            abandon(engine)
        raise
