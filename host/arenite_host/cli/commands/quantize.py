"""`arenite quantize`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

import arenite_host as api
from arenite_host.cli.arguments import samples_of, writable
from arenite_host.cli.terminal import print_json, say, table, warn
from arenite_host.wording import counted

if TYPE_CHECKING:
    from arenite_host.quantizer.quantizing import Quantized


def main(arguments: Namespace) -> None:
    model = api.load_model(arguments.model)
    writable(arguments.output)
    result = api.quantize(model, samples_of(arguments, model), arguments.output)
    warn(result.warnings)
    (print_json if arguments.json else _report)(result)


def _report(result: Quantized) -> None:
    say(f"Wrote {result.path}: {result.int8_bytes:,} bytes, from {result.float_bytes:,}.")
    say(f"The error that int8 added, on the {counted(result.samples, 'calibration sample')}:")
    table(
        ["output", "float range", ">largest error", ">RMS error", ">same top class"],
        [
            (
                *(
                    each.output,
                    f"{each.low:.4g} to {each.high:.4g}",
                    f"{each.largest:.4g}",
                    f"{each.rms:.4g}",
                ),
                None if each.same_top_class is None else f"{each.same_top_class:.1%}",
            )
            for each in result.errors
        ],
    )
