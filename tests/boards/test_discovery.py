import pytest
from serial.tools.list_ports_common import ListPortInfo

from arenite_host.boards import discovery
from arenite_host.boards.connect import open_board
from arenite_host.errors import LinkError, UsageError

PICO, PYBOARD, DEBUG_PROBE, UART_BRIDGE = (0x2E8A, 5), (0xF055, 0x9800), (0x2E8A, 12), (0x1A86, 0x7523)


@pytest.fixture
def plug(monkeypatch):
    ports = []
    monkeypatch.setattr(discovery, "comports", lambda: ports)

    def add(device, identity):
        ports.append(ListPortInfo(device, skip_link_detection=True))
        ports[-1].vid, ports[-1].pid = identity

    return add


def test_auto_takes_the_only_board(plug, emulator):
    plug("/nowhere/ttyS0", (None, None))
    plug("/nowhere/ttyUSB0", UART_BRIDGE)
    plug("/nowhere/ttyACM1", DEBUG_PROBE)
    plug(emulator.port, PICO)
    with open_board("auto") as board:
        assert board.info().name == emulator.port


def test_auto_lists_the_choices(plug):
    plug("/nowhere/ttyACM0", PICO)
    plug("/nowhere/ttyACM1", PYBOARD)
    with pytest.raises(UsageError, match=r"(?s)2 MicroPython boards.*ttyACM0.*ttyACM1"):
        open_board("auto")


def test_auto_never_writes_to_what_may_be_another_device(plug, bridge):
    with pytest.raises(LinkError, match="no board was found"):
        open_board("auto")
    plug(bridge.url, UART_BRIDGE)
    with pytest.raises(LinkError, match=f"name it with --board:\n    {bridge.url}"):
        open_board("auto")
    assert bridge.to_board == 0


@pytest.mark.parametrize(
    ("identity", "is_board"),
    [
        ((0x2341, 0x056B), True),  # Arduino Nano ESP32
        ((0x303A, 0x80D7), True),  # FeatherS3
        ((0x37C5, 0x16E3), True),  # OpenMV AE3
        ((0x2341, 0x0042), False),  # Arduino Mega, as in a 3D printer
        ((0x303A, 0x1001), False),  # any ESP32's USB-JTAG port
    ],
)
def test_boards_are_known_by_their_numbers_alone_as_on_windows(plug, identity, is_board):
    plug("COM5", identity)
    assert [port.is_micropython for port in discovery.list_ports()] == [is_board]
