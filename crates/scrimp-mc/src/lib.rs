//! RISC-V machine code for scrimp: encoder, assembler, printer and ELF writer.
