"""`arenite remove`."""

from argparse import Namespace

import arenite_host as api
from arenite_host.cli.arguments import connector
from arenite_host.cli.terminal import print_json, say


def main(arguments: Namespace) -> None:
    with connector(arguments)(arguments.board) as board:
        api.remove(arguments.name, board)
    if arguments.json:
        print_json(removed=arguments.name)
    else:
        say(f"Removed {arguments.name}.")
