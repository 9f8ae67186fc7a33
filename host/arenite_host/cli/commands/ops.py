"""`arenite ops`."""

from __future__ import annotations

import difflib
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

import arenite_host as api
from arenite_host.cli.terminal import print_json, say, table
from arenite_host.errors import UsageError
from arenite_host.wording import counted

if TYPE_CHECKING:
    from arenite_host.ops.catalogue import SupportedOperator


def main(arguments: Namespace) -> None:
    known = {each.name.upper().removeprefix("CUSTOM:"): each for each in api.list_operators()}
    wanted = [name.upper().removeprefix("CUSTOM:") for name in arguments.names]
    for name in wanted:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            raise UsageError(
                f"{name} is not a supported operator." + (f" Did you mean {close[0]}?" if close else "")
            )
    chosen = [known[name] for name in wanted or known]
    if arguments.json:
        print_json(operators=chosen)
    else:
        _report(chosen, with_rules=bool(wanted))


def _report(found: Sequence[SupportedOperator], with_rules: bool) -> None:
    if not with_rules:
        table(
            ["operator", "types"],
            [(each.name * (not at), types) for each in found for at, types in enumerate(each.types)],
        )
        say(f"\n{counted(len(found), 'operator')}. `arenite ops NAME` gives one's rules.")
        return
    for each in found:
        say(f"{each.name}{f': {each.note}' if each.note else ''}")
        for kind, lines in (("types", each.types), ("rule ", each.rules)):
            for line in lines:
                say(f"  {kind}  {line}")
