// Time and sleep. Under `-icount shift=0` one instruction takes one nanosecond.
#include "py/mphal.h"
#include "py/runtime.h"

// A running program looks for Ctrl-C once in two million instructions.
#define BUSY_POLL_US (2000)
#define SHORTEST_NAP_US (20)
#define LONGEST_NAP_US (20000)

static uint64_t elapsed_us;
static uint32_t last_counter, spare_counts;

// The alarm calls this far more often than the counter wraps.
uint64_t clock_us(void) {
    uint32_t state = board_disable_interrupts();
    uint32_t counter = board_counter();
    uint32_t counts = spare_counts + ((counter - last_counter) & BOARD_COUNTER_MASK);
    last_counter = counter;
    spare_counts = counts % board_counts_per_us;
    uint64_t now = elapsed_us += counts / board_counts_per_us;
    board_restore_interrupts(state);
    return now;
}

void clock_on_alarm(void) {
    board_set_alarm(BUSY_POLL_US);
    clock_us();
    console_receive();
}

// Naps lengthen with the silence: a transfer is quick, and an idle board costs the host little.
void clock_idle(uint32_t limit_us) {
    uint32_t state = board_disable_interrupts();
    if (!console_receive()) {
        uint32_t nap_us = MIN(SHORTEST_NAP_US + console_quiet_us() / 2, LONGEST_NAP_US);
        board_set_alarm(MAX(1, MIN(nap_us, limit_us)));
        board_wait_for_interrupt();
    }
    board_restore_interrupts(state);
}

static void sleep_us(uint64_t duration) {
    uint64_t end = clock_us() + duration;
    mp_event_handle_nowait();
    for (uint64_t now = clock_us(); now < end; now = clock_us()) {
        clock_idle(MIN(end - now, LONGEST_NAP_US));
        mp_event_handle_nowait();
    }
}

void mp_hal_delay_us(mp_uint_t us) {
    sleep_us(us);
}

void mp_hal_delay_ms(mp_uint_t ms) {
    sleep_us(ms * 1000ull);
}

mp_uint_t mp_hal_ticks_us(void) {
    return clock_us();
}

mp_uint_t mp_hal_ticks_ms(void) {
    return clock_us() / 1000;
}

uint64_t mp_hal_time_ns(void) {
    uint32_t state = board_disable_interrupts();
    uint64_t now = clock_us() * 1000;
    now += spare_counts * 1000 / board_counts_per_us;
    board_restore_interrupts(state);
    return now;
}

mp_uint_t mp_hal_ticks_cpu(void) {
    return mp_hal_time_ns();
}
