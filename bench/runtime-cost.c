// A plugin for qemu-riscv32 7.2 that prints the instructions a program executed and the bytes of stack it reached.
// Debian ships no header for plugins.
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

enum { ADD_INLINE = 0, NO_REGISTERS = 0, READS_AND_WRITES = 3 };
// Above the image and its heap there is only the stack.
#define STACK_FLOOR 0x10000000

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*callback)(uint64_t, void *));
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*callback)(uint64_t, void *), void *data);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *counter, uint64_t amount);
void qemu_plugin_register_vcpu_mem_cb(void *instruction, void (*callback)(unsigned, uint32_t, uint64_t, void *),
                                      int flags, int accesses, void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);

int qemu_plugin_version = 1;
static uint64_t instructions, lowest = UINT64_MAX, highest;

static void on_access(unsigned cpu, uint32_t kind, uint64_t address, void *data) {
  if (address < STACK_FLOOR) return;
  if (address < lowest) lowest = address;
  if (address > highest) highest = address;
}

static void on_translation(uint64_t plugin, void *block) {
  size_t count = qemu_plugin_tb_n_insns(block);
  qemu_plugin_register_vcpu_tb_exec_inline(block, ADD_INLINE, &instructions, count);
  for (size_t index = 0; index < count; index++)
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, index), on_access, NO_REGISTERS, READS_AND_WRITES, NULL);
}

static void on_end(uint64_t plugin, void *data) {
  // The stack starts at a multiple of 16.
  printf("\n%" PRIu64 " %" PRIu64 "\n", instructions, highest ? (highest | 15) + 1 - lowest : 0);
  fflush(stdout);
}

int qemu_plugin_install(uint64_t plugin, void *information, int count, char **arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
  return 0;
}
