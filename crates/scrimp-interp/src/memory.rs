//! Objects, their addresses and their lives.
//!
//! Globals and the heap grow up from the bottom of one address space, and the stack down from its top.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use scrimp_ir::{Align, GlobalId, Module};

use crate::MAX_MEMORY;
use crate::error::{Result, Stop, limit, undefined, unsupported};
use crate::value::{Origin, Pointer};

/// Names an object. A dead object's slot is reused under the next generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle {
    slot: u32,
    generation: u16,
}

impl Handle {
    /// Stands for whichever object has the address.
    pub const ANY: Handle = Handle { slot: 0, generation: 0 };
}

/// A byte of memory. Unknown bits are clear in `value`, except that both fields are all ones for poison.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub value: u8,
    pub unknown: u8,
    generation: u16,
    /// With `generation`, the object of the pointer that this byte is a part of. For poison, its origin.
    slot: u32,
}

impl Cell {
    pub const UNDEF: Cell = Cell::new(0, 0xff, Handle::ANY);

    pub const fn new(value: u8, unknown: u8, object: Handle) -> Cell {
        Cell { value, unknown, generation: object.generation, slot: object.slot }
    }

    pub const fn byte(value: u8) -> Cell {
        Cell::new(value, 0, Handle::ANY)
    }

    pub fn poison(origin: Origin) -> Cell {
        Cell { value: 0xff, unknown: 0xff, generation: 0, slot: origin.0 }
    }

    pub fn as_poison(self) -> Option<Origin> {
        (self.value & self.unknown != 0).then_some(Origin(self.slot))
    }

    pub fn object(self) -> Handle {
        Handle { slot: self.slot, generation: self.generation }
    }
}

/// Who owns an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Global(GlobalId),
    /// The C library, which has the arguments and the streams.
    System,
    Stack,
    Heap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Writable,
    Constant,
    /// Outside the lifetime that its markers give it.
    Dormant,
    /// Declared but not defined.
    Missing,
    Dead,
}

struct Object {
    base: u64,
    cells: Vec<Cell>,
    owner: Owner,
    state: State,
    generation: u16,
}

pub(crate) struct Memory<'a> {
    module: &'a Module,
    objects: Vec<Object>,
    /// The slots of the objects that are not on the stack, by address.
    by_address: BTreeMap<u64, u32>,
    /// The slots of those that are, from high addresses to low.
    stack: Vec<u32>,
    spare_stack: Vec<u32>,
    /// Freed blocks, whose addresses can be used again, by the room they have.
    spare_heap: FxHashMap<u64, Vec<u32>>,
    heap_end: u64,
    top: u64,
    used: u64,
}

/// What an object costs beyond its bytes, so that empty ones count towards the limit too.
const OVERHEAD: u64 = 8;
const HEAP_ALIGN: Align = Align::from_log2(4);

impl<'a> Memory<'a> {
    pub fn new(module: &'a Module) -> Self {
        let layout = &module.layout;
        let spaces = [0, layout.program_addr_space, layout.alloca_addr_space];
        let bits = spaces.iter().fold(47, |least, &space| least.min(layout.pointer_bits(space)));
        let nothing = Object { base: 0, cells: Vec::new(), owner: Owner::System, state: State::Dead, generation: 0 };
        Memory {
            module,
            objects: vec![nothing],
            by_address: BTreeMap::new(),
            stack: Vec::new(),
            spare_stack: Vec::new(),
            spare_heap: FxHashMap::default(),
            heap_end: 1 << (bits / 2).min(16),
            top: (1 << bits) - 1,
            used: 0,
        }
    }

    /// Makes an uninitialized object.
    pub fn allocate(&mut self, owner: Owner, size: u64, align: Align) -> Result<Pointer> {
        let full = || limit(format!("{} MiB of memory, or of its address space", MAX_MEMORY >> 20));
        if size.saturating_add(self.used + OVERHEAD) > MAX_MEMORY {
            return Err(full());
        }
        let stack_end = self.stack.last().map_or(self.top, |&slot| self.objects[slot as usize].base);
        // A byte is left after each object, so that a pointer to its end is not one to its neighbour.
        let (base, spare) = if owner == Owner::Stack {
            let base = stack_end.saturating_sub(size + 1) & !(align.bytes() - 1);
            (Some(base).filter(|&base| base >= self.heap_end).ok_or_else(full)?, self.spare_stack.pop())
        } else if let Some(slot) = self.spare_block(owner, size, align) {
            (self.objects[slot as usize].base, Some(slot))
        } else {
            let (align, room) =
                if owner == Owner::Heap { (align.max(HEAP_ALIGN), room(size)) } else { (align, size + 1) };
            let base = align.pad(self.heap_end);
            self.heap_end = Some(base + room).filter(|&end| end <= stack_end).ok_or_else(full)?;
            self.by_address.insert(base, self.objects.len() as u32);
            (base, None)
        };
        let slot = spare.unwrap_or_else(|| {
            self.objects.push(Object { base, cells: Vec::new(), owner, state: State::Dead, generation: 0 });
            self.objects.len() as u32 - 1
        });
        if owner == Owner::Stack {
            self.stack.push(slot);
        }
        self.used += size + OVERHEAD;
        let object = &mut self.objects[slot as usize];
        (object.base, object.state, object.generation) = (base, State::Writable, object.generation.wrapping_add(1));
        object.cells.resize(size as usize, Cell::UNDEF);
        Ok(Pointer { address: base, object: Handle { slot, generation: object.generation } })
    }

    fn spare_block(&mut self, owner: Owner, size: u64, align: Align) -> Option<u32> {
        (owner == Owner::Heap && align <= HEAP_ALIGN).then(|| self.spare_heap.get_mut(&room(size))?.pop())?
    }

    /// The size of the block that `malloc` returned this pointer for.
    pub fn block_size(&self, pointer: Pointer) -> Result<u64> {
        match self.find(pointer).map(|slot| &self.objects[slot]) {
            Some(object) if object.owner == Owner::Heap && object.base == pointer.address => {
                Ok(object.cells.len() as u64)
            }
            None if self.objects[pointer.object.slot as usize].owner == Owner::Heap => Err(undefined("double free")),
            _ => Err(undefined("free of a pointer that malloc did not return")),
        }
    }

    pub fn free(&mut self, pointer: Pointer) -> Result<()> {
        let size = self.block_size(pointer)?;
        let slot = self.by_address[&pointer.address];
        self.kill(slot);
        self.spare_heap.entry(room(size)).or_default().push(slot);
        Ok(())
    }

    /// How many objects are on the stack.
    pub fn stack_mark(&self) -> usize {
        self.stack.len()
    }

    /// Ends the stack objects made since `mark`.
    pub fn release_stack(&mut self, mark: usize) {
        while self.stack.len() > mark {
            let slot = self.stack.pop().expect("the stack is longer than the mark");
            self.kill(slot);
            self.spare_stack.push(slot);
        }
    }

    fn kill(&mut self, slot: u32) {
        let object = &mut self.objects[slot as usize];
        self.used -= object.cells.len() as u64 + OVERHEAD;
        object.state = State::Dead;
        object.cells.clear();
        // Small buffers are kept, so that most calls allocate nothing.
        object.cells.shrink_to(64);
    }

    pub fn set_state(&mut self, pointer: Pointer, state: State) {
        if let Some(slot) = self.find(pointer) {
            self.objects[slot].state = state;
        }
    }

    /// Starts or ends the lifetime of a stack object, which forgets its content.
    pub fn mark_lifetime(&mut self, pointer: Pointer, state: State) {
        if let Some(slot) = self.find(pointer).filter(|&slot| self.objects[slot].owner == Owner::Stack) {
            self.objects[slot].state = state;
            self.objects[slot].cells.fill(Cell::UNDEF);
        }
    }

    /// The global that starts at a pointer.
    pub fn global_at(&self, pointer: Pointer) -> Option<GlobalId> {
        let object = &self.objects[self.find(pointer)?];
        if let Owner::Global(id) = object.owner { (object.base == pointer.address).then_some(id) } else { None }
    }

    /// Whether a pointer is known to lie outside its object. The end counts as inside.
    pub fn is_astray(&self, pointer: Pointer) -> bool {
        let object = &self.objects[pointer.object.slot as usize];
        object.generation == pointer.object.generation
            && !matches!(object.state, State::Dead | State::Missing)
            && pointer.address.wrapping_sub(object.base) > object.cells.len() as u64
    }

    /// The slot of the living object that a pointer may reach.
    #[inline]
    fn find(&self, pointer: Pointer) -> Option<usize> {
        let slot = if pointer.object == Handle::ANY { self.slot_at(pointer.address)? } else { pointer.object.slot };
        let object = &self.objects[slot as usize];
        let is_same = pointer.object == Handle::ANY || object.generation == pointer.object.generation;
        (is_same && object.state != State::Dead).then_some(slot as usize)
    }

    fn slot_at(&self, address: u64) -> Option<u32> {
        if address < self.heap_end {
            return self.by_address.range(..=address).next_back().map(|(_, &slot)| slot);
        }
        self.stack.get(self.stack.partition_point(|&slot| self.objects[slot as usize].base > address)).copied()
    }

    #[inline]
    pub fn read(&self, pointer: Pointer, size: u64) -> Result<&[Cell]> {
        let (slot, offset) = self.reach(pointer, size, false)?;
        Ok(&self.objects[slot].cells[offset..][..size as usize])
    }

    #[inline]
    pub fn write(&mut self, pointer: Pointer, size: u64) -> Result<&mut [Cell]> {
        let (slot, offset) = self.reach(pointer, size, true)?;
        Ok(&mut self.objects[slot].cells[offset..][..size as usize])
    }

    pub fn write_bytes(&mut self, pointer: Pointer, bytes: &[u8]) -> Result<()> {
        self.write(pointer, bytes.len() as u64)?
            .iter_mut()
            .zip(bytes)
            .for_each(|(cell, &byte)| *cell = Cell::byte(byte));
        Ok(())
    }

    /// `memmove`
    pub fn copy(&mut self, to: Pointer, from: Pointer, size: u64) -> Result<()> {
        if size != 0 {
            let cells = smallvec::SmallVec::<[Cell; 32]>::from_slice(self.read(from, size)?);
            self.write(to, size)?.copy_from_slice(&cells);
        }
        Ok(())
    }

    #[inline]
    fn reach(&self, pointer: Pointer, size: u64, writes: bool) -> Result<(usize, usize)> {
        if let Some(slot) = self.find(pointer) {
            let object = &self.objects[slot];
            let offset = pointer.address.wrapping_sub(object.base);
            let allowed = object.state == State::Writable || (object.state == State::Constant && !writes);
            if allowed && offset.saturating_add(size) <= object.cells.len() as u64 {
                return Ok((slot, offset as usize));
            }
        }
        Err(self.bad_access(pointer, size, writes))
    }

    #[cold]
    fn bad_access(&self, pointer: Pointer, size: u64, writes: bool) -> Box<Stop> {
        let access = format!("{} of {}", if writes { "write" } else { "read" }, bytes(size));
        let Some(object) = self.find(pointer).map(|slot| &self.objects[slot]) else {
            return undefined(match self.objects[pointer.object.slot as usize].owner {
                Owner::Heap => format!("use after free: {access}"),
                Owner::Stack => format!("use after return or after the end of a scope: {access}"),
                _ if pointer.address == 0 => format!("{access} through a null pointer"),
                _ => format!("{access} at {:#x}, where there is no object", pointer.address),
            });
        };
        let name = match object.owner {
            Owner::Global(id) => format!("`@{}`", self.module.name(id)),
            Owner::System => "an object of the C library".to_owned(),
            Owner::Stack => "a stack object".to_owned(),
            Owner::Heap => "a heap block".to_owned(),
        };
        let (offset, length) = (pointer.address.wrapping_sub(object.base) as i64, bytes(object.cells.len() as u64));
        match object.state {
            State::Missing => unsupported(format!("an access to {name}, which is not defined")),
            State::Dormant => undefined(format!("{access} outside the lifetime of {name}")),
            State::Constant if writes => undefined(format!("{access} to the constant {name}")),
            _ => undefined(format!("out-of-bounds {access} at offset {offset} of {name}, which has {length}")),
        }
    }
}

/// The addresses that a heap block takes.
fn room(size: u64) -> u64 {
    (size + 1).next_power_of_two()
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}
