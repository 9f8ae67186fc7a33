// The serial console: QEMU's own standard streams, which the host makes a non-blocking
// pseudo-terminal. Semihosting moves a packet at a time, as USB does, where QEMU's UARTs
// would take a turn of its event loop for every byte.
#include "py/mphal.h"
#include "py/runtime.h"
#include "py/stream.h"

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6 };
enum { MODE_READ = 0, MODE_WRITE = 4 };

#define RING_BYTES (512) // a Pico's
#define UNREAD_OUTPUT_PATIENCE_US (2000000)

static int input, output;
static uint8_t ring[RING_BYTES];
static volatile uint32_t received, consumed;
static uint64_t last_traffic_us;

static int open_terminal(int mode) {
    const uintptr_t arguments[] = { (uintptr_t)":tt", mode, 3 };
    return board_semihost(SYS_OPEN, arguments);
}

static size_t transfer(int operation, int handle, const void *data, size_t size) {
    const uintptr_t arguments[] = { handle, (uintptr_t)data, size };
    size_t left = board_semihost(operation, arguments);
    if (left >= size) {
        return 0;
    }
    last_traffic_us = clock_us();
    return size - left;
}

void console_open(void) {
    input = open_terminal(MODE_READ);
    output = open_terminal(MODE_WRITE);
}

uint64_t console_quiet_us(void) {
    return clock_us() - last_traffic_us;
}

bool console_receive(void) {
    uint32_t start = received;
    uint8_t *packet = &ring[start % RING_BYTES];
    size_t room = MIN(RING_BYTES - (start - consumed), RING_BYTES - start % RING_BYTES);
    size_t size = transfer(SYS_READ, input, packet, room);
    for (size_t i = 0; i < size; i++) {
        if (packet[i] == mp_interrupt_char) {
            consumed = start + i + 1; // as over USB, an interrupt discards what was typed before it
            mp_sched_keyboard_interrupt();
        }
    }
    received = start + size;
    return size > 0;
}

// As on stock boards, a reader takes whatever came behind a Ctrl-C, and is interrupted only when it must wait.
int mp_hal_stdin_rx_chr(void) {
    for (;;) {
        uint32_t state = board_disable_interrupts();
        int byte = consumed == received ? -1 : ring[consumed++ % RING_BYTES];
        board_restore_interrupts(state);
        if (byte >= 0) {
            return byte;
        }
        mp_event_handle_nowait();
        clock_idle(UINT32_MAX);
    }
}

uintptr_t mp_hal_stdio_poll(uintptr_t flags) {
    return flags & (MP_STREAM_POLL_WR | (consumed == received ? 0 : MP_STREAM_POLL_RD));
}

// Output that nobody reads is dropped in the end, so that it cannot stop the program.
mp_uint_t mp_hal_stdout_tx_strn(const char *text, size_t size) {
    for (size_t sent = 0; sent < size;) {
        size_t count = transfer(SYS_WRITE, output, text + sent, size - sent);
        if (count == 0) {
            if (console_quiet_us() > UNREAD_OUTPUT_PATIENCE_US) {
                break;
            }
            clock_idle(UINT32_MAX);
        }
        sent += count;
    }
    return size;
}
