//! Types.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{Context, StructType, Type, TypeKind};

use super::writer::Text;
use crate::syntax::{FLOAT_TYPES, spelling};

/// How each named structure is spelled, `%` included.
pub type StructNames = IndexMap<Type, Text, FxBuildHasher>;

#[inline]
pub fn write(out: &mut Text, ctx: &Context, names: &StructNames, ty: Type) {
    match ty {
        Type::PTR => out.extend_from_slice(b"ptr"),
        Type::I32 => out.extend_from_slice(b"i32"),
        _ => write_any(out, ctx, names, ty),
    }
}

fn write_any(out: &mut Text, ctx: &Context, names: &StructNames, ty: Type) {
    match ctx.type_kind(ty) {
        TypeKind::Void => out.put("void"),
        TypeKind::Label => out.put("label"),
        TypeKind::Metadata => out.put("metadata"),
        TypeKind::Token => out.put("token"),
        TypeKind::X86Amx => out.put("x86_amx"),
        TypeKind::Int(bits) => out.put("i").number(bits),
        TypeKind::Float(format) => out.put(spelling(FLOAT_TYPES, format).expect("every format has a name")),
        TypeKind::Ptr(space) => out.put("ptr addrspace(").number(space).put(")"),
        TypeKind::Array { element, len } => {
            write(out.put("[").number(len).put(" x "), ctx, names, element);
            out.put("]")
        }
        TypeKind::Vector { element, len, scalable } => {
            write(out.put("<").put_if(scalable, "vscale x ").number(len).put(" x "), ctx, names, element);
            out.put(">")
        }
        TypeKind::Struct(inner) => {
            write_struct(out, ctx, names, ty, inner);
            out
        }
        TypeKind::Function(signature) => {
            write(out, ctx, names, signature.ret);
            write_list(out.put(" ("), ctx, names, &signature.params);
            out.put_if(signature.varargs, if signature.params.is_empty() { "..." } else { ", ..." }).put(")")
        }
        TypeKind::TargetExt(inner) => {
            out.put("target(").quoted(ctx.text(inner.name)).put_if(!inner.types.is_empty(), ", ");
            write_list(out, ctx, names, &inner.types);
            inner.ints.iter().fold(out, |out, &number| out.put(", ").number(number)).put(")")
        }
    };
}

fn write_struct(out: &mut Text, ctx: &Context, names: &StructNames, ty: Type, inner: &StructType) {
    match (inner.name.map(|name| ctx.text(name)), names.get(&ty)) {
        (_, Some(spelled)) => out.extend_from_slice(spelled),
        (Some(name), None) if is_numbered(name) => out.put("%").extend_from_slice(name),
        (Some(name), None) => _ = out.put("%").name(name),
        (None, None) => write_body(out, ctx, names, inner),
    }
}

/// Whether a structure's name only stands for a number, as in `%0`.
pub fn is_numbered(name: &[u8]) -> bool {
    name.iter().all(u8::is_ascii_digit)
}

/// The fields of a structure, in their brackets.
pub fn write_body(out: &mut Text, ctx: &Context, names: &StructNames, body: &StructType) {
    if body.opaque {
        out.put("opaque");
        return;
    }
    let padded = !body.fields.is_empty();
    write_list(out.put_if(body.packed, "<").put("{").put_if(padded, " "), ctx, names, &body.fields);
    out.put_if(padded, " ").put("}").put_if(body.packed, ">");
}

fn write_list(out: &mut Text, ctx: &Context, names: &StructNames, types: &[Type]) {
    for (index, &ty) in types.iter().enumerate() {
        write(out.put_if(index > 0, ", "), ctx, names, ty);
    }
}
