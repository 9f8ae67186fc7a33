"""Where models and the runtime lie on a board, and the order of changes that a reset cannot spoil.

Everything is first written to a staging folder, which nothing else reads. Renames then put it in place.
"""

import re
from dataclasses import dataclass, field
from posixpath import basename, dirname, join

from arenite.replacing import STAGING, SUSPECT, renames
from arenite_host.boards.link.storage import Progress, Storage
from arenite_host.boards.names import (
    HEADER_BYTES,
    IMAGE_SUFFIX,
    KERNEL_SUFFIXES,
    Header,
    kernels_module,
    read_header,
)
from arenite_host.boards.runtime import PACKAGE, Runtime, is_for_harness, runtime_sources
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.errors import UsageError

_VERSION_FOLDER = re.compile(r"[0-9a-f]{12}")


@dataclass
class Staged:
    """A model that is ready to load."""

    image: str
    library: str
    """The folder that holds the runtime's package."""
    files: dict[str, bytes] = field(default_factory=dict)
    sent_bytes: int = 0
    skipped_bytes: int = 0


class Deployment:
    def __init__(self, storage: Storage, search_path: list[str], runtime: Runtime) -> None:
        self._storage = storage
        self._runtime = runtime
        self._root = storage.root
        self.staging = join(self._root, STAGING)
        self.library = join(self._root, "lib") if join(self._root, "lib") in search_path else self._root
        self._package = join(self.library, PACKAGE)

    def images(self) -> dict[str, str]:
        """The path that each model's name leads to. `mip` installs in the library, which the root hides."""
        return {basename(path).removesuffix(IMAGE_SUFFIX): path for path in self._all_images()}

    def headers(self) -> dict[str, Header]:
        starts = {name: self._storage.read(path, HEADER_BYTES) for name, path in self.images().items()}
        return {name: header for name, start in starts.items() if (header := read_header(start))}

    def hidden_image(self, image_name: str, content: bytes) -> str | None:
        path = join(self.library, image_name)
        is_there = self.library != self._root and self._storage.size(path) is not None
        return path if is_there and not self._storage.holds(path, content) else None

    def upload(self, model: CompiledModel, image_name: str | None, progress: Progress | None) -> Staged:
        """Upload whatever the board lacks. A model with no name may use any installed image."""
        staged = Staged(join(self.staging, image_name or "model" + IMAGE_SUFFIX), self.library)
        runtime_files = self._runtime_files(self._package)
        if self._storage.size(join(self._package, "__init__.py")) is None and self._holds_all(runtime_files):
            staged.skipped_bytes += sum(map(len, runtime_files.values()))
        else:
            staged.library = self.staging
            files = self._runtime_files(join(self.staging, PACKAGE)).items()
            staged.files |= {path: data for path, data in files if image_name or is_for_harness(path)}

        if self._storage.holds(join(self._root, model.kernels_file), model.kernels):
            staged.skipped_bytes += len(model.kernels)
            candidates = [join(self._root, image_name)] if image_name else self._all_images()
            same_image = next((path for path in candidates if self._storage.holds(path, model.image)), None)
        else:
            staged.files[join(self.staging, model.kernels_file)] = model.kernels
            same_image = None

        if same_image:
            staged.image = same_image
            staged.skipped_bytes += len(model.image)
        else:
            staged.files[staged.image] = model.image
        held = self._storage.keep_starts(self.staging, staged.files)  # of an upload that was cut
        missing = [data[held.get(path, 0) :] for path, data in staged.files.items()]
        staged.sent_bytes = sum(map(len, missing))
        staged.skipped_bytes += sum(held.values())
        self._storage.require_room(missing)
        self._storage.write(staged.files, progress, held)
        return staged

    def commit(self, staged: Staged, model: CompiledModel, image_name: str) -> None:
        """The runtime goes first, since it also runs the model that is being replaced."""
        if staged.library == self.staging:
            self._commit_runtime()
        if staged.image != (image := join(self._root, image_name)):
            suspects = filter(None, (self._kernels_of(image), model.kernels_file.partition(".")[0]))
            self._storage.write({join(self.staging, name + SUSPECT): b"" for name in suspects})
            kernels = model.kernels_file if join(self.staging, model.kernels_file) in staged.files else ""
            is_replacing = self._storage.size(image) is not None
            for source, destination in renames(join(self._root, ""), image_name, kernels, is_replacing):
                self._storage.rename(source, destination)
        self._remove_other_runtimes()

    def remove(self, image_name: str) -> None:
        name, images = image_name.removesuffix(IMAGE_SUFFIX), self.images()
        image = join(self._root, image_name)
        if self._storage.size(image) is None:
            if name not in images:
                raise UsageError(
                    f"the board has no model {name!r}. It has: {', '.join(sorted(images)) or 'none'}."
                )
            image = images[name]
        # The image goes first, as a full filesystem has no room for a note of suspicion.
        kernels = self._kernels_of(image)
        self._storage.remove(image)
        self._remove_unused({kernels} if kernels else set(), dirname(image))

    def recovery(self) -> str | None:
        """If a flash or an `install` left a model half replaced: a script that finishes or undoes that."""
        if not self._suspects():
            return None
        return f"{runtime_sources()['replacing']}\nrecover({join(self._root, '')!a})"

    def clean_up(self, will_upload: bool = False) -> None:
        """Clear up after a job that ended, or that had not begun to put things in place.

        An upload clears up by itself, and so can keep what it would send again.
        """
        if suspects := self._suspects():
            self._remove_unused(suspects, self._root)
        if suspects or not will_upload:
            self._storage.remove(self.staging)

    def _suspects(self) -> set[str]:
        names = self._storage.names(self.staging, SUSPECT) if self._storage.is_folder(self.staging) else []
        return {name.removesuffix(SUSPECT) for name in names}

    def _runtime_files(self, package: str) -> dict[str, bytes]:
        runtime = self._runtime
        modules = {join(package, runtime.version, name): data for name, data in runtime.modules.items()}
        return modules | {join(package, "__init__.mpy"): runtime.pointer}

    def _holds_all(self, files: dict[str, bytes]) -> bool:
        return all(self._storage.holds(path, data) for path, data in files.items())

    def _commit_runtime(self) -> None:
        storage, version = self._storage, self._runtime.version
        staged, package = join(self.staging, PACKAGE), self._package
        if storage.is_folder(join(package, version)):  # It is damaged, or was never pointed to.
            for name, data in self._runtime.modules.items():
                if not storage.holds(join(package, version, name), data):
                    storage.rename(join(staged, version, name), join(package, version, name))
        else:
            storage.make_folder(package)
            storage.rename(join(staged, version), join(package, version))
        # A .py is imported in preference to a .mpy, so it covers the moment when FAT has neither the old
        # .mpy nor the new. It also displaces a runtime that was copied as source.
        storage.write({join(self.staging, "pointer"): self._runtime.pointer_source})
        storage.rename(join(self.staging, "pointer"), join(package, "__init__.py"))
        storage.rename(join(staged, "__init__.mpy"), join(package, "__init__.mpy"))
        storage.remove(join(package, "__init__.py"))

    def _remove_other_runtimes(self) -> None:
        for name in self._storage.names(self._package):
            is_old_version = _VERSION_FOLDER.fullmatch(name) and name != self._runtime.version
            if is_old_version or re.sub(r"\.py$", ".mpy", name) in self._runtime.modules:
                self._storage.remove(join(self._package, name))

    def _kernels_of(self, image: str) -> str | None:
        if self._storage.size(image) is None:
            return None
        return kernels_module(self._storage.read(image, HEADER_BYTES))

    def _all_images(self) -> list[str]:
        """The root's come last."""
        folders = filter(self._storage.is_folder, {self.library} - {self._root})
        return [
            join(folder, name)
            for folder in (*folders, self._root)
            for name in self._storage.names(folder, IMAGE_SUFFIX)
        ]

    def _remove_unused(self, kernels: set[str], folder: str) -> None:
        for name in kernels - set(map(self._kernels_of, self._all_images())):
            for suffix in KERNEL_SUFFIXES:
                self._storage.remove(join(folder, name + suffix))
