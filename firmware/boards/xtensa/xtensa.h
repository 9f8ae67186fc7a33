// What the files of the Xtensa boards share. The machine is QEMU's `sim`, with the de212 core.
#pragma once

// The clock is ICOUNT, which counts the instructions that run below this level. Traps run at it.
#define TRAP_LEVEL 4
#define PS_WINDOWS_ON (1 << 18)

// The offsets of trap_frame_t's fields.
#define FRAME_PC 64
#define FRAME_PS 68
#define FRAME_SAR 72

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

#define READ_SPECIAL(name) ({ uint32_t value; __asm__ volatile ("rsr." #name " %0" : "=r" (value)); value; })
#define WRITE_SPECIAL(name, value) __asm__ volatile ("wsr." #name " %0" :: "r" (value) : "memory")

#define CODE_START (0x40000000u)
#define CODE_BYTES (128 * 1024)

typedef struct {
    uint32_t a[16];
    uint32_t pc, ps, sar;
} trap_frame_t;

// trap.c
extern trap_frame_t trap_frame;
void mark_chip_features(void);
__attribute__((noreturn)) void refuse(const char *what);

// machine.c
extern uint32_t instructions_elsewhere; // what the clock adds to ICOUNT

// code_memory.c
extern uint8_t code_copy[CODE_BYTES + 4];
void code_memory_open(void);
#endif
