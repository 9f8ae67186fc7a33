MCU = Cortex-M4
CROSS_COMPILE = arm-none-eabi-
CPU_FLAGS = -mthumb -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard
MPY_CROSS_FLAGS = -march=armv7emsp
MEMORY_MAP = code_start=0 ram_start=0x20000000 flash_start=0x21000000
OTHER_OBJECTS = shared/runtime/gchelper_native shared/runtime/gchelper_thumb2
SRC_C = cortex_m.c mps2.c
