"""The emulated boards behave as stock boards do."""

import pytest

from arenite_host.boards.connect import open_board
from arenite_host.boards.emulated import Emulator
from arenite_host.errors import BoardError
from tests.support.serial_boards import connect, terminal_at_prompt

# The other two ESP32s differ from this one only as test_xtensa_boards.py shows.
MACHINES = ["m0", "m4", "m55", "rv32", "esp32s3"]


@pytest.fixture(scope="module", params=MACHINES)
def emulator(request):
    with Emulator(request.param) as running:
        yield running


def test_stock_modules_work(board):
    printed = board.execute("""
import asyncio, binascii, hashlib, select, sys, time, vfs
async def nap():
    await asyncio.sleep_ms(5)
    return "woke"
console = select.poll()
console.register(sys.stdin.buffer, select.POLLIN)
print(asyncio.run(nap()), console.poll(2), sys.path, vfs.VfsRom.__name__, 1.5 * 3, time.gmtime(86400)[:3])
print(binascii.crc32(b"123456789"), hashlib.sha256(b"abc").digest().hex()[:8])
""")
    assert printed == "woke [] ['', '.frozen', '/lib'] VfsRom 4.5 (1970, 1, 2)\n3421780262 ba7816bf\n"


def test_clock_counts_instructions_and_interrupts_add_next_to_none(board):
    printed = board.execute("""
import time
@micropython.viper
def spin(turns: int):
    while turns:
        turns -= 1
start = time.ticks_us()
spin(10_000_000)
print(time.ticks_diff(time.ticks_us(), start))
""")
    instructions_a_turn = int(printed) / 10_000
    assert 2 <= instructions_a_turn <= 10
    assert instructions_a_turn == pytest.approx(round(instructions_a_turn), rel=3e-4)


def test_copies_of_every_alignment_and_length(board):
    printed = board.execute("""
source = memoryview(bytes(range(1, 80)))
wrong = 0
for start in range(4):
    for place in range(4):
        for size in range(42):
            to = bytearray(50)
            memoryview(to)[place : place + size] = source[start : start + size]
            copied = list(range(start + 1, start + 1 + size))
            wrong += list(to) != [0] * place + copied + [0] * (50 - place - size)
print(wrong)
""")
    assert printed == "0\n"


def test_reading_a_file_costs_a_few_instructions_a_byte(board):
    printed = board.execute("""
import os, time
page = bytearray(4096)
with open("pages", "wb") as file:
    for _ in range(20):
        file.write(page)
with open("pages", "rb") as file:
    start = time.ticks_us()
    while file.readinto(page):
        pass
    print(time.ticks_diff(time.ticks_us(), start))
os.remove("pages")
""")
    # An ESP32's littlefs reads 128 bytes at a time.
    assert int(printed) * 1000 / (20 * 4096) < (9 if board.info().target.name == "esp32s3" else 3.5)


def test_a_fault_is_reported_and_resets_the_board(emulator):
    with terminal_at_prompt(emulator.port) as terminal:
        terminal.write(b"import machine; machine.mem32[0xd0000000] = machine.mem32[0xf0000000] = 1\r")
        assert terminal.read_until(b"FATAL: hard fault").endswith(b"FATAL: hard fault")
        assert terminal.read_until(b">>> ").endswith(b">>> ")


@pytest.mark.parametrize("core", MACHINES)
def test_scripts_run_after_every_kind_of_reset_and_ctrl_c_stops_them(core):
    with Emulator(core) as emulator:
        with connect(emulator.port) as board:
            board.write_file("boot.py", b"import time; time.sleep(0.1); word = 'booted'")
            board.write_file("main.py", b"print(word, 'and running')\nwhile True: pass")
        with terminal_at_prompt(emulator.port) as terminal:
            emulator.reset()
            for restart in (b"\x04", b"import machine; machine.reset()\r", b""):
                assert terminal.read_until(b"booted and running").endswith(b"booted and running")
                terminal.write(b"\x03")
                assert terminal.read_until(b">>> ").endswith(b">>> ")
                terminal.write(restart)


@pytest.mark.parametrize(
    ("spec", "heap", "size", "target"),
    [
        ("qemu:m0", None, 200 * 1024, "armv6m"),
        ("qemu:m4", None, 448 * 1024, "armv7em"),
        ("QEMU:RV32", None, 448 * 1024, "rv32imc"),
        ("qemu:m0", 2 << 20, 2 << 20, "armv6m"),
        ("qemu:m4", 2 << 20, 2 << 20, "armv7em"),
        ("qemu:rv32", 2 << 20, 2 << 20, "rv32imc"),
        ("qemu:m4", 32 * 1024, 32 * 1024, "armv7em"),
    ],
)
def test_heap_is_as_asked_and_the_agent_leaves_it_whole(spec, heap, size, target):
    with open_board(spec, heap=heap) as board:
        info = board.info()
    # The collector's tables take 3 bytes in 131.
    assert size * 128 // 131 - 9000 < info.free_heap < size
    assert info.largest_block > 0.99 * info.free_heap - 7000
    assert (info.target.name, info.free_flash, info.counts_instructions) == (target, 510 * 4096, True)


def test_a_script_that_fails_or_never_ends_says_what_it_printed(board):
    with pytest.raises(BoardError, match=r"(?s)so far.*ZeroDivisionError"):
        board.execute("print('so far')\n1 / 0")
    with pytest.raises(BoardError, match=r"did not end within 0\.2 s"):
        board.execute("while True: pass", timeout=0.2)
    assert board.execute("print('é')") == "é\n"


def test_the_m55_has_helium_and_interrupts_keep_its_registers():
    with open_board("qemu:m55", heap=2 << 20) as board:
        printed = board.execute("""
import machine
@micropython.asm_thumb
def add_in_a_lane(r0):
    mov(r1, 3)
    data(2, 0xEF80, 0x0050)  # vmov.i32 q0, #0
    label(again)
    data(2, 0xEE21, 0x0F41)  # vadd.i32 q0, q0, r1
    sub(r0, 1)
    bne(again)
    data(2, 0xEEF9, 0x0F00)  # vaddv.s32 r0, q0
print(machine.mem32[0xE000EF44] >> 8 & 15, add_in_a_lane(2_000_000), len(bytearray(2_000_000)))
""")
    assert printed == "2 24000000 2000000\n"
