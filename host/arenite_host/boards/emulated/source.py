"""MicroPython's source: the user's own checkout, or Debian's package."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from arenite_host.cache import cache_dir
from arenite_host.errors import BoardError, UsageError

_SUITE = "trixie"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_OWN_CHECKOUT = "set MPY_DIR to a checkout of MicroPython 1.25 or later"
_DOWNLOAD_TIMEOUT_S = 600


def own_checkout() -> Path | None:
    """The folder that MPY_DIR names, if it is set."""
    if not os.environ.get("MPY_DIR"):
        return None
    folder = Path(os.environ["MPY_DIR"]).expanduser().resolve()
    if not (folder / "py" / "py.mk").is_file():
        raise UsageError(f"MPY_DIR is {folder}, which has no py/py.mk. Unset it, or {_OWN_CHECKOUT}.")
    return folder


def debian_source() -> Path:
    """Debian's source of MicroPython, fetched once. The machine's own apt state is left alone."""
    folder = cache_dir() / f"micropython-{_SUITE}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                debian_files(Path(scratch), sources=["micropython"])
                archive = next(Path(scratch).glob("micropython_*.orig.tar.*z"))
                shutil.unpack_archive(archive, Path(scratch, "unpacked"))
                next(Path(scratch, "unpacked").iterdir()).rename(folder)
    return folder


def debian_files(scratch: Path, sources: Sequence[str], binaries: Sequence[str] = ()) -> None:
    """Download source and binary packages into an empty folder."""
    (scratch / "lists" / "partial").mkdir(parents=True)
    (scratch / "empty").mkdir()
    archive = f"[signed-by={_KEYRING}] {_mirror()} {_SUITE} main\n"
    (scratch / "sources.list").write_text(f"deb-src {archive}" + f"deb {archive}" * bool(binaries))
    private = [
        f"-oDir::Etc::SourceList={scratch / 'sources.list'}",
        f"-oDir::Etc::SourceParts={scratch / 'empty'}",
        f"-oDir::State::Lists={scratch / 'lists'}",
        f"-oDir::Cache={scratch}",
        "-oAcquire::Retries=3",
    ]
    _apt(*private, "update", "--error-on=any", cwd=scratch)
    _apt(*private, "source", "--download-only", *sources, cwd=scratch)
    if binaries:
        _apt(*private, "download", *binaries, cwd=scratch)


def _mirror() -> str:
    if not shutil.which("apt-get"):
        raise UsageError(
            f"MicroPython's source is fetched with Debian's apt-get. Without it, {_OWN_CHECKOUT}."
        )
    query = ["indextargets", "--format", "$(REPO_URI)", "Component: main"]
    # Labels are known only after an update, and container images delete what that fetched.
    configured = [url for url in _apt(*query, "--no-release-info").split() if url.endswith("/debian/")]
    mirrors = _apt(*query, "Label: Debian").split() + configured
    if not mirrors:
        raise UsageError(
            f"apt knows no Debian mirror. On Debian run `sudo apt-get update`; else {_OWN_CHECKOUT}."
        )
    return mirrors[0]


def _apt(*arguments: str, cwd: Path | None = None) -> str:
    try:
        return subprocess.run(
            ["apt-get", *arguments],
            cwd=cwd,
            capture_output=True,
            text=True,
            check=True,
            timeout=_DOWNLOAD_TIMEOUT_S,
        ).stdout
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        raise BoardError(
            f"apt-get could not fetch MicroPython's source:\n{error.stderr or error!s}\n"
            f"Check the network and `sudo apt-get install debian-archive-keyring`, or {_OWN_CHECKOUT}."
        ) from None
