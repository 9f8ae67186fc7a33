"""Finding boards by what USB says of them. Nothing here opens a port."""

from dataclasses import dataclass

from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from arenite_host.errors import LinkError, UsageError

# Windows gives no manufacturer or product, so there the numbers must do. They are from MicroPython's ports.
# Those that a board also shows while it runs an Arduino sketch are left out.
_MICROPYTHON_VENDORS = {0xF055, 0x37C5}  # MicroPython's own, and OpenMV's
_MICROPYTHON_PRODUCTS = {
    0x1209: {0xABD1},  # older OpenMV cameras
    0x1FFB: {0x2043, 0x2044},  # Pololu
    0x2341: {0x025A, 0x025E, 0x0468, 0x055B, 0x055F, 0x0564, 0x0566, 0x056B},  # Arduino
    0x2E8A: {0x0005},  # Raspberry Pi
    # Espressif, and then Unexpected Maker
    0x303A: {0x4001, 0x80D1, 0x80D4, 0x80D7, 0x817A, 0x81B1, 0x81FC, 0x81FF, 0x8225},
}


@dataclass(frozen=True)
class PortInfo:
    device: str
    description: str
    is_micropython: bool
    """False for a USB-to-UART bridge, which may lead to an ESP32 or to somebody's 3D printer."""


def list_ports() -> list[PortInfo]:
    """The USB serial ports."""
    ports = (port for port in sorted(comports()) if port.vid is not None)
    return [PortInfo(port.device, port.description, _is_micropython(port)) for port in ports]


def only_board() -> str:
    """The port that `auto` means."""
    ports = list_ports()
    boards = [port for port in ports if port.is_micropython]
    if len(boards) == 1:
        return boards[0].device
    choices = "".join(f"\n    {port.device}  {port.description}" for port in boards or ports)
    if boards:
        raise UsageError(f"there are {len(boards)} MicroPython boards. Choose one with --board:{choices}")
    if ports:
        raise LinkError(
            f"no port identifies itself as a MicroPython board. If one is, name it with --board:{choices}"
        )
    raise LinkError("no board was found. Plug one in with a data cable, or emulate one with --board qemu:m4.")


def _is_micropython(port: ListPortInfo) -> bool:
    return (
        port.vid in _MICROPYTHON_VENDORS
        or port.pid in _MICROPYTHON_PRODUCTS.get(port.vid or 0, ())
        or "micropython" in f"{port.manufacturer} {port.product}".lower()
    )
