// Instruction RAM, as stock firmware uses it: native code is copied there, and only a reset frees it.
// The chips allow nothing but whole words to be read from it. Here every read traps, to be judged.
#include <string.h>

#include "py/persistentcode.h"
#include "py/runtime.h"
#include "xtensa.h"

enum { READ_WRITE = 2, EXECUTE_ONLY = 3 };

uint8_t code_copy[CODE_BYTES + 4] __attribute__((aligned(4))); // what traps read
static size_t used;

static void allow(uint32_t access) {
    __asm__ volatile ("wdtlb %0, %1\n witlb %0, %1\n isync" :: "r" (access), "r" (CODE_START) : "memory");
}

// Stock firmware promises four bytes of alignment, so no more are given.
void code_memory_clear(void) {
    used = 4;
}

void *code_memory_commit(void *code, size_t size, void *relocations) {
    size_t room = (size + 7) & ~7;
    if (room > CODE_BYTES - used) {
        m_malloc_fail(room);
    }
    void *place = (void *)(CODE_START + used);
    if (relocations) {
        mp_native_relocate(relocations, code, (uintptr_t)place);
    }
    memcpy(&code_copy[used], code, size);
    allow(READ_WRITE);
    memcpy(place, code, size);
    allow(EXECUTE_ONLY);
    used += room;
    return place;
}

// The reset code lies in the same region, and reads its literals.
void code_memory_open(void) {
    allow(READ_WRITE);
}
