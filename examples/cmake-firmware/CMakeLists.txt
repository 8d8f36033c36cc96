# A firmware for QEMU's `virt` board, with a vector table, a timer interrupt and code in RAM.
#
#     cmake -B build --toolchain riscv32.cmake
#     cmake --build build
#     qemu-system-riscv32 -M virt -bios none -nographic -kernel build/firmware.elf
cmake_minimum_required(VERSION 3.21)
project(firmware C)

set(target_flags -march=rv32imac_zicsr -mabi=ilp32 -Oz -flto)
add_compile_options(${target_flags} -ffreestanding -Wall -Wextra)
add_link_options(${target_flags} -nostdlib LINKER:--gc-sections)

# The one line that brings in scrimp.
add_link_options(--ld-path=scrimp-ld)

add_library(board STATIC board.c)

set(script ${CMAKE_CURRENT_SOURCE_DIR}/link.ld)
add_executable(firmware startup.c main.c)
target_link_libraries(firmware PRIVATE board)
target_link_options(firmware PRIVATE -T ${script} LINKER:-Map=firmware.map)
set_target_properties(firmware PROPERTIES SUFFIX .elf LINK_DEPENDS ${script})
