//! The intermediate representation of scrimp: LLVM's semantics in flat vectors.
//!
//! A [`Module`] holds [`Global`]s and their [`Function`] bodies. Types, constants, strings and attributes are
//! interned in a [`Context`] that modules and threads share. This crate knows no target and no file format.

mod apint;
pub mod arith;
mod attributes;
mod builder;
mod constant;
mod context;
mod data_layout;
mod debug_node;
mod debug_schema;
mod dominators;
mod effects;
pub mod fold;
mod function;
mod global;
mod intern;
mod intrinsic;
mod keyword;
mod link;
mod metadata;
mod module;
mod op;
mod remap;
mod types;
mod used;
mod value;
mod verify;

pub use apint::ApInt;
pub use attributes::{AttrKind, AttrList, AttrSet, AttrValue, Attribute, Attributes, MemoryEffects, ModRef};
pub use builder::Builder;
pub use constant::{Const, ConstExpr, ConstKind, Constant, InlineAsm};
pub use context::{Context, Str};
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use data_layout::{Align, DataLayout, DataLayoutError, GepOffset, StructLayout};
pub use debug_node::{DebugNode, Field};
pub use debug_schema::{DebugKind, FieldSpec, FieldType, Presence, Vocabulary};
pub use dominators::DomTree;
pub use function::{DebugRecord, DebugRecordKind, Function, Position, Use};
pub use global::*;
pub use intrinsic::Intrinsic;
pub use link::{LinkError, LinkInput, Linked, link_modules};
pub use metadata::*;
pub use module::{Bodies, Module, ModuleView};
pub use op::*;
pub use remap::ConstMapper;
pub use types::{FloatKind, FunctionType, StructType, TargetExtType, Type, TypeKind};
pub use value::{Block, Inst, Value, ValueKind};
pub use verify::{Fault, FaultPlace, VerifyError, verify_constant, verify_function, verify_module};
