"""Finds copies that vanish if their source is built where it is going, as a concatenation's inputs can be."""

from collections.abc import Sequence

from arenite.kernels.basic import copy_bytes
from arenite_host.compiler.planning.stages import Stage, Usage, jumps
from arenite_host.program.memory import Access, Buffer
from arenite_host.program.program import Call

Homes = dict[Buffer, tuple[Buffer, int]]
"""For a buffer that lies inside another: that one, and the offset."""


def _plain_copy(stage: Stage) -> tuple[Access, Access] | None:
    if not isinstance(stage.last, Call) or stage.last.kernel is not copy_bytes:
        return None
    src, dst = stage.last.arguments["src"], stage.last.arguments["dst"]
    assert isinstance(src, Access) and isinstance(dst, Access)
    return src, dst


def _is_assembled(buffer: Buffer, stages: Sequence[Stage], usage: Usage) -> bool:
    """Whether all its writes are copies to parts that do not overlap."""
    end = 0
    for time in usage.writes[buffer]:
        copy = _plain_copy(stages[time]) if time >= 0 else None
        if not copy or copy[1].start < end:
            return False
        end = copy[1].stop
    return True


def find_homes(stages: Sequence[Stage], usage: Usage) -> Homes:
    homes: Homes = {}
    control = [time for jump in jumps(stages) for time in jump]
    for time, stage in enumerate(stages):
        match _plain_copy(stage):
            case (
                Access(Buffer(is_state=False) as part) as src,
                Access(Buffer(is_state=False) as whole) as dst,
            ):
                lives = usage.lives[part], usage.lives[whole]
                span = range(min(life.start for life in lives), max(life.stop for life in lives))
                if (
                    src.size == part.size
                    and dst.start % part.alignment == 0
                    and part not in homes
                    and max(usage.writes[part], default=time) < time
                    and not any(each in span for each in control)
                    and _is_assembled(whole, stages, usage)
                ):
                    homes[part] = whole, dst.start
    return homes


def root_of(buffer: Buffer, homes: Homes) -> tuple[Buffer, int]:
    offset = 0
    while buffer in homes:
        buffer, inside = homes[buffer]
        offset += inside
    return buffer, offset
