# Cross-compiles for bare-metal RV32 with clang. Pass -DCMAKE_C_COMPILER=clang-22 for a versioned name.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR riscv32)
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER clang)
endif()
set(CMAKE_C_COMPILER_TARGET riscv32-unknown-elf)
# CMake's test programs have no linker script.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
