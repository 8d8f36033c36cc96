//! Sizes, alignments and offsets, as a module's `target datalayout` defines them.

use std::sync::{Arc, RwLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Context, Type, TypeKind, Value};

/// A power of two of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const ONE: Align = Align(0);

    /// The alignment of `bytes`, if that is a power of two up to 2^32.
    pub fn new(bytes: u64) -> Option<Align> {
        (bytes.is_power_of_two() && bytes <= 1 << 32).then(|| Align(bytes.trailing_zeros() as u8))
    }

    /// Two to the power of `log2` bytes.
    pub const fn from_log2(log2: u8) -> Align {
        Align(log2)
    }

    /// The alignment in bytes.
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The number of low address bits that are clear.
    pub fn log2(self) -> u8 {
        self.0
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Align {
        Align(self.0.min(offset.trailing_zeros() as u8))
    }

    /// Rounds `size` up, saturating.
    pub fn pad(self, size: u64) -> u64 {
        size.checked_next_multiple_of(self.bytes()).unwrap_or(u64::MAX)
    }

    fn natural(bits: u64) -> Align {
        Align(bits.div_ceil(8).next_power_of_two().trailing_zeros().min(32) as u8)
    }
}

/// A part of a data layout that cannot be understood.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not valid in a data layout")]
pub struct DataLayoutError(String);

/// Where the fields of a structure lie.
#[derive(Debug)]
pub struct StructLayout {
    pub size: u64,
    pub align: Align,
    pub offsets: Box<[u64]>,
}

/// The bytes that a `getelementptr` adds: a constant, plus each index times its scale. Sums wrap.
#[derive(Clone, Debug, Default)]
pub struct GepOffset {
    pub constant: i64,
    pub scaled: SmallVec<[(Value, i64); 2]>,
}

#[derive(Clone, Copy, Debug)]
struct Spec {
    /// `i`, `f`, `v` or `a`.
    class: char,
    bits: u64,
    abi: Align,
    preferred: Align,
}

#[derive(Clone, Copy, Debug)]
struct PointerSpec {
    addr_space: u32,
    bits: u32,
    index_bits: u32,
    abi: Align,
}

/// A parsed `target datalayout`. Sizes saturate, and those of scalable vectors are their least.
#[derive(Clone, Debug)]
pub struct DataLayout {
    text: String,
    pub big_endian: bool,
    pub program_addr_space: u32,
    pub alloca_addr_space: u32,
    /// The widths of the integers that the target has registers for.
    pub native_int_bits: Vec<u32>,
    /// Later entries override earlier ones.
    specs: Vec<Spec>,
    pointers: Vec<PointerSpec>,
    structs: Arc<RwLock<FxHashMap<Type, Arc<StructLayout>>>>,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self::parse("").expect("LLVM's defaults are valid")
    }
}

impl DataLayout {
    /// Parses the string of a `target datalayout`.
    pub fn parse(text: &str) -> Result<DataLayout, DataLayoutError> {
        let mut layout = DataLayout {
            text: text.into(),
            big_endian: false,
            program_addr_space: 0,
            alloca_addr_space: 0,
            native_int_bits: Vec::new(),
            specs: Vec::new(),
            pointers: Vec::new(),
            structs: Arc::default(),
        };
        let defaults = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-a:0:64";
        for part in defaults.split('-').chain(text.split_terminator('-')) {
            layout.parse_part(part).ok_or_else(|| DataLayoutError(part.into()))?;
        }
        Ok(layout)
    }

    fn parse_part(&mut self, part: &str) -> Option<()> {
        let class = part.chars().next()?;
        if part.starts_with("ni:") || "mSFG".contains(class) {
            return Some(());
        }
        let number = |field: &str| if field.is_empty() { Some(0) } else { field.parse().ok().filter(|&n| n < 1 << 24) };
        let numbers: Vec<u32> = part[class.len_utf8()..].split(':').map(number).collect::<Option<_>>()?;
        let align = |bits: u32| Align::new(u64::from(bits / 8).max(1));
        match (class, &numbers[..]) {
            ('e' | 'E', [0]) => self.big_endian = class == 'E',
            ('P', &[space]) => self.program_addr_space = space,
            ('A', &[space]) => self.alloca_addr_space = space,
            ('n', _) => self.native_int_bits = numbers,
            ('p', &[addr_space, bits @ 1..=1024, abi, ref rest @ ..]) => {
                let index_bits = rest.get(1).copied().unwrap_or(bits).clamp(1, bits);
                self.pointers.push(PointerSpec { addr_space, bits, index_bits, abi: align(abi)? });
            }
            ('i' | 'f' | 'v' | 'a' | 's', &[bits, abi, ref rest @ ..]) => {
                let preferred = align(rest.first().copied().unwrap_or(abi))?;
                let bits = if class == 'a' { 0 } else { bits.into() };
                self.specs.retain(|spec| (spec.class, spec.bits) != (class, bits));
                self.specs.push(Spec { class, bits, abi: align(abi)?, preferred });
            }
            _ => return None,
        }
        Some(())
    }

    /// The string that this was parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn pointer(&self, addr_space: u32) -> &PointerSpec {
        let find = |space| self.pointers.iter().rfind(|spec| spec.addr_space == space);
        find(addr_space).or_else(|| find(0)).expect("there is a default")
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self, addr_space: u32) -> u32 {
        self.pointer(addr_space).bits
    }

    /// The integer type of offsets from a pointer of type `pointer`.
    pub fn index_type(&self, pointer: Type) -> Type {
        Type::int(self.pointer(pointer.addr_space().unwrap_or(0)).index_bits)
    }

    /// The number of bits in a value.
    pub fn bits_of(&self, ctx: &Context, ty: Type) -> u64 {
        match ctx.type_kind(ty) {
            TypeKind::Int(bits) => bits.into(),
            TypeKind::Float(format) => format.bits().into(),
            TypeKind::Ptr(addr_space) => self.pointer_bits(addr_space).into(),
            TypeKind::Vector { element, len, .. } => self.bits_of(ctx, element).saturating_mul(len.into()),
            TypeKind::Array { .. } | TypeKind::Struct(_) => self.size_of(ctx, ty).saturating_mul(8),
            TypeKind::X86Amx => 8192,
            _ => 0,
        }
    }

    /// The number of bytes that a store overwrites.
    pub fn store_size(&self, ctx: &Context, ty: Type) -> u64 {
        self.bits_of(ctx, ty).div_ceil(8)
    }

    /// The distance between the elements of an array of `ty`.
    pub fn size_of(&self, ctx: &Context, ty: Type) -> u64 {
        match ctx.type_kind(ty) {
            TypeKind::Array { element, len } => self.size_of(ctx, element).saturating_mul(len),
            TypeKind::Struct(_) => self.struct_layout(ctx, ty).size,
            _ => self.align_of(ctx, ty).pad(self.store_size(ctx, ty)),
        }
    }

    /// The alignment that the ABI demands.
    pub fn align_of(&self, ctx: &Context, ty: Type) -> Align {
        self.alignment(ctx, ty, false)
    }

    /// The alignment that a variable gets unless it names one.
    pub fn preferred_align(&self, ctx: &Context, ty: Type) -> Align {
        self.alignment(ctx, ty, true)
    }

    fn alignment(&self, ctx: &Context, ty: Type, preferred: bool) -> Align {
        let pick = |spec: &Spec| if preferred { spec.preferred } else { spec.abi };
        let of_class = |class| self.specs.iter().filter(move |spec| spec.class == class);
        let exact = |class, bits| of_class(class).find(|spec| spec.bits == bits).map_or(Align::natural(bits), pick);
        match ctx.type_kind(ty) {
            TypeKind::Int(bits) => {
                let next_wider = of_class('i').filter(|spec| spec.bits >= bits.into()).min_by_key(|spec| spec.bits);
                next_wider.or_else(|| of_class('i').max_by_key(|spec| spec.bits)).map_or(Align::ONE, pick)
            }
            TypeKind::Float(format) => exact('f', format.bits().into()),
            TypeKind::Vector { .. } => exact('v', self.bits_of(ctx, ty)),
            TypeKind::Ptr(addr_space) => self.pointer(addr_space).abi,
            TypeKind::Array { element, .. } => self.alignment(ctx, element, preferred),
            TypeKind::Struct(inner) if inner.packed && !preferred => Align::ONE,
            TypeKind::Struct(_) => self.struct_layout(ctx, ty).align.max(exact('a', 0)),
            _ => Align::ONE,
        }
    }

    /// Where the fields of a structure type lie.
    pub fn struct_layout(&self, ctx: &Context, ty: Type) -> Arc<StructLayout> {
        if let Some(known) = self.structs.read().expect("no holder panics").get(&ty) {
            return known.clone();
        }
        let TypeKind::Struct(inner) = ctx.type_kind(ty) else { panic!("only a structure has fields") };
        let (mut end, mut align) = (0, Align::ONE);
        let place = |&field: &Type| {
            let field_align = if inner.packed { Align::ONE } else { self.align_of(ctx, field) };
            let offset = field_align.pad(end);
            (end, align) = (offset.saturating_add(self.size_of(ctx, field)), align.max(field_align));
            offset
        };
        let offsets = inner.fields.iter().map(place).collect();
        let layout = Arc::new(StructLayout { size: align.pad(end), align, offsets });
        self.structs.write().expect("no holder panics").insert(ty, layout.clone());
        layout
    }

    /// The offset of a member of an array, vector or structure.
    pub fn member_offset(&self, ctx: &Context, ty: Type, index: u64) -> u64 {
        match ctx.type_kind(ty) {
            TypeKind::Array { element, .. } => self.size_of(ctx, element).wrapping_mul(index),
            TypeKind::Vector { element, .. } => self.store_size(ctx, element).wrapping_mul(index),
            _ => self.struct_layout(ctx, ty).offsets[index as usize],
        }
    }

    /// What a `getelementptr` over `source` adds. `None` if a scalable vector or a vector of field numbers is involved.
    pub fn gep_offset<V: Copy + Into<Value>>(&self, ctx: &Context, source: Type, indices: &[V]) -> Option<GepOffset> {
        let (mut offset, mut ty) = (GepOffset::default(), source);
        for (position, &index) in indices.iter().enumerate() {
            let constant = ctx.as_int(index).map(|number| number.resize_signed(64).low_u64());
            let scale = match ctx.type_kind(ty) {
                TypeKind::Vector { scalable: true, .. } => return None,
                _ if position == 0 => self.size_of(ctx, ty),
                TypeKind::Struct(_) => {
                    let field_type = ctx.member_type(ty, constant?)?;
                    offset.constant = offset.constant.wrapping_add_unsigned(self.member_offset(ctx, ty, constant?));
                    ty = field_type;
                    continue;
                }
                _ => {
                    let element = ctx.member_type(ty, 0)?;
                    self.member_offset(ctx, std::mem::replace(&mut ty, element), 1)
                }
            };
            match constant {
                Some(count) => offset.constant = offset.constant.wrapping_add_unsigned(count.wrapping_mul(scale)),
                None if scale == 0 => {}
                None => offset.scaled.push((index.into(), scale as i64)),
            }
        }
        Some(offset)
    }
}
