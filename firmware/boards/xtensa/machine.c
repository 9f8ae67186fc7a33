// QEMU's Xtensa `sim` machine.
#include <string.h>

#include "py/mphal.h"
#include "xtensa.h"

#define ALARM_INTERRUPT (1 << 6)
#define TICKS_PER_US (40) // of CCOUNT, which unlike ICOUNT goes on in traps and in sleep

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_GET_CMDLINE = 0x15 }; // Arm's semihosting
enum { SIM_READ = 3, SIM_WRITE = 4, SIM_ARGV = 1002 };

extern uint8_t data_image[], data_start[], data_end[];
__attribute__((noreturn)) void board_start(void);

const uint32_t board_counts_per_us = 1000;
uint32_t instructions_elsewhere;

void start_with_stack(void) {
    memcpy(data_start, data_image, data_end - data_start);
    mark_chip_features();
    // Counting also makes QEMU write its registers back after each instruction. Without that, it
    // multiplies by stale values of MAC16's m0 to m3.
    WRITE_SPECIAL(icount, 0);
    WRITE_SPECIAL(icountlevel, TRAP_LEVEL);
    board_set_alarm(1000000); // keeps the timer quiet until the firmware sets it
    board_restore_interrupts(ALARM_INTERRUPT);
    firmware_main();
}

// ICOUNT would raise an exception on wrapping, so it is emptied each time.
uint32_t board_counter(void) {
    uint32_t count = 0;
    __asm__ volatile ("xsr.icount %0" : "+r" (count));
    return instructions_elsewhere += count;
}

void board_set_alarm(uint32_t delay_us) {
    WRITE_SPECIAL(ccompare0, READ_SPECIAL(ccount) + delay_us * TICKS_PER_US);
}

uint32_t board_disable_interrupts(void) {
    uint32_t state = 0;
    __asm__ volatile ("xsr.intenable %0" : "+r" (state) :: "memory");
    return state;
}

void board_restore_interrupts(uint32_t state) {
    WRITE_SPECIAL(intenable, state);
}

void board_wait_for_interrupt(void) {
    uint32_t start = READ_SPECIAL(ccount), level;
    __asm__ volatile ("rsil %0, 1\n wsr.intenable %1\n waiti 0" : "=&r" (level) : "r" (ALARM_INTERRUPT) : "memory");
    board_disable_interrupts();
    instructions_elsewhere += (READ_SPECIAL(ccount) - start) * (board_counts_per_us / TICKS_PER_US);
}

static int simcall(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    register int a2 __asm__ ("a2") = operation;
    register uintptr_t a3 __asm__ ("a3") = first, a4 __asm__ ("a4") = second, a5 __asm__ ("a5") = third;
    __asm__ volatile ("simcall" : "+r" (a2), "+r" (a3) : "r" (a4), "r" (a5) : "memory");
    return a2;
}

// The shared code speaks Arm's semihosting, which RISC-V adopted and Xtensa did not.
int board_semihost(int operation, const void *arguments) {
    const uintptr_t *words = arguments;
    if (operation == SYS_OPEN) {
        return words[1] != 0; // standard input to read, and standard output to write
    }
    if (operation == SYS_GET_CMDLINE) {
        char *argv[16];
        simcall(SIM_ARGV, (uintptr_t)argv, 0, 0);
        memcpy((char *)words[0], argv[0], strlen(argv[0]) + 1);
        return 0;
    }
    check_chip_features();
    int done = simcall(operation == SYS_READ ? SIM_READ : SIM_WRITE, words[0], words[1], words[2]);
    return words[2] - (done < 0 ? 0 : done);
}

void board_reset(void) {
    code_memory_open();
    board_start();
}
