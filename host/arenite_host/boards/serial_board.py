"""A board that runs MicroPython at the far end of a serial port."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from posixpath import join

from arenite_host.boards.board import Board, BoardInfo, Crashed, OutOfRam, WrongAnswer
from arenite_host.boards.deployment import Staged
from arenite_host.boards.link.channel import RemoteError, Silent
from arenite_host.boards.link.connection import Connection
from arenite_host.boards.link.storage import Progress
from arenite_host.boards.live_source import LiveSource
from arenite_host.boards.names import Header, image_file
from arenite_host.boards.remote import Released, Remote
from arenite_host.boards.runtime import compiled_runtime
from arenite_host.boards.serial_session import SerialSession
from arenite_host.chips.description import LARGEST_INTERNAL_HEAP
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.errors import BoardError, LinkError, UsageError
from arenite_host.graph.graph import Array
from arenite_host.phases import phase

KnownAnswer = tuple[Sequence[Array], Sequence[Array]]
"""Inputs, and the outputs that a freshly loaded model must give for them."""

_EMULATED = "Arenite emulated"


@dataclass(frozen=True)
class Installation:
    path: str
    sent_bytes: int
    skipped_bytes: int
    """What the board already had."""
    runtime_updated: bool
    elapsed_us: float | None
    """Of the known-answer inference."""
    heap_held: int | None
    hidden_path: str | None
    """A different image of the same name, which `Model` will now pass over."""


class SerialBoard(Board):
    """A `Board` that is not the simulator. Once it has been lost, the next use connects again."""

    def __init__(
        self,
        name: str,
        connection: Connection,
        *,
        watchdog: str | None = None,
        progress: Progress | None = None,
        resources: contextlib.ExitStack | None = None,
    ) -> None:
        self.name = name
        self._connection = connection
        self._watchdog = watchdog
        self._progress = progress
        self._resources = resources or contextlib.ExitStack()
        self._resources.callback(connection.close)
        self._agent: Remote | None = None
        self._released = Released()
        self._is_in_use = False
        try:
            self._fresh_agent()
        except BaseException:
            self.close()
            raise

    def info(self) -> BoardInfo:
        agent = self._agent if self._agent and self._is_in_use else self._fresh_agent()
        if self._is_in_use:
            free_heap, largest_block = agent.channel.call("heap")[1], agent.channel.call("largest_block")
        else:
            free_heap, largest_block = agent.free_heap, agent.largest_block
        space = agent.storage.space()
        # An emulated board is named for a chip, but has neither its radio nor its kinds of memory.
        is_ours = agent.machine.startswith(_EMULATED)
        bare = replace(agent.chip, shares_heap=False, heap_with_wifi=None, has_external_heap=False)
        return BoardInfo(
            name=self.name,
            firmware=f"MicroPython {agent.version} on {agent.machine}",
            chip=bare if is_ours else agent.chip,
            free_heap=free_heap,
            largest_block=largest_block,
            free_flash=space.free,
            models=sorted(agent.deployment.images()),
            counts_instructions=is_ours,
            boot_arenas=dict(self._released.arenas),
            filesystem_bytes=space.total,
            flash_block=space.block,
            has_tls_in_heap=not is_ours and agent.has_tls_in_heap(),
            may_be_usb_drive=agent.may_be_usb_drive,
        )

    def headers(self) -> dict[str, Header]:
        """Of the images that `Model` would load, by the models' names."""
        return self._fresh_agent().deployment.headers()

    def release_largest_buffer(self) -> str | None:
        """Take boot.py's largest other buffer for an arena from now on, and give its name."""
        if not (buffers := self._fresh_agent().buffers):
            return None
        name = max(buffers, key=buffers.__getitem__)
        self._released.arenas[name], self._agent = buffers[name], None
        return name

    @contextlib.contextmanager
    def load(self, model: CompiledModel, known: KnownAnswer | None = None) -> Iterator[SerialSession]:
        """Given a known answer, the model is first tried on it as `install` would, and then reset."""
        with self._job(will_upload=True) as agent:
            agent, staged = self._upload(agent, model, None)
            with _on_trial(model), phase("Trying the model on the board"):
                session = self._open_session(agent, model, staged.image, staged.library, 0)
                if known:
                    _check_answer(session, known, model)
                    session.reset()
            yield session

    def install(self, model: CompiledModel, name: str, known: KnownAnswer | None = None) -> Installation:
        """Deploy a model and the runtime. Nothing is replaced until it has loaded and answered rightly."""
        image = image_file(name)
        with self._job(will_upload=True) as agent:
            agent, staged = self._upload(agent, model, image)
            deployment = agent.deployment
            # Where the runtime will lie, so that one which is frozen in wins here as it will in main.py.
            path = agent.search_path
            precedence = path.index(deployment.library) if deployment.library in path else 0
            with _on_trial(model), phase("Trying the model on the board"):
                session = self._open_session(agent, model, staged.image, staged.library, precedence)
                if known:
                    _check_answer(session, known, model)
            agent.channel.call("ask", "close")  # It may have left no room to write files in.
            deployment.commit(staged, model, image)
            hidden = deployment.hidden_image(image, model.image)
        return Installation(
            path=join(agent.storage.root, image),
            sent_bytes=staged.sent_bytes,
            skipped_bytes=staged.skipped_bytes,
            runtime_updated=staged.library == deployment.staging,
            elapsed_us=session.elapsed_us if known else None,
            heap_held=session.heap_held,
            hidden_path=hidden,
        )

    def remove(self, name: str) -> None:
        with self._job() as agent:
            agent.deployment.remove(image_file(name))

    def write_file(self, path: str, data: bytes) -> None:
        with self._job() as agent:
            agent.storage.require_room([data])
            agent.storage.write({join(agent.storage.root, path): data}, self._progress)

    def read_file(self, path: str) -> bytes:
        storage = self._fresh_agent().storage
        size = storage.size(join(storage.root, path))
        if size is None:
            raise BoardError(f"the board has no file {path}.")
        return storage.read(join(storage.root, path), size)

    def live(self, source: str, name: str) -> LiveSource:
        """Runs a user's file with a `read()`: beside the model that is loaded, or else on a fresh board."""
        agent = self._agent if self._agent and self._is_in_use else self._fresh_agent()
        agent.has_loaded = True
        return LiveSource(agent.channel, source, name)

    def execute(self, source: str, timeout: float = 60) -> str:
        """Run a script on a freshly reset board, with no agent in its RAM, and give what it printed."""
        self._require_idle()
        self._agent = None
        return self._connection.execute(source, timeout)

    def close(self) -> None:
        self._resources.close()

    def _require_idle(self) -> None:
        if self._is_in_use:
            raise UsageError(f"{self.name} already has a model loaded. Leave that `with` block first.")

    def _fresh_agent(self) -> Remote:
        self._require_idle()
        if self._agent is None or self._agent.has_loaded or not self._agent.channel.is_sound:
            return self._new_agent()
        return self._agent

    @phase("Connecting to the board")
    def _new_agent(self) -> Remote:
        self._agent = None
        while True:
            channel = self._connection.start_agent(self._released.commands())
            agent = Remote(channel, compiled_runtime(), self._watchdog)
            if not agent.find_held(self._released):
                self._agent = agent
                return agent

    def _tidied_agent(self, will_upload: bool = False) -> Remote:
        if script := self._fresh_agent().deployment.recovery():
            self.execute(script)
        agent = self._fresh_agent()
        agent.deployment.clean_up(will_upload)
        return agent

    @contextlib.contextmanager
    def _job(self, will_upload: bool = False) -> Iterator[Remote]:
        agent = self._tidied_agent(will_upload)
        self._is_in_use = True
        try:
            yield agent
        except BaseException as error:
            self._is_in_use = False
            # A lost board would be waited for twice. The next job tidies it.
            if (self._agent and self._agent.channel.is_sound) or not isinstance(error, Exception):
                self._agent = None
                with contextlib.suppress(BoardError):
                    self._tidied_agent()
            raise
        self._is_in_use = False
        if self._agent and self._agent.channel.is_sound:
            self._agent.deployment.clean_up()

    def _upload(self, agent: Remote, model: CompiledModel, image: str | None) -> tuple[Remote, Staged]:
        """Also gives the agent to go on with, since a large heap needs a reset after an upload.

        That leaves garbage all over it. The collector keeps any whose address some word resembles, and in a
        large heap many words do. One such object in the middle halves the largest block.
        """
        staged = agent.deployment.upload(model, image, self._progress)
        if staged.sent_bytes and agent.free_heap > LARGEST_INTERNAL_HEAP:
            agent = self._new_agent()
        return agent, staged

    def _open_session(
        self, agent: Remote, model: CompiledModel, image: str, library: str, precedence: int
    ) -> SerialSession:
        agent.has_loaded = True
        session = SerialSession(agent.channel, model, has_watchdog=bool(self._watchdog))
        session.load(image, library, precedence)
        return session


@contextlib.contextmanager
def _on_trial(model: CompiledModel) -> Iterator[None]:
    """Tells the failures after which another plan is worth trying from the rest."""
    try:
        yield
    except RemoteError as error:
        if error.kind != "MemoryError":
            raise
        raise OutOfRam(model) from None  # It loaded, but left no room to be tried in.
    except Silent:
        raise
    except LinkError as error:
        raise Crashed(str(error)) from None


def _check_answer(session: SerialSession, known: KnownAnswer, model: CompiledModel) -> None:
    for index, (output, wanted) in enumerate(zip(session.run(known[0]), known[1], strict=True)):
        if output.tobytes() != wanted.tobytes():
            raise WrongAnswer(
                f"the known-answer inference gave a wrong output {index}, so nothing was installed. "
                f"Check that its target is {model.target.name}; `arenite diff --layers` finds the layer."
            )
    if model.tests_stages and not session.self_test():
        raise WrongAnswer(
            "the pipeline gave a wrong answer for its known recording, so nothing was installed. "
            f"Check that its target is {model.target.name}; `arenite diff` with a recording finds the stage."
        )
