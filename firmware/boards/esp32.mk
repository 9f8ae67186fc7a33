MCU = ESP32
CROSS_COMPILE = xtensa-de212-elf-
# The firmware uses neither LOOP nor MAC16. So traps need not save them, and any use is a kernel's.
CPU_FLAGS = -fno-branch-count-reg -ffixed-acc
CFLAGS += -DCHIP=$(MCU)
MPY_CROSS_FLAGS = -march=xtensawin
LINK_SCRIPT = xtensa/link.ld
# Debian's libgcc has the other calling convention.
LIBS =
OTHER_OBJECTS = shared/runtime/gchelper_generic \
	$(addprefix xtensa/,vectors setjmp machine code_memory trap pie pie_decode pie_formats integers floats)
$(BUILD)/xtensa/%.o: CFLAGS += -O2 -fno-strict-aliasing -fno-tree-loop-distribute-patterns
