// From an instruction's bits to its name, and from the parts of that name to what it does.
#include <string.h>

#include "pie.h"

typedef struct {
    const char *part;
    int meaning;
} meaning_t;

// In each list the first match counts.
static const meaning_t works[] = {
    { "vadds", ADD }, { "vsubs", SUBTRACT }, { "vmul.", MULTIPLY }, { "vmax", LARGER }, { "vmin", SMALLER },
    { "vcmp.eq", EQUAL }, { "vcmp.gt", GREATER }, { "vcmp.lt", LESS }, { "andq", AND }, { "xorq", XOR },
    { "orq", OR }, { "notq", NOT }, { "mv.qr", COPY }, { "vsl", SHIFT_LEFT }, { "vsr", SHIFT_RIGHT },
    { "vzip", ZIP }, { "vunzip", UNZIP }, { "src.q.ld", ALIGN_IN_PLACE }, { "src.q.qup", ALIGN_AND_MOVE },
    { "src.q", ALIGN }, { "movi.32.a", LANE_OUT }, { "movi.32.q", LANE_IN }, { "zero.accx", ZERO_SUM },
    { "zero.qacc", ZERO_LANES }, { "zero.q", ZERO }, { "srs.", SUM_OUT }, { "srcmb", LANES_OUT },
    { "mov.", LANES_IN }, { "vsmulas", SCALAR_PRODUCTS }, { "8.accx", SUM_PRODUCTS },
    { "16.accx", SUM_PRODUCTS }, { "vmulas", LANE_PRODUCTS }, { "", NO_WORK },
};

static const meaning_t data[] = {
    { "ldbc", BROADCAST }, { "usar", VECTOR_AND_OFFSET }, { ".l.64", LOW_HALF }, { ".h.64", HIGH_HALF },
    { "ldqa", LANES }, { "qacc_l.l", QACC_L_START }, { "qacc_l.h", QACC_L_END }, { "qacc_h.l", QACC_H_START },
    { "qacc_h.h", QACC_H_END }, { "accx.ip", SUM }, { "ld.", VECTOR }, { "st.", VECTOR }, { "", NO_DATA },
};

static const meaning_t lane_bytes[] = { { "16", 2 }, { "32", 4 }, { "", 1 } };

static int look_up(const char *name, const meaning_t *meanings) {
    while (*meanings->part && !strstr(name, meanings->part)) {
        meanings++;
    }
    return meanings->meaning;
}

static void interpret(const char *name, instruction_t *in) {
    in->work = look_up(name, works);
    in->data = look_up(name, data);
    in->lane_bytes = look_up(name, lane_bytes);
    in->is_store = strstr(name, "st.");
    in->is_signed = !strstr(name, ".u8") && !strstr(name, ".u16");
    in->aligns_afterwards = strstr(name, "vmulas") && strstr(name, ".qup");
    in->steps_by_register = strstr(name, ".xp");
    if (strstr(name, ".incp")) {
        in->step = in->data == BROADCAST ? in->lane_bytes : 16;
    } else if (strstr(name, ".ip")) {
        in->step = in->operands[IMM];
    } else {
        in->offset = in->operands[IMM];
    }
}

// Gives the word without its operands.
static uint32_t take_operands(uint32_t word, const format_t *format, int32_t *operands) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        int count = 0, value = 0;
        for (const int8_t *bit = format->bits[operand]; bit && *bit >= 0; bit++) {
            value |= (word >> *bit & 1) << count++;
            word &= ~(1u << *bit);
        }
        if (operand == IMM && count) {
            bool is_negative = !format->is_unsigned && value >> (count - 1);
            value = (value - (is_negative << count)) * format->scale;
        }
        operands[operand] = value;
    }
    return word;
}

bool pie_decode(uint32_t word, instruction_t *instruction) {
    for (const format_t *format = pie_formats; format->opcodes; format++) {
        instruction_t found = { .word = word };
        uint32_t bare = take_operands(word, format, found.operands);
        for (const opcode_t *opcode = format->opcodes; opcode->name; opcode++) {
            if (opcode->word == bare) {
                interpret(opcode->name, &found);
                *instruction = found;
                return true;
            }
        }
    }
    return false;
}
