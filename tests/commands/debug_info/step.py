# Runs in gdb. Steps through the whole program, and compares every backtrace with the calls that really were made.
import itertools

import gdb

KEPT = ["sp", "fp"] + [f"s{number}" for number in range(1, 12)]


def registers(frame):
    values = [frame.read_register(name) for name in KEPT]
    return [None if value.is_optimized_out else int(value) for value in values]


def callers(frame):
    while frame is not None:
        is_inlined = frame.type() == gdb.INLINE_FRAME
        frame = frame.older()
        if frame is not None and not is_inlined:
            yield frame


def judge(frame, calls):
    found = list(itertools.islice(callers(frame), len(calls)))
    for caller, (address, kept) in zip(found, reversed(calls)):
        if caller.pc() != address or kept and any(new not in (None, old) for new, old in zip(registers(caller), kept)):
            return "wrong"
    return "right" if len(found) == len(calls) else "short"


# The return address of each open call, and the registers that its callee must keep.
calls = []
while True:
    frame = gdb.newest_frame()
    pc, name = frame.pc(), frame.name()
    if calls and calls[-1][0] == pc:
        calls.pop()
    instruction = frame.architecture().disassemble(pc)[0]
    mnemonic = instruction["asm"].split()[0]
    # The frames further out were judged when they were the innermost.
    print(f"step {judge(frame, calls[-2:])} {name} {instruction['asm']}")
    if mnemonic == "ecall":
        break
    if mnemonic in ("jal", "jalr"):
        # Shared routines change their callers' registers on purpose.
        is_function = "+" not in instruction["asm"] and "__scrimp" not in instruction["asm"]
        calls.append((pc + instruction["length"], registers(frame) if is_function else None))
    # A step into an inlined call moves only the debugger.
    while gdb.newest_frame().pc() == pc:
        gdb.execute("stepi", to_string=True)
