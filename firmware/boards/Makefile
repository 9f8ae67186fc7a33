# A MicroPython port for QEMU's machines: make BOARD=m0 MPY_DIR=..., for any board with a .mk file.
BUILD = build
FROZEN_MANIFEST = manifest.py
LINK_SCRIPT = link.ld
LIBS = -lgcc
MICROPY_ROM_TEXT_COMPRESSION = 1
MICROPY_VFS_FAT = 1
MICROPY_VFS_LFS2 = 1
QSTR_DEFS = qstrdefsport.h

include $(MPY_DIR)/py/mkenv.mk
include $(BOARD).mk

# Freezing insists on a README in micropython-lib, which Debian's source leaves out.
ifeq ($(wildcard $(MPY_LIB_DIR)/README.md),)
MPY_LIB_DIR = $(TOP)/lib
endif

include $(TOP)/py/py.mk
include $(TOP)/extmod/extmod.mk

CFLAGS += $(CPU_FLAGS) -I. -I$(TOP) -I$(BUILD) -std=gnu99 -Wall -Os -DNDEBUG
CFLAGS += -ffunction-sections -fdata-sections -DBOARD_NAME='"$(BOARD)"' -DMCU_NAME='"$(MCU)"'
LDFLAGS += $(CPU_FLAGS) -nostdlib -T $(LINK_SCRIPT) -Wl,--gc-sections
LDFLAGS += $(foreach symbol,$(MEMORY_MAP),-Wl,--defsym=$(symbol))

SRC_C += main.c clock.c console.c flash.c memcpy.c \
	shared/libc/string0.c \
	shared/readline/readline.c \
	shared/runtime/interrupt_char.c \
	shared/runtime/pyexec.c \
	shared/runtime/stdout_helpers.c \
	shared/runtime/sys_stdio_mphal.c \
	shared/timeutils/timeutils.c
SRC_QSTR += $(SRC_C)

OBJ += $(PY_O) $(patsubst %,$(BUILD)/%.o,$(OTHER_OBJECTS))
OBJ += $(addprefix $(BUILD)/,$(patsubst %.c,%.o,$(SRC_C) $(SRC_LIB_LIBM_C) $(SRC_LIB_LIBM_SQRT_SW_C)))

$(BUILD)/shared/libc/string0.o: CFLAGS += -fno-builtin -Dmemcpy=small_memcpy
$(BUILD)/memcpy.o: CFLAGS += -O2 -fno-builtin -fno-strict-aliasing -fno-tree-loop-distribute-patterns

all: $(BUILD)/firmware.elf

$(BUILD)/firmware.elf: $(OBJ) $(LINK_SCRIPT)
	$(CC) $(LDFLAGS) -o $@ $(OBJ) $(LIBS)

# A board may start from a copy of its sibling's build. Only these objects know which board they are for.
$(patsubst %,$(BUILD)/%.o,py/modsys extmod/modos shared/runtime/pyexec cortex_m xtensa/trap): $(BUILD)/$(BOARD).stamp
$(BUILD)/$(BOARD).stamp:
	mkdir -p $(BUILD) && touch $@

include $(TOP)/py/mkrules.mk
