"""A folder that `mpremote cp` or `mip install` can put on a board."""

import json
from importlib.metadata import version
from pathlib import Path

from arenite_host.boards.names import IMAGE_SUFFIX, KERNEL_SUFFIXES, image_file, kernels_module
from arenite_host.boards.runtime import PACKAGE, compiled_runtime, runtime_sources
from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.errors import UsageError

_PACKAGE_LIST = "package.json"


def write_folder(model: CompiledModel, name: str, folder: Path) -> list[Path]:
    """Write the image, its kernels, the runtime, and mip's list of those and of the folder's other models."""
    if backend_of(model.target).is_interpreted:  # As source, which CPython can import too.
        modules = {f"{module}.py": source.encode() for module, source in runtime_sources().items()}
    else:
        modules = {"__init__.mpy": compiled_runtime().initialiser} | compiled_runtime().modules
    files = {folder / model.kernels_file: model.kernels, folder / image_file(name): model.image}
    files |= {folder / "lib" / PACKAGE / module: data for module, data in modules.items()}
    try:
        earlier = _model_files(folder)
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        current = _model_files(folder)
        for orphan in earlier - current:
            orphan.unlink()
        paths = sorted(path.relative_to(folder).as_posix() for path in current.union(files))
        urls = [[path.removeprefix("lib/"), path] for path in paths]  # mip puts everything under /lib
        (folder / _PACKAGE_LIST).write_text(
            json.dumps({"version": version("arenite"), "urls": urls}, indent=1)
        )
    except OSError as error:
        raise UsageError(
            f"cannot write to {error.filename}: {error.strerror}. Choose another folder."
        ) from None
    return [*files, folder / _PACKAGE_LIST]


def _model_files(folder: Path) -> set[Path]:
    images = set(folder.glob(f"*{IMAGE_SUFFIX}"))
    modules = {kernels_module(image.read_bytes()) for image in images}
    kernels = (folder / (module + suffix) for module in modules if module for suffix in KERNEL_SUFFIXES)
    return images.union(filter(Path.exists, kernels))
