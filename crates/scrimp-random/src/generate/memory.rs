//! Addresses, accesses and stack objects.

use super::body::{Body, Object};
use super::types::{I32, REACH, Ty, int};

impl Body<'_> {
    /// An object, or what a pointer variable reaches.
    fn object(&mut self, suitable: impl Fn(&Object) -> bool) -> Object {
        let variable = self.choose_variable(|variable| variable.ty == Ty::Ptr);
        let options: Vec<Object> = self.objects.iter().filter(|object| suitable(object)).cloned().collect();
        let object = if self.dice.percent(30) { options[options.len() - 1].clone() } else { self.dice.vary(&options) };
        match variable.filter(|_| self.dice.percent(40)) {
            Some(index) => {
                Object { address: self.read(index), size: REACH, align: 4, is_constant: false, is_scoped: false }
            }
            None => object,
        }
    }

    /// An address with `size` bytes behind it, aligned to `stride` or as the object is. Gives the alignment too.
    fn address_in(&mut self, object: &Object, size: u32, stride: u32) -> (String, u32) {
        let (places, base) = ((object.size - size) / stride + 1, &object.address);
        let flags = self.dice.vary(&["", "inbounds", "inbounds", "inbounds nuw"]);
        let near = self.dice.pick(&[places.min(4), places.min(8), places]);
        let address = match self.dice.below(10) {
            0 => base.clone(),
            1 | 2 => {
                let skipped = self.dice.below(places - near + 1) * stride;
                let middle = value!(self, "getelementptr {flags} i8, ptr {base}, i32 {skipped}");
                value!(self, "getelementptr {flags} [{stride} x i8], ptr {middle}, i32 {}", self.index_below(near))
            }
            3 => {
                let last = value!(self, "getelementptr {flags} i8, ptr {base}, i32 {}", (places - 1) * stride);
                let back = value!(self, "sub i32 0, {}", self.index_below(near));
                value!(self, "getelementptr {flags} [{stride} x i8], ptr {last}, i32 {back}")
            }
            _ => value!(
                self,
                "getelementptr {flags} [{near} x [{stride} x i8]], ptr {base}, i32 0, i32 {}",
                self.index_below(near)
            ),
        };
        (address, object.align.min(1 << stride.trailing_zeros()))
    }

    fn address_for(&mut self, size: u32, writes: bool) -> (String, u32) {
        let object = self.object(|object| !(writes && object.is_constant));
        let stride = self.dice.pick(&[size, size, size, size, size, 1, 2, 12]);
        self.address_in(&object, size, stride)
    }

    /// A value for a pointer variable.
    pub fn pointer(&mut self) -> String {
        self.pointer_into(|object| !object.is_scoped)
    }

    pub fn pointer_into(&mut self, suitable: impl Fn(&Object) -> bool) -> String {
        let object = self.object(|object| !object.is_constant && suitable(object));
        if object.size == REACH { object.address } else { self.address_in(&object, REACH, 4).0 }
    }

    fn volatile(&mut self) -> &'static str {
        if self.dice.percent(4) { "volatile" } else { "" }
    }

    /// A load of a type whose lanes are whole bytes.
    pub fn load(&mut self, ty: Ty) -> String {
        if ty.total_bits() > 8 * REACH {
            return self.dice.constant(ty);
        }
        let (address, align) = self.address_for(ty.total_bits() / 8, false);
        let value = value!(self, "load {} {ty}, ptr {address}, align {align}", self.volatile());
        self.without_nan(value, ty)
    }

    pub fn store(&mut self) {
        let ty = match self.palette.data_type(self.dice) {
            ty @ (Ty::Int { bits, .. } | Ty::Float { bits, .. }) if bits.is_multiple_of(8) => ty,
            _ => I32,
        };
        let (address, align) = self.address_for(ty.total_bits() / 8, true);
        let depth = self.dice.below(3);
        let value = match self.dice.percent(25) && matches!(ty, Ty::Int { .. }) {
            true => {
                let old = value!(self, "load {ty}, ptr {address}, align {align}");
                value!(self, "{} {ty} {old}, {}", self.dice.vary(&["add", "or", "and", "xor"]), self.operand(ty, depth))
            }
            false => self.operand(ty, depth),
        };
        effect!(self, "store {} {ty} {}, ptr {address}, align {align}", self.volatile(), self.without_nan(value, ty));
    }

    /// `memset`, `memcpy` or `memmove`
    pub fn block_operation(&mut self) {
        let most = self.dice.pick(&[1, 2, 3, 4, 7, 8, 12, 16, 21, 32]);
        let length = if self.dice.percent(80) { most.to_string() } else { self.index_below(most + 1) };
        let (to, align) = self.address_for(most, true);
        if self.dice.percent(35) {
            let byte = if self.dice.percent(40) { "0".to_owned() } else { self.operand(int(8), 0) };
            return effect!(self, "call void @llvm.memset(ptr align {align} {to}, i8 {byte}, i32 {length}, i1 false)");
        }
        let (mut from, mut from_align) = self.address_for(most, false);
        let mut name = "memmove";
        if self.dice.percent(50) {
            let temporary = self.alloca(format!("[{most} x i8], align 4"));
            effect!(
                self,
                "call void @llvm.memcpy(ptr align 4 {temporary}, ptr align {from_align} {from}, i32 {length}, i1 false)"
            );
            if self.dice.percent(30) {
                self.store();
            }
            (from, from_align, name) = (temporary, 4, "memcpy");
        }
        effect!(
            self,
            "call void @llvm.{name}(ptr align {align} {to}, ptr align {from_align} {from}, i32 {length}, i1 false)"
        );
    }

    /// Makes an object of a fixed size, which is now and then too large for an offset of twelve bits.
    pub fn stack_object(&mut self, is_scoped: bool) -> Object {
        let size = self.dice.pick(&[32, 32, 32, 32, 32, 36, 40, 48, 64, 64, 128, 260, 520, 2040, 4100]);
        let align = self.dice.pick(&[4, 4, 4, 4, 4, 4, 8, 8, 16, 64]);
        let address = self.alloca(format!("[{size} x i8], align {align}"));
        if is_scoped {
            effect!(self, "call void @llvm.lifetime.start(ptr {address})");
        }
        self.initialize(&address, &size.to_string());
        Object { address, size, align, is_constant: false, is_scoped }
    }

    fn initialize(&mut self, address: &str, size: &str) {
        let copies = self.dice.percent(60);
        if !copies || size != REACH.to_string() {
            effect!(
                self,
                "call void @llvm.memset(ptr align 4 {address}, i8 {}, i32 {size}, i1 false)",
                self.operand(int(8), 0)
            );
        }
        if copies {
            let from = self.object(|_| true).address;
            effect!(self, "call void @llvm.memcpy(ptr align 4 {address}, ptr align 4 {from}, i32 {REACH}, i1 false)");
        }
    }

    /// Statements with an object of their own, whose size may be known only at run time.
    pub fn scope(&mut self, depth: u32) {
        let (object, end) = if self.dice.percent(35) {
            let (saved, align) = (value!(self, "call ptr @llvm.stacksave()"), self.dice.pick(&[4, 4, 16, 32]));
            let size = value!(self, "add i32 {}, {REACH}", self.index_below(100));
            let address = value!(self, "alloca i8, i32 {size}, align {align}");
            self.initialize(&address, &size);
            (
                Object { address, size: REACH, align, is_constant: false, is_scoped: true },
                format!("stackrestore(ptr {saved})"),
            )
        } else {
            let object = self.stack_object(true);
            let end = format!("lifetime.end(ptr {})", object.address);
            (object, end)
        };
        let escapes = std::mem::take(&mut self.escapes);
        self.objects.push(object);
        self.store();
        self.statements(depth);
        self.assign_with(|body| (body.load(I32), I32));
        self.objects.pop();
        self.escapes = escapes;
        effect!(self, "call void @llvm.{end}");
    }

    /// Sets a bit field of an uninitialized word, and reads it back.
    pub fn bit_field(&mut self) -> (String, Ty) {
        let (slot, start, width) = (self.alloca(I32), self.dice.below(16), self.dice.between(1, 16));
        let mask = ((1i32 << width) - 1) << start;
        let kept = value!(self, "and i32 {}, {}", value!(self, "load i32, ptr {slot}"), !mask);
        let field = value!(self, "and i32 {}, {mask}", self.expression(I32, 1));
        effect!(self, "store i32 {}, ptr {slot}", value!(self, "or i32 {kept}, {field}"));
        let high = value!(self, "shl i32 {}, {}", value!(self, "load i32, ptr {slot}"), 32 - start - width);
        (value!(self, "{} i32 {high}, {}", self.dice.vary(&["lshr", "ashr"]), 32 - width), I32)
    }
}
