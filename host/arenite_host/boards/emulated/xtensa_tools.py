"""GCC and binutils for QEMU's de212 core, with the windowed calling convention that ESP32s use.

Debian has them only for the ESP8266. But they take a plug-in that describes another core, and QEMU's
source has that description. They are Debian 13's, unpacked in the cache with the libraries that they need.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from arenite_host.boards.emulated.machines import XTENSA_PACKAGES, require_tools
from arenite_host.boards.emulated.source import debian_files
from arenite_host.cache import cache_dir
from arenite_host.errors import BoardError

_PREFIX = "xtensa-de212-elf-"
_PACKAGES = ["gcc-xtensa-lx106", "binutils-xtensa-lx106", "picolibc-xtensa-lx106-elf"]
_LIBRARIES = "libc6 libgcc-s1 libstdc++6 libgmp10 libisl23 libmpc3 libmpfr6 libzstd1 zlib1g"
_OPTIONS = {
    "gcc": '-B"$home/libexec/" -idirafter "$home/usr/lib/xtensa-lx106-elf/include" -fno-use-linker-plugin '
    "-mabi=windowed -mlongcalls -mtext-section-literals",
    "ld": "--no-relax",
    **dict.fromkeys(["as", "nm", "objcopy", "objdump"], ""),
}
_PLUGIN = """
#include <stdint.h>
#define ATTRIBUTE_UNUSED
#include "xtensa-modules.c.inc"
#include "core-isa.h"
#define XCHAL_HAVE_MMU 0
#define XSHAL_ABI XTHAL_ABI_WINDOWED
#define XSHAL_USE_ABSOLUTE_LITERALS 0
#define XTENSA_CONFIG_DEFINITION
#include "xtensa-dynconfig.h"
XTENSA_CONFIG_INSTANCE_LIST;
#define TEXT(value) #value
#define XTENSA_CONFIG_ENTRY(name) "__" #name "=" TEXT(name)
const char *const xtensa_config_strings[] = { XTENSA_CONFIG_ENTRY_LIST, 0 };
int plugin_is_GPL_compatible; // GCC asks. QEMU's files here are MIT, and the last header is GCC's own.
"""
_WRAPPER = """#!/bin/sh
home="${{0%/*}}/.."
export XTENSA_GNU_CONFIG="${{XTENSA_GNU_CONFIG:-$home/de212.so}}"
exec "$home/{loader}" --library-path "$home/{loader.parent}" "$home/{program}" {options} "$@"
"""


def xtensa_tool(name: str) -> Path:
    """The program gcc, as, ld, nm, objcopy or objdump. They are set up on first use."""
    home = cache_dir() / "xtensa-tools"
    with FileLock(home.with_suffix(".lock")):
        if not home.is_dir():
            require_tools({"gcc": XTENSA_PACKAGES})
            print("Setting up a compiler for Xtensa; this is done once.", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
                _set_up(Path(scratch)).rename(home)
    return home / "bin" / f"{_PREFIX}{name}"


def _set_up(scratch: Path) -> Path:
    home = scratch / "home"
    debian_files(scratch, sources=["qemu"], binaries=_PACKAGES + _LIBRARIES.split())
    for package in scratch.glob("*.deb"):
        _run("dpkg", "-x", package, home)
    compiler = next(home.glob("usr/lib/gcc/xtensa-lx106-elf/*"))
    _build_plugin(scratch, compiler / "plugin" / "include", home / "de212.so")

    for name, options in _OPTIONS.items():
        places = [f"bin/{_PREFIX}{name}"] + [f"libexec/{name}"] * (name in ("as", "ld"))
        for place in places:
            _wrap(home, place, home / "usr" / "bin" / f"xtensa-lx106-elf-{name}", options)
    for name in ("cc1", "collect2"):
        _wrap(home, f"libexec/{name}", compiler / name)
    return home


def _build_plugin(scratch: Path, gcc_headers: Path, plugin: Path) -> None:
    wanted = ["--strip-components=1", "--wildcards", "*/target/xtensa/*", "*/hw/xtensa/xtensa-isa.h"]
    _run("tar", "xf", next(scratch.glob("qemu_*.orig.tar.*z")), "-C", scratch, *wanted)
    core = scratch / "target" / "xtensa" / "core-de212"
    tables = core / "xtensa-modules.c.inc"
    text = tables.read_text().replace('#include "qemu/osdep.h"', "")
    tables.write_text(text.replace("static xtensa_isa_internal ", "xtensa_isa_internal "))
    (core / "plugin.c").write_text(_PLUGIN)
    headers = [f"-I{core.parent}", f"-I{scratch / 'include'}", f"-idirafter{gcc_headers}"]
    _run("gcc", "-shared", "-fPIC", "-w", *headers, "-o", plugin, core / "plugin.c")


def _wrap(home: Path, place: str, program: Path, options: str = "") -> None:
    loader = next(home.glob("usr/lib/*/ld-linux*.so.*")).relative_to(home)
    wrapper = home / place
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(_WRAPPER.format(loader=loader, program=program.relative_to(home), options=options))
    wrapper.chmod(0o755)


def _run(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise BoardError(
            f"{command[0]} failed while setting up the compiler for Xtensa:\n{result.stderr[-2000:]}\n"
            f"If a header or program is missing, install it with:\n    sudo apt-get install {XTENSA_PACKAGES}"
        )
