# A firmware for a chip like the CH32V003: RV32EC, no multiplier, 16 KB of flash and 2 KB of RAM.
# `make run` boots it on QEMU's `virt` board, which needs a recent QEMU, such as 10, for RV32E.

CC = clang
QEMU = qemu-system-riscv32
TARGET = --target=riscv32-unknown-elf -march=rv32ec_zicsr -mabi=ilp32e -Oz -flto
# Multiplication and division come from GCC's library.
LIBGCC = $(shell riscv64-unknown-elf-gcc -march=rv32e -mabi=ilp32e -print-libgcc-file-name)
# The one line that brings in scrimp.
LINKER = --ld-path=scrimp-ld

firmware.elf: startup.o main.o link.ld
	$(CC) $(TARGET) $(LINKER) -nostdlib -T link.ld -Wl,--gc-sections $(LDFLAGS) startup.o main.o $(LIBGCC) -o $@

%.o: %.c board.h
	$(CC) $(TARGET) -ffreestanding -Wall -Wextra $(CFLAGS) -c $< -o $@

run: firmware.elf
	$(QEMU) -M virt -cpu rv32e,zca=true,zicsr=true -bios none -nographic -kernel $<

clean:
	rm -f firmware.elf *.o

.PHONY: run clean
