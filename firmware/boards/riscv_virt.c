// QEMU's RISC-V `virt` machine, in machine mode.
#include "board.h"

#define TIME (*(volatile uint64_t *)0x0200bff8)
#define TIME_COMPARE ((volatile uint32_t *)0x02004000)
#define TEST_DEVICE (*(volatile uint32_t *)0x00100000)

#define RESET_REQUEST (0x7777)
#define INTERRUPTS_ON (1 << 3)
#define TIMER_INTERRUPT (1 << 7)

const uint32_t board_counts_per_us = 10;

__attribute__((interrupt, aligned(4)))
static void on_trap(void) {
    int32_t cause;
    __asm__ volatile ("csrr %0, mcause" : "=r" (cause));
    if (cause >= 0) {
        firmware_fault("hard fault");
    }
    clock_on_alarm();
}

__attribute__((used))
static void start_with_stack(void) {
    board_set_alarm(1000000); // keeps the timer quiet until the firmware sets it
    __asm__ volatile ("csrw mtvec, %0" :: "r" (on_trap));
    __asm__ volatile ("csrw mie, %0" :: "r" (TIMER_INTERRUPT));
    board_restore_interrupts(INTERRUPTS_ON);
    firmware_main();
}

__attribute__((section(".start"), naked))
void board_start(void) {
    __asm__ ("la sp, stack_top\n j start_with_stack");
}

uint32_t board_counter(void) {
    return *(volatile uint32_t *)&TIME;
}

void board_set_alarm(uint32_t delay_us) {
    uint64_t now;
    do {
        now = TIME;
    } while (now >> 32 != TIME >> 32);
    uint64_t due = now + delay_us * board_counts_per_us;
    TIME_COMPARE[1] = due >> 32;
    TIME_COMPARE[0] = due;
}

uint32_t board_disable_interrupts(void) {
    uint32_t status;
    __asm__ volatile ("csrrci %0, mstatus, %1" : "=r" (status) : "i" (INTERRUPTS_ON) : "memory");
    return status & INTERRUPTS_ON;
}

void board_restore_interrupts(uint32_t state) {
    __asm__ volatile ("csrs mstatus, %0" :: "r" (state) : "memory");
}

void board_wait_for_interrupt(void) {
    __asm__ volatile ("wfi" ::: "memory");
}

// The three instructions must be uncompressed and within one page.
int board_semihost(int operation, const void *arguments) {
    register int a0 __asm__ ("a0") = operation;
    register const void *a1 __asm__ ("a1") = arguments;
    __asm__ volatile (
        ".balign 16\n .option push\n .option norvc\n"
        "slli zero, zero, 31\n ebreak\n srai zero, zero, 7\n"
        ".option pop"
        : "+r" (a0) : "r" (a1) : "memory");
    return a0;
}

void board_reset(void) {
    TEST_DEVICE = RESET_REQUEST;
    for (;;) {
    }
}
