"""Flashes the digits model to an emulated Cortex-M4, classifies handwriting there, and checks every byte.

python examples/digits/demo.py [BOARD]
"""

import sys
from pathlib import Path

import arenite_host

HERE = Path(__file__).parent
SHOWN = 5
SHADES = " .:*#@"

ON_THE_BOARD = """
from arenite import Model

model = Model("digits")
for image in {images}:
    model.set_input(0, image)
    model.invoke()
    label, score = model.top()[0]
    print("%s %d%%" % (label, score * 100))
"""


def main(port: str) -> int:
    model = arenite_host.load_model(HERE / "digits.tflite", labels=HERE / "labels.txt")
    samples = arenite_host.load_samples(model, HERE / "samples.csv")
    images = samples.inputs[0][:SHOWN].reshape(SHOWN, 8, 8)

    with arenite_host.open_board(port) as board:
        if not isinstance(board, arenite_host.SerialBoard):
            raise arenite_host.UsageError("the demo needs MicroPython: give a port, pico or qemu:m4.")
        flashed = arenite_host.flash(model, board)
        print(f"Flashed {flashed.sent_bytes:,} bytes to {flashed.board}, running {board.info().firmware}.")
        print(f"The model holds {flashed.ram_bytes:,} bytes of RAM. The board says:\n")

        answers = board.execute(ON_THE_BOARD.format(images=[image.tobytes() for image in images]))
        for rows in images.swapaxes(0, 1).tolist():
            drawn = ("".join(SHADES[(value + 128) * len(SHADES) // 256] * 2 for value in row) for row in rows)
            print("".join(drawn))
        print("".join(answer.center(16) for answer in answers.splitlines()), end="\n\n")

        report = arenite_host.diff(model, samples, board)

    if score := report.board_accuracy:
        print(f"The board gets {score.correct} of {score.total} held-out digits right.")
    if report.run.instructions:
        print(f"One inference takes {report.run.instructions:,} instructions.")
    print("\n".join(report.differences) or "Every output is byte for byte equal to the NumPy reference.")
    return 0 if report.ok else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "qemu:m4"))
    except arenite_host.AreniteError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
