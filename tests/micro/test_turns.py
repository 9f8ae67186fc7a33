"""What random sequences of calls do not reach: callbacks, kept views, odd buffers, and the messages."""

import numpy as np
import pytest

import arenite_host as api
from arenite_host.reference import Reference
from tests.micro.test_any_order import SOURCES, networks
from tests.support.commands import saved
from tests.support.firmware import printed
from tests.support.networks import Network

DATA = np.random.default_rng(0).bytes(4096)


def long_network():
    """Its inference has several steps."""
    net = Network()
    net.dense(net.convolve(net.convolve(net.map((1, 64, 1, 4)), 48), 96), 4)
    return net.graph()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    paths = {name: saved(graph, folder / f"{name}.tflite") for name, graph in networks().items()}
    saved(long_network(), folder / "long.tflite")
    for name, (network, section) in (SOURCES | {"sensed": ("long", SOURCES["sensed"][1])}).items():
        paths[name] = folder / f"{name}.toml"
        paths[name].write_text(f'model = "{network}.tflite"\n{section}')
    return {name: api.load_model(paths[name]) for name in ("plain", "sensed", "streamed", "filmed")}


@pytest.fixture(scope="module")
def board(models):
    with api.open_board("qemu:m0", heap=400_000) as opened:
        for model in models.values():
            api.flash(model, opened, build=api.Build(weights="resident"))
        yield opened


def answer(model, stored):
    return Reference(model.graph).run([stored.reshape(model.graph.inputs[0].shape)])[0].ravel().tolist()


def test_a_callback_feeds_a_running_model_in_a_shared_arena_with_the_heap_locked(board, models):
    data = DATA[:512]
    fed, first, second = printed(board, f"""
        arena = bytearray(max(Model.arena_size(name) for name in ("sensed", "plain")))
        other, m, data = Model("plain", arena), Model("sensed", arena), {data!r}
        pieces, at = [data[i : i + 8] for i in range(256, 512, 8)], [0, True]
        def callback(_):
            if at[0] < len(pieces) and at[1]:
                m.feed(pieces[at[0]])
                at[0] += 1
                micropython.schedule(callback, 0)
        m.feed(data[:256])
        other.predict(bytes(48))
        engine = m.engine
        def run():
            m.feeder.begin()  # As invoke() does, so that the callback starts within the inference.
            micropython.schedule(callback, 0)
            engine.run(0, engine.steps)
            at[1] = False
        without_allocating(run)
        print(at[0])
        print(m.values())
        other.predict(bytes(48))
        m.invoke()
        print(m.values())
    """)  # fmt: skip
    windows = models["sensed"].source.reference(data)
    assert int(fed) > 2
    assert eval(first) == answer(models["sensed"], windows[0])
    assert eval(second) == answer(models["sensed"], windows[int(fed)])


def test_a_kept_view_is_written_before_each_inference(board, models):
    lines = printed(board, f"""
        m = Model("plain")
        out, view = m.output(0), m.input(0)
        failure(m.invoke)
        for data in {[DATA[:48], DATA[48:96]]}:
            view[:] = data
            failure(m.top)
            without_allocating(m.invoke)
            print(list(array.array("b", bytes(out))))
            failure(m.invoke)
    """)  # fmt: skip
    assert [line.split()[1] for line in lines if line.startswith("ValueError")] == [
        "input",
        *["there", "input"] * 2,
    ]
    found = [eval(line) for line in lines if line.startswith("[")]
    assert found == [answer(models["plain"], np.frombuffer(DATA[at : at + 48], np.int8)) for at in (0, 48)]


def test_each_refusal_says_what_to_call(board):
    assert printed(board, """
        m, camera, stream = Model("plain"), Model("filmed"), Model("streamed")
        m.invoke()
        for action in (m.top, m.invoke, camera.invoke, lambda: camera.feed(bytes(126))):
            failure(action)
        camera.feed(bytes(9))
        failure(camera.self_test)
        failure(lambda: stream.feed(bytes(32)))
        stream.feed(bytes(16))
        failure(lambda: stream.feed(bytes(16)))
    """) == [
        "ValueError there are no outputs for the latest input: set or feed it, and call invoke() first",
        "ValueError input 0 is not set, or has been spent by an inference in its arena: "
        "call set_input(), or write to input(), before each invoke()",
        "ValueError no inference is due: call feed() until it gives True, and then invoke()",
        "ValueError feed was given 63 bytes past the end of a frame of 7 rows: end a piece there, "
        "or check the pipeline's width, height and format",
        "ValueError the model has been fed part of a frame: feed it the rest, or call its reset()",
        "ValueError this model must see every frame, and would miss one in these 32 bytes: "
        "feed at most 16 bytes at a time",
        "ValueError this model must see every frame, and would miss one in these 16 bytes: "
        "call invoke() first",
    ]  # fmt: skip


def test_a_buffer_whose_length_is_its_rows_has_its_true_size(board):
    assert printed(board, """
        from arenite.engine import bytes_in
        class Picture(bytearray):
            def __len__(self):
                return self.rows
        def picture(size, rows):
            made = Picture(size)
            made.rows = rows
            return made
        print(all(bytes_in(picture(size, rows)) == size for size in range(70) for rows in range(size + 1)))
        print(Model("filmed").feed(picture(63, 7)))
        failure(lambda: Model("sensed").feed(picture(9, 3)))
    """) == [
        "True",
        "True",
        "ValueError feed takes whole rows, samples or readings of 4 bytes each, and was given 9 bytes",
    ]  # fmt: skip


def test_a_model_that_is_dropped_is_not_held_by_its_arena(board):
    (growth,) = printed(board, """
        arena = bytearray(Model.arena_size("sensed"))
        def held(loads):
            for _ in range(loads):
                Model("sensed", arena).predict(bytes(256))
            gc.collect()
            return gc.mem_alloc()
        before = held(2)
        print(held(6) - before)
    """)  # fmt: skip
    assert int(growth) < 1000


def test_half_a_frame_does_not_keep_a_new_model_out_of_its_arena(board, models):
    lines = printed(board, f"""
        arena, frame = bytearray(max(Model.arena_size(name) for name in ("filmed", "plain"))), {DATA[:63]!r}
        camera = Model("filmed", arena)
        def film():
            camera.feed(frame)
            camera.invoke()
            print(list(camera.values()))
        film()
        camera.feed(frame[:18])
        other = Model("plain", arena)
        other.set_input(0, {DATA[:48]!r})
        other.invoke()
        print(list(other.values()))
        failure(lambda: camera.feed(frame[18:]))
        camera.reset()
        film()
    """)  # fmt: skip
    assert lines[1] == str(answer(models["plain"], np.frombuffer(DATA[:48], np.int8)))
    assert lines[2].endswith("in the middle of a frame: call reset()")
    assert lines[3] == lines[0]


@pytest.mark.parametrize("arena", [None, "bytearray(Model.arena_size('sensed'))"])
def test_an_inference_puts_no_frame_on_the_heap(board, arena):
    """A large frame is freed again at once, so it shows only by setting off a collection."""
    assert printed(board, f"""
        m = Model("sensed", {arena})
        def collects(action):
            garbage = [bytearray(100) for _ in range(20)]
            del garbage[:]
            before = gc.mem_alloc()
            gc.threshold(1)
            action()
            gc.threshold(-1)
            return gc.mem_alloc() < before
        m.feed(bytes(256))
        print(collects(m.invoke), collects(m.output), collects(m.values))
    """) == ["False False True"]  # fmt: skip
