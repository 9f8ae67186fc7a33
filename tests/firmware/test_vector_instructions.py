"""The emulated ESP32-S3's vector instructions, against NumPy."""

import numpy as np
import pytest

from arenite_host.boards.connect import open_board
from tests.support.xtensa_code import raw, run_lines

# As binutils assembles them, given Espressif's description of the core.
WORDS = {
    "ee.vld.128.ip q1, a2, 16": 0x838124,
    "ee.vld.128.ip q6, a2, 16": 0xB30124,
    "ee.vld.128.ip q3, a2, -32": 0xD3FE24,
    "ee.vst.128.ip q3, a4, 16": 0x9A8144,
    "ee.vst.128.ip q1, a4, 16": 0x8A8144,
    "ee.vst.128.ip q6, a4, 16": 0xBA0144,
    "ee.vst.128.xp q3, a4, a5": 0x9DF544,
    "ee.vadds.s8 q3, q1, q6": 0x9ED184,
    "ee.vsubs.s16.ld.incp q1, a2, q3, q1, q6": 0xE04B7D2E,
    "ee.vadds.s32.st.incp q1, a4, q3, q1, q6": 0xE41B714E,
    "ee.vmul.u8 q3, q1, q6": 0x9EF1B4,
    "ee.vmul.s16 q3, q1, q6": 0x9EF184,
    "ee.vmax.s16 q3, q1, q6": 0x9EF124,
    "ee.vmin.s8 q3, q1, q6": 0x9EF174,
    "ee.vcmp.gt.s32 q3, q1, q6": 0x9ED1D4,
    "ee.orq q3, q1, q6": 0xDDFC14,
    "ee.xorq q3, q1, q6": 0xDDBD14,
    "ee.vsr.32 q3, q1": 0xCDBFB4,
    "ee.vzip.8 q1, q6": 0xFC13D4,
    "ee.vunzip.16 q1, q6": 0xFC1384,
    "ee.vldbc.16.ip q3, a2, 2": 0x958124,
    "ee.vld.h.64.ip q1, a2, 8": 0x888124,
    "ee.ld.128.usar.ip q3, a2, 0": 0x918024,
    "ee.src.q q3, q1, q6": 0xFC1334,
    "ee.zero.accx": 0x250804,
    "ee.vmulas.s8.accx q1, q6": 0x1A51C4,
    "ee.vmulas.s8.accx.ld.ip q1, a2, -32, q1, q6": 0xFC0A7E2E,
    "ee.vmulas.s8.accx.ld.xp q6, a2, a5, q1, q6": 0xF312752E,
    "ee.vmulas.u16.accx q1, q6": 0x0A5184,
    "rur.accx_0 a3": 0xE33000,
    "ee.st.accx.ip a4, 8": 0x020144,
    "ee.zero.qacc": 0x250844,
    "ee.vmulas.s8.qacc q1, q6": 0x1A71C4,
    "ee.vmulas.s16.qacc.ldbc.incp q6, a2, q1, q6": 0x97D124,
    "ee.vsmulas.s8.qacc.ld.incp q3, a2, q1, q6, 13": 0xE13E7C2E,
    "ee.srcmb.s8.qacc q3, a5, 0": 0xDDFA54,
    "ee.st.qacc_l.l.128.ip a4, 16": 0x0C0144,
    "ee.st.qacc_l.h.32.ip a4, 16": 0x1D0444,
    "ee.st.qacc_h.l.128.ip a4, 16": 0x0D0144,
    "ee.st.qacc_h.h.32.ip a4, 16": 0x120444,
}
# q1 is X and q6 is Y, a2 points to Z, a4 to the results, and a5 and SAR are 3.
START = "addi a4, a2, 64; movi a5, 3; ssr a5; ee.vld.128.ip q1, a2, 16; ee.vld.128.ip q6, a2, 16"
DATA = np.random.default_rng(0).integers(-60, 60, 48).astype(np.int8).tobytes()
RESULT = "ee.vst.128.ip q3, a4, 16"
PAIR = "ee.vst.128.ip q1, a4, 16; ee.vst.128.ip q6, a4, 16"
LANES = "; ".join(f"ee.st.qacc_{part}.ip a4, 16" for part in ("l.l.128", "l.h.32", "h.l.128", "h.h.32"))


def packed(lanes):
    """QACC, as LANES stores it."""
    bits = 320 // len(lanes)
    data = sum(int(lane) % (1 << bits) << bits * i for i, lane in enumerate(lanes)).to_bytes(40, "little")
    return data[:20] + bytes(12) + data[20:]


CASES = [
    (f"ee.vadds.s8 q3, q1, q6; {RESULT}", "i1", lambda x, y, z: x + y),
    (f"ee.vsubs.s16.ld.incp q1, a2, q3, q1, q6; {RESULT}; {PAIR}", "i2", lambda x, y, z: [x - y, z]),
    (f"ee.vadds.s32.st.incp q1, a4, q3, q1, q6; {RESULT}", "i4", lambda x, y, z: [x, x + y]),
    (f"ee.vmul.u8 q3, q1, q6; {RESULT}", "u1", lambda x, y, z: x * y >> 3),
    (f"ee.vmul.s16 q3, q1, q6; {RESULT}", "i2", lambda x, y, z: x * y >> 3),
    (f"ee.vmax.s16 q3, q1, q6; {RESULT}", "i2", lambda x, y, z: np.maximum(x, y)),
    (f"ee.vmin.s8 q3, q1, q6; {RESULT}", "i1", lambda x, y, z: np.minimum(x, y)),
    (f"ee.vcmp.gt.s32 q3, q1, q6; {RESULT}", "i4", lambda x, y, z: (x > y) * -1),
    (f"ee.orq q3, q1, q6; movi a5, 16; ee.vst.128.xp q3, a4, a5; {PAIR}", "i1", lambda x, y, z: [x | y, x]),
    (f"ee.xorq q3, q1, q6; {RESULT}", "i1", lambda x, y, z: x ^ y),
    (f"ee.vsr.32 q3, q1; {RESULT}", "i4", lambda x, y, z: x >> 3),
    (f"ee.vzip.8 q1, q6; {PAIR}", "i1", lambda x, y, z: np.c_[x, y]),
    (f"ee.vunzip.16 q1, q6; {PAIR}", "i2", lambda x, y, z: np.r_[x, y].reshape(8, 2).T),
    (f"ee.vldbc.16.ip q3, a2, 2; ee.vldbc.16.ip q3, a2, 2; {RESULT}", "i2", lambda x, y, z: [z[1]] * 8),
    (f"ee.vld.h.64.ip q1, a2, 8; {PAIR}", "i1", lambda x, y, z: [x[:8], z[:8]]),
    (f"ee.vld.128.ip q3, a2, -32; ee.vld.128.ip q3, a2, -32; {RESULT}", "i1", lambda x, y, z: x),
    (
        f"addi a2, a2, 5; ee.ld.128.usar.ip q3, a2, 0; ee.src.q q3, q1, q6; {RESULT}",
        "i1",
        lambda x, y, z: np.r_[x, y][5:21],
    ),
    (
        "ee.zero.accx; ee.vmulas.s8.accx.ld.ip q1, a2, -32, q1, q6; "
        "ee.vmulas.s8.accx.ld.xp q6, a2, a5, q1, q6; ee.vmulas.s8.accx q1, q6; rur.accx_0 a3; s32i a3, a4, 0",
        "i1",
        lambda x, y, z: np.int32(x @ y + z @ y + z @ x).tobytes(),
    ),
    ("ee.zero.accx; ee.vmulas.u16.accx q1, q6; ee.st.accx.ip a4, 8", "u2", lambda x, y, z: (x @ y).tobytes()),
    (
        f"ee.zero.qacc; ee.vmulas.s8.qacc q1, q6; ee.st.qacc_l.h.32.ip a4, 16; addi a4, a4, -16; "
        f"ee.vsmulas.s8.qacc.ld.incp q3, a2, q1, q6, 13; {LANES}",
        "i1",
        lambda x, y, z: packed(x * y + x * y[13]),
    ),
    (
        "ee.zero.qacc; " + "ee.vmulas.s16.qacc.ldbc.incp q6, a2, q1, q6; " * 3 + LANES,
        "i2",
        lambda x, y, z: packed(x * (y + z[0] + z[1])),
    ),
    (
        f"ee.zero.qacc; ee.vmulas.s8.qacc q1, q6; ee.srcmb.s8.qacc q3, a5, 0; {RESULT}",
        "i1",
        lambda x, y, z: np.clip(x * y >> 3, -128, 127),
    ),
]


@pytest.fixture(scope="module")
def board():
    with open_board("qemu:esp32s3") as connected:
        yield connected


def assembly(lines):
    return "; ".join(raw(WORDS[line]) if line in WORDS else line for line in lines.split("; "))


@pytest.mark.parametrize(("lines", "dtype", "formula"), CASES, ids=range(len(CASES)))
def test_results(board, lines, dtype, formula):
    expected = formula(*np.frombuffer(DATA, dtype).astype(np.int64).reshape(3, -1))
    expected = expected if isinstance(expected, bytes) else np.array(expected).astype(dtype).tobytes()
    _, after = run_lines(board, assembly(f"{START}; {lines}"), DATA + bytes(96))
    assert after[64 : 64 + len(expected)] == expected
