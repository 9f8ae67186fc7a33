"""The lines of `arenite analyze` on a pipeline's stages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arenite_host.wording import duration_text

if TYPE_CHECKING:
    from arenite_host.api.analysis import Analysis
    from arenite_host.api.stage_costs import RealTime


def _verdict(found: RealTime) -> str:
    busy, period = duration_text(found.busy_ms * 1000), duration_text(found.period_ms * 1000)
    times = f"{busy} of work for each {period} of sound"
    if found.keeps_up:
        return f"Sound  keeps up in real time: at most {times}"
    remedy = f"Set every = {found.enough_every}" if found.enough_every else "Its features alone take too long"
    return f"Sound  does not keep up in real time: {times}. {remedy}"


def stage_lines(found: Analysis) -> list[str]:
    lines = [
        f"Stage  [{stage.name}] adds {stage.cycles:,} cycles ({stage.instructions:,} instructions)"
        for stage in found.stages
    ]
    if found.reuses_rows:
        lines.append(
            "Reuse  early layers skip the rows that only slid, so most inferences take less than that"
        )
    return lines + ([_verdict(found.real_time)] if found.real_time else [])
