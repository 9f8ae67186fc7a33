"""The process in which an outside runtime runs, since either may abort. It answers pickled requests."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

Sample = Sequence[Any]
Answer = tuple[list[Any], dict[int, Any]]


def _run_tflm(
    model: bytes, arena_bytes: int, samples: Sequence[Sample], outputs: int, watched: list[int]
) -> Iterator[Answer]:
    from tflite_micro.python.tflite_micro import runtime

    modes = runtime.InterpreterConfig
    interpreter = runtime.Interpreter.from_bytes(
        model,
        arena_size=arena_bytes,
        intrepreter_config=modes.kPreserveAllTensors if watched else modes.kAllocationRecording,
    )
    for sample in samples:
        for position, values in enumerate(sample):
            interpreter.set_input(values, position)
        if interpreter.invoke():
            raise RuntimeError("invoke() failed")
        yield (
            [np.array(interpreter.get_output(position)) for position in range(outputs)],
            {index: np.array(interpreter.GetTensor(index, 0)["tensor_data"]) for index in watched},
        )


def _litert(resolver: str) -> Callable[..., Iterator[Answer]]:
    def run(
        model: bytes, _arena_bytes: int, samples: Sequence[Sample], _outputs: int, watched: list[int]
    ) -> Iterator[Answer]:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        interpreter = Interpreter(
            model_content=model,
            experimental_op_resolver_type=OpResolverType[resolver],
            experimental_preserve_all_tensors=bool(watched),
        )
        interpreter.allocate_tensors()
        for sample in samples:
            for detail, values in zip(interpreter.get_input_details(), sample, strict=True):
                interpreter.set_tensor(detail["index"], values)
            interpreter.invoke()
            yield (
                [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()],
                {index: interpreter.get_tensor(index) for index in watched},
            )

    return run


def serve(name: str) -> None:
    run = {"tflm": _run_tflm, "litert": _litert("BUILTIN_REF"), "litert-default": _litert("AUTO")}[name]
    # The runtimes print to standard output.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            pickle.dump(list(run(*request)), answers)
        except (RuntimeError, ValueError, IndexError, ImportError) as error:
            pickle.dump(str(error), answers)
        answers.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
