"""Where a compiled model's calls lie, so that the host can run them and tell what each layer costs."""

import itertools

from arenite_host.compiler.compiled import Listing, Stretch
from arenite_host.compiler.image import Body
from arenite_host.compiler.planning.plan import Plan, Step


def _stretches(step: Step, body: Body) -> list[Stretch]:
    found = []
    for (layer, lane), group in itertools.groupby(step.running, lambda placed: (placed.layer, placed.lane)):
        calls = list(group)
        records = range(body.records[calls[0]].start, body.records[calls[-1]].stop)
        found.append(Stretch(records, layer, lane, sum(placed.work for placed in calls)))
    return found


def list_plan(plan: Plan, body: Body, code: bytes, kept: range) -> Listing:
    """The pages of the `kept` steps are not read."""
    return Listing(
        code,
        bytes(body.data),
        [plan.address_of(access) for access in plan.program.inputs],
        [_stretches(step, body) for step in plan.invoke + plan.reset],
        [0 if number in kept else len(step.page or ()) for number, step in enumerate(plan.invoke)],
    )
