"""Mount the flash at the root. A blank one becomes littlefs; one that the user formats as FAT stays so."""

import sys

import vfs
from _flash import Flash

# It sets the size of littlefs's cache, and so the cost of reading: an ESP32's, or a Pico's.
progsize = 32 if "ESP32" in sys.implementation._machine else 256
try:
    vfs.mount(vfs.VfsLfs2(Flash(), progsize=progsize), "/")
except OSError:
    try:
        vfs.mount(Flash(), "/")
    except OSError:
        vfs.VfsLfs2.mkfs(Flash(), progsize=progsize)
        vfs.mount(vfs.VfsLfs2(Flash(), progsize=progsize), "/")

del sys, vfs, Flash, progsize
