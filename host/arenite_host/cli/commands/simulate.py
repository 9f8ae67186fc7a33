"""`arenite simulate`."""

from argparse import Namespace
from pathlib import Path

import arenite_host as api


def main(arguments: Namespace) -> None:
    models = {}
    for position, word in enumerate(arguments.models, 1):
        name, _, path = ("", "", word) if Path(word).exists() else word.rpartition("=")
        labels = arguments.labels if position == len(arguments.models) else None
        model = api.load_model(path, io=arguments.io, labels=labels)
        models[name or model.name] = model
    api.simulate(arguments.script, models, learn=arguments.learn)
