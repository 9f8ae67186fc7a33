"""`arenite analyze`."""

import shlex
from argparse import Namespace

import arenite_host as api
from arenite_host.api.analyze import Analysis
from arenite_host.api.stage_costs import RealTime
from arenite_host.api.together import JointFit
from arenite_host.api.verdicts import Fit
from arenite_host.cli.arguments import OPTIONS_OF_ONE_MODEL, build_of, model_of
from arenite_host.cli.terminal import note, print_json, say, table, tensor_text
from arenite_host.errors import UsageError
from arenite_host.loading.model_file import with_network
from arenite_host.wording import duration_text, shape_text


def main(arguments: Namespace) -> None:
    (_analyze_several if arguments.others else _analyze_one)(arguments)


def _analyze_one(arguments: Namespace) -> None:
    model, next_command = _as_int8(model_of(arguments))
    picture = None
    if arguments.plot is not None:
        from arenite_host.api.pictures import picture_file  # Matplotlib is slow to import.

        picture = picture_file(arguments.plot or f"{model.name}.png").path
    analysis = api.analyze(
        model, build=build_of(arguments), clock_mhz=arguments.mhz, reserve=arguments.reserve
    )
    if picture:
        api.plot(analysis, picture)
        note(f"Drew {picture}.")
    if arguments.json:
        print_json(analysis, next_command=next_command)
        return
    _report(analysis)
    if next_command:
        say(f"\n{_float_model_text(next_command)}")


def _report(found: Analysis) -> None:
    say(
        f"{found.model} for {found.board} ({found.target})"
        if found.board
        else f"{found.model} for {found.target}"
    )
    for role, tensors in (("input ", found.inputs), ("output", found.outputs)):
        for index, info in enumerate(tensors):
            say(f"{role} {index}: {tensor_text(info)}")
    if found.keeps_state:
        say("It keeps state from one inference to the next: model.reset() starts a new stream.")
    say()
    table(
        [">#", "operator", "output", ">MACs", ">weights", ">arena", ">cycles", "placement"],
        [
            (
                *(each.index, each.kind, shape_text(each.output_shape), each.macs or None),
                *(each.weight_bytes or None, each.arena_bytes, each.cycles, each.placement),
            )
            for each in found.layers
        ],
    )
    say()
    cost = f" in about {found.cycles:,} cycles ({found.instructions:,} instructions)" if found.cycles else ""
    say(f"Work   {found.macs:,} MACs{cost}")
    if found.estimated_ms:
        time = duration_text(found.estimated_ms * 1000)
        say(f"Time   about {time} at {found.clock_mhz:g} MHz (an estimate, not measured)")
    for line in _stage_lines(found):
        say(line)
    parts = f"arena {found.arena_bytes:,}; code {found.code_bytes:,}; weights {found.weight_bytes:,}"
    say(f"RAM    {found.ram_bytes:,} bytes ({parts}, {found.weights})")
    say(f"Flash  {found.flash_bytes:,} bytes, and the runtime")
    say()
    say("What `flash` would install, by estimate. --for BOARD gives that plan in full.")
    table(
        ["board", "--for", ">MHz", ">RAM needed", ">typical heap", ">time", "fits"],
        map(_board_row, found.boards),
    )


def _board_row(fit: Fit) -> tuple[object, ...]:
    time = duration_text(fit.estimated_ms * 1000) if fit.estimated_ms else None
    verdict = f"yes, with weights {fit.weights}" if fit.fits else f"no: {fit.reason}"
    return (
        fit.board,
        fit.name,
        fit.clock_mhz,
        fit.ram_bytes and round(fit.ram_bytes, -3),
        fit.free_heap,
        time,
        verdict,
    )


def _real_time_line(found: RealTime) -> str:
    busy, period = duration_text(found.busy_ms * 1000), duration_text(found.period_ms * 1000)
    times = f"{busy} of work for each {period} that is fed"
    if found.keeps_up:
        return f"Pace   keeps up in real time: at most {times}"
    remedy = f"Set every = {found.enough_every}" if found.enough_every else "Its features alone take too long"
    return f"Pace   does not keep up in real time: {times}. {remedy}"


def _stage_lines(found: Analysis) -> list[str]:
    lines = [
        f"Stage  [{stage.name}] adds {stage.cycles:,} cycles ({stage.instructions:,} instructions)"
        + (", and more for each box" if stage.name == "boxes" else "")
        for stage in found.stages
    ]
    if found.reuses_rows:
        lines.append(
            "Reuse  early layers skip the rows that only slid, so most inferences take less than that"
        )
    return lines + ([_real_time_line(found.real_time)] if found.real_time else [])


def _analyze_several(arguments: Namespace) -> None:
    for option in ("plot", *OPTIONS_OF_ONE_MODEL):
        if getattr(arguments, option) is not None:
            in_pipeline = "" if option == "plot" else f", or give it a pipeline with the key `{option}`"
            raise UsageError(f"--{option} is for one model. Analyze that one alone{in_pipeline}.")
    paths = arguments.model, *arguments.others
    models, next_commands = zip(*(_as_int8(model_of(arguments, path)) for path in paths), strict=True)
    found = api.analyze_together(
        models, build=build_of(arguments), clock_mhz=arguments.mhz, reserve=arguments.reserve
    )
    if arguments.json:
        pairs = zip(found.models, next_commands, strict=True)
        print_json(found, models=[vars(each) | {"next_command": command} for each, command in pairs])
        return
    for each, command in zip(found.models, next_commands, strict=True):
        _report(each)
        say(f"\n{_float_model_text(command)}\n" if command else "")
    table(
        ["together", ">RAM", ">arena", ">flash"],
        [
            ("with one arena shared", found.ram_bytes, found.arena_bytes, found.flash_bytes),
            ("with their own", found.separate_ram_bytes, found.separate_arena_bytes, found.flash_bytes),
        ],
    )
    if found.boards:
        say()
        table(
            ["board", ">typical heap", ">reserved", "they fit together"],
            [(fit.board, fit.free_heap, fit.reserve, _joint_verdict(fit)) for fit in found.boards],
        )


def _joint_verdict(fit: JointFit) -> str:
    if fit.fits_separately:
        return "yes"
    return "yes, with one arena shared" if fit.fits else "no: try --weights paged or --ram"


def _as_int8(model: api.ModelFile) -> tuple[api.ModelFile, str | None]:
    """A model to analyse in its place, and the command to run next; or itself, if it is not float."""
    if not any(
        each.is_float for op in model.graph.all_operators if "QUANTIZE" not in op.kind for each in op.outputs
    ):
        return model, None
    from arenite_host.quantizer.forecast import has_float_layers, int8_stand_in

    if not has_float_layers(model.graph):
        return model, None
    words = ["arenite", "quantize", model.path, "-i", "SAMPLES", "-o", f"{model.name}_int8.tflite"]
    words += [word for shape in model.shapes for word in ("--shape", shape_text(shape))]
    if model.graph.signatures[1:]:
        words += ["--signature", str(model.graph.signature)]
    if model.graph.state != "auto":
        words += ["--state", model.graph.state]
    stand_in = int8_stand_in(model.authors_graph, is_decoded=model.decoder is not None)
    return with_network(model, stand_in), shlex.join(map(str, words))


def _float_model_text(command: str) -> str:
    return (
        "This is a float model, which does not run as it is. The figures are what it would need as int8,\n"
        "and the scales are not yet known. To make it so, give a hundred or more typical samples to:\n"
        f"  {command}"
    )
