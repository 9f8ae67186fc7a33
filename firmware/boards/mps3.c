// The MPS3's alarm: the SSE-300's first timer, which compares with the system counter.
#include "board.h"

#define COUNTER_CONTROL (*(volatile uint32_t *)0x58100000)
#define TIMER(offset) (*(volatile uint32_t *)(0x58000000 + (offset)))
enum { TIME_LEFT = 0x28, CONTROL = 0x2c };
enum { RUN = 1 };

const uint32_t board_counts_per_us = 32;

void board_set_alarm(uint32_t delay_us) {
    COUNTER_CONTROL = RUN;
    TIMER(TIME_LEFT) = delay_us * board_counts_per_us;
    TIMER(CONTROL) = RUN;
}
