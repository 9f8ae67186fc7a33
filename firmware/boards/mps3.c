// The MPS3's alarm: the SSE-300's 32 kHz timer. With the faster ones, QEMU stalls when it counts instructions.
#include "board.h"

#define TIMER(offset) (*(volatile uint32_t *)(0x5802f000 + (offset)))
enum { CONTROL = 0x0, RELOAD = 0x8, INTERRUPT_CLEAR = 0xc };
enum { RUN = 1, INTERRUPT_ENABLE = 8 };

const uint32_t board_counts_per_us = 32;

void board_set_alarm(uint32_t delay_us) {
    TIMER(RELOAD) = delay_us / 32 + 1;
    TIMER(INTERRUPT_CLEAR) = 1;
    TIMER(CONTROL) = RUN | INTERRUPT_ENABLE;
}
