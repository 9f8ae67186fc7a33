// What the Arm machines share.
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define RESET_CONTROL REGISTER(0xe000ed0c)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)

#define SYSTICK_ON_CPU_CLOCK (5)
#define SYSTEM_RESET_REQUEST (0x05fa0004)
#define FPU_FULL_ACCESS (0xf << 20) // and to Helium
#ifndef ALARM_INTERRUPT
#define ALARM_INTERRUPT (8)
#endif

extern uint8_t stack_top[];

void board_start(void) {
    #ifdef __ARM_FP
    COPROCESSOR_ACCESS = FPU_FULL_ACCESS;
    __asm__ volatile ("isb");
    #endif
    SYSTICK_RELOAD = BOARD_COUNTER_MASK;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = SYSTICK_ON_CPU_CLOCK;
    NVIC_ENABLE = 1 << ALARM_INTERRUPT;
    firmware_main();
}

static void on_hard_fault(void) {
    firmware_fault("hard fault");
}

__attribute__((section(".start"), used))
static const void *const vectors[] = {
    [0] = stack_top,
    [1] = board_start,
    [3] = on_hard_fault,
    [16 + ALARM_INTERRUPT] = clock_on_alarm,
};

uint32_t board_counter(void) {
    return -SYSTICK_VALUE;
}

uint32_t board_disable_interrupts(void) {
    uint32_t state;
    __asm__ volatile ("mrs %0, primask\n cpsid i" : "=r" (state) :: "memory");
    return state;
}

void board_restore_interrupts(uint32_t state) {
    __asm__ volatile ("msr primask, %0" :: "r" (state) : "memory");
}

void board_wait_for_interrupt(void) {
    __asm__ volatile ("wfi" ::: "memory");
}

int board_semihost(int operation, const void *arguments) {
    register int r0 __asm__ ("r0") = operation;
    register const void *r1 __asm__ ("r1") = arguments;
    __asm__ volatile ("bkpt 0xab" : "+r" (r0) : "r" (r1) : "memory");
    return r0;
}

void board_reset(void) {
    RESET_CONTROL = SYSTEM_RESET_REQUEST;
    for (;;) {
    }
}
