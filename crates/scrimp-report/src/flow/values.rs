//! What is known of the integer registers at one place in the code.

use scrimp_mc::{Inst, Opcode, Operand, Reg};

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Unknown,
    /// The first half of an address, or the global pointer. It tells whether it was made from the program counter.
    Upper(u32, bool),
    Constant(u32),
    /// So many bytes below where the stack pointer was on entry.
    Stack(u32),
    /// Where the function returns to.
    Return,
    /// Some place in the table at this address.
    Within(u32),
    /// Something made of an entry of the table at this address.
    Entry(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Registers([Value; 32]);

impl Value {
    pub fn number(self) -> Option<u32> {
        match self {
            Value::Upper(number, _) | Value::Constant(number) => Some(number),
            _ => None,
        }
    }

    fn plus(self, addend: u32) -> Value {
        match self {
            Value::Upper(number, _) | Value::Constant(number) => Value::Constant(number.wrapping_add(addend)),
            Value::Stack(depth) => Value::Stack(depth.wrapping_sub(addend)),
            Value::Within(table) => Value::Within(table.wrapping_add(addend)),
            Value::Return if addend != 0 => Value::Unknown,
            other => other,
        }
    }

    fn add(self, other: Value) -> Value {
        let one_way = |first: Value, second: Value| match (first, second.number()?) {
            (Value::Unknown, table) => Some(Value::Within(table)),
            (_, number) => Some(first.plus(number)),
        };
        one_way(self, other).or(one_way(other, self)).unwrap_or(Value::Unknown)
    }

    /// What scaling leaves known.
    fn scaled(self) -> Value {
        if matches!(self, Value::Entry(_)) { self } else { Value::Unknown }
    }
}

impl Registers {
    pub fn on_entry(global_pointer: Option<u32>) -> Registers {
        let mut registers = Registers([Value::Unknown; 32]);
        registers.0[0] = Value::Constant(0);
        registers.set(Reg::RA, Value::Return);
        registers.set(Reg::SP, Value::Stack(0));
        registers.set(Reg::GP, global_pointer.map_or(Value::Unknown, |address| Value::Upper(address, true)));
        registers
    }

    pub fn get(&self, reg: Reg) -> Value {
        self.0.get(reg.index()).copied().unwrap_or(Value::Unknown)
    }

    pub fn set(&mut self, reg: Reg, value: Value) {
        if reg != Reg::ZERO && !reg.is_float() {
            self.0[reg.index()] = value;
        }
    }

    /// How far the stack has grown. An epilogue that other functions share may take it below zero.
    pub fn depth(&self) -> u32 {
        if let Value::Stack(depth) = self.get(Reg::SP) { (depth as i32).max(0) as u32 } else { 0 }
    }

    /// Keeps what holds on both ways to a place, and tells whether anything was forgotten. The stack pointer stays.
    pub fn meet(&mut self, other: &Registers) -> bool {
        let before = *self;
        for (index, (ours, theirs)) in self.0.iter_mut().zip(other.0).enumerate() {
            if *ours != theirs && index != Reg::SP.index() {
                *ours = Value::Unknown;
            }
        }
        *self != before
    }

    /// Forgets the registers in which a callee may return something. A compiler reads no other that the callee changes.
    pub fn after_call(&mut self) {
        (10..18).map(Reg::x).chain([Reg::RA]).for_each(|reg| self.set(reg, Value::Unknown));
    }

    /// The register that an instruction at `address` writes, and its new value. Jumps are not handled here.
    pub fn result(&self, inst: Inst, address: u32) -> Option<(Reg, Value)> {
        let (first, second, imm) = (self.get(inst.rs1), self.get(inst.rs2), inst.imm as u32);
        let value = match (inst.op, first) {
            (Opcode::CmPush, _) => return Some((Reg::SP, self.get(Reg::SP).plus(imm.wrapping_neg()))),
            (Opcode::CmPop, _) => return Some((Reg::SP, self.get(Reg::SP).plus(imm))),
            _ if !inst.op.format().operands().contains(&Operand::Rd) => return None,
            (Opcode::Lui, _) => Value::Upper(imm << 12, false),
            (Opcode::Auipc, _) => Value::Upper(address.wrapping_add(imm << 12), true),
            (Opcode::Addi, _) => first.plus(imm),
            (Opcode::Add, _) => first.add(second),
            (Opcode::Sub, Value::Stack(_)) => {
                second.number().map_or(Value::Unknown, |it| first.plus(it.wrapping_neg()))
            }
            (Opcode::Sh1add | Opcode::Sh2add | Opcode::Sh3add, _) => first.scaled().add(second),
            (Opcode::Slli, _) => first.scaled(),
            // Aligning the stack takes at worst all but a word of the alignment.
            (Opcode::Andi, Value::Stack(_)) if inst.imm <= -4 => first.plus(imm.wrapping_add(4)),
            (Opcode::Lb | Opcode::Lbu | Opcode::Lh | Opcode::Lhu | Opcode::Lw, Value::Within(table)) => {
                Value::Entry(table.wrapping_add(imm))
            }
            _ => Value::Unknown,
        };
        Some((inst.rd, value))
    }
}
