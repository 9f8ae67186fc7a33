// The ESP32-S3's vector instructions (PIE). Encodings follow Espressif's description of the core for
// binutils, and meanings follow Espressif's fork of QEMU.
#pragma once

#include "xtensa.h"

// QU is the vector that is loaded or stored, at the address in AS. QZ is a result.
enum { QU, QZ, QX, QY, QS0, QS1, AS, AD, IMM, SELECT, OPERANDS };

typedef struct {
    const char *name;
    uint32_t word; // with every operand zero
} opcode_t;

typedef struct {
    const int8_t *bits[OPERANDS]; // where each operand lies, lowest bit first, ended by -1
    int scale; // of IMM
    bool is_unsigned;
    const opcode_t *opcodes;
} format_t;

extern const format_t pie_formats[];

typedef enum {
    NO_WORK, ADD, SUBTRACT, MULTIPLY, LARGER, SMALLER, EQUAL, GREATER, LESS, AND, OR, XOR, NOT, COPY, ZERO,
    SHIFT_LEFT, SHIFT_RIGHT, ZIP, UNZIP, ALIGN, ALIGN_AND_MOVE, ALIGN_IN_PLACE, LANE_OUT, LANE_IN,
    SUM_PRODUCTS, ZERO_SUM, SUM_OUT, LANE_PRODUCTS, SCALAR_PRODUCTS, ZERO_LANES, LANES_IN, LANES_OUT,
} work_t;

typedef enum {
    NO_DATA, VECTOR, VECTOR_AND_OFFSET, LOW_HALF, HIGH_HALF, BROADCAST, SUM, LANES,
    QACC_L_START, QACC_L_END, QACC_H_START, QACC_H_END,
} data_t;

typedef struct {
    uint32_t word;
    int32_t operands[OPERANDS];
    work_t work;
    data_t data; // what is loaded or stored
    bool is_store, is_signed, aligns_afterwards, steps_by_register;
    int lane_bytes, offset, step;
} instruction_t;

bool pie_decode(uint32_t word, instruction_t *instruction);
bool pie_emulate(uint32_t word); // false if it is not a vector instruction
