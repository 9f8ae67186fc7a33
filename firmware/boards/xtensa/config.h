// Where the ESP32 family's stock firmware differs from a Pico's.
#define BOARD_STACK_BYTES (16 * 1024)
#define BOARD_STACK_MARGIN (1024)
#define MICROPY_EMIT_XTENSAWIN (1)
#define MICROPY_GCREGS_SETJMP (1)
#define MICROPY_NLR_SETJMP (1)

void *code_memory_commit(void *code, size_t size, void *relocations);
void code_memory_clear(void);
void check_chip_features(void);
#define MP_PLAT_COMMIT_EXEC(code, size, relocations) code_memory_commit(code, size, relocations)
#define MICROPY_PORT_INIT_FUNC code_memory_clear()
#define MICROPY_VM_HOOK_RETURN check_chip_features();
