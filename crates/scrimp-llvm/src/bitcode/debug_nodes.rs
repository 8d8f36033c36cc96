//! The records of debug-information nodes. Later versions of LLVM only add fields at the end.

use std::sync::LazyLock;

use scrimp_ir::{ApInt, DebugKind, DebugNode, Field, FieldType, MdData};
use smallvec::SmallVec;

use super::metadata::{Nodes, nullable};
use super::stream::Record;
use super::{Fault, Result, codes, malformed, unknown};

/// For each code, the kind of node and the fields that follow the record's first. Those at a `-` or past the end of
/// the list have an encoding of their own, or no meaning.
const LAYOUTS: &[(usize, DebugKind, &str)] = &[
    (12, DebugKind::Generic, "tag - header"),
    (13, DebugKind::Subrange, "count lowerBound upperBound stride"),
    (14, DebugKind::Enumerator, "- name"),
    (15, DebugKind::BasicType, "tag name size align encoding flags num_extra_inhabitants dataSize"),
    (16, DebugKind::File, "filename directory checksumkind checksum source"),
    (17, DebugKind::DerivedType, "tag name file line scope baseType size align offset flags extraData - annotations"),
    (
        18,
        DebugKind::CompositeType,
        "tag name file line scope baseType size align offset flags elements runtimeLang vtableHolder templateParams \
         identifier discriminator dataLocation associated allocated rank annotations num_extra_inhabitants \
         specification - bitStride",
    ),
    (19, DebugKind::SubroutineType, "flags types cc"),
    (
        20,
        DebugKind::CompileUnit,
        "- file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums retainedTypes - \
         globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind rangesBaseAddress \
         sysroot sdk sourceLanguageVersion",
    ),
    (
        21,
        DebugKind::Subprogram,
        "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit \
         templateParams declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName \
         keyInstructions",
    ),
    (22, DebugKind::LexicalBlock, "scope file line column"),
    (23, DebugKind::LexicalBlockFile, "scope file discriminator"),
    (24, DebugKind::Namespace, "scope name"),
    (25, DebugKind::TemplateTypeParameter, "name type defaulted"),
    (26, DebugKind::TemplateValueParameter, "tag name type defaulted value"),
    (
        27,
        DebugKind::GlobalVariable,
        "scope name linkageName file line type isLocal isDefinition declaration templateParams align annotations",
    ),
    (28, DebugKind::LocalVariable, "scope name file line type arg flags align annotations"),
    (30, DebugKind::ObjCProperty, "name file line setter getter attributes type"),
    (31, DebugKind::ImportedEntity, "tag scope entity line name file elements"),
    (32, DebugKind::Module, "file scope name configMacros includePath apinotes line isDecl"),
    (33, DebugKind::Macro, "type line name value"),
    (34, DebugKind::MacroFile, "type line file nodes"),
    (37, DebugKind::GlobalVariableExpression, "var expr"),
    (40, DebugKind::Label, "scope name file line column"),
    (
        41,
        DebugKind::StringType,
        "tag name stringLength stringLengthExpression stringLocationExpression size align encoding",
    ),
    (44, DebugKind::CommonBlock, "scope declaration name file line"),
    (45, DebugKind::GenericSubrange, "count lowerBound upperBound stride"),
    (47, DebugKind::AssignId, ""),
    (48, DebugKind::SubrangeType, "name file line scope size align flags baseType lowerBound upperBound stride bias"),
    (49, DebugKind::FixedPointType, "tag name size align encoding flags kind"),
];

/// A kind of node, and the position in its schema of each field of its record.
type Layout = (DebugKind, Vec<Option<usize>>);

static BY_CODE: LazyLock<[Option<Layout>; 64]> = LazyLock::new(|| {
    let mut by_code = [const { None }; 64];
    for &(code, kind, names) in LAYOUTS {
        let position = |name| (name != "-").then(|| kind.position(name).expect("the schema has every field"));
        by_code[code] = Some((kind, names.split_whitespace().map(position).collect()));
    }
    by_code
});

type Fields = SmallVec<[(usize, Field); 32]>;

pub fn read(nodes: &Nodes, code: u64, mut record: Record) -> Result<DebugNode> {
    let Some(Some((kind, positions))) = BY_CODE.get(code as usize) else { return unknown("kind of metadata", code) };
    let (kind, options) = (*kind, record.take()?);
    let sizes_are_nodes = options & if kind == DebugKind::CompositeType { 4 } else { 2 } != 0;
    let mut fields = Fields::new();
    for (position, &raw) in positions.iter().zip(record.fields) {
        let Some(position) = *position else { continue };
        let number = || match nodes.data(raw.wrapping_sub(1))? {
            MdData::Const(constant) => nodes.ctx.as_int(*constant),
            _ => None,
        };
        let or_node = |number: Option<u64>| number.map_or(Field::Node(nullable(raw)), Field::Number);
        let value = match kind.fields()[position].ty {
            FieldType::Node | FieldType::List => Field::Node(nullable(raw)),
            FieldType::String if raw == 0 => continue,
            FieldType::String => match nodes.data(raw - 1) {
                Some(&MdData::String(text)) => Field::String(text),
                _ => return Err(Fault::Missing("string")),
            },
            FieldType::Size if sizes_are_nodes => or_node(number().and_then(ApInt::to_u64)),
            FieldType::Bound => or_node(number().and_then(ApInt::to_i64).map(|bound| bound as u64)),
            _ => Field::Number(raw),
        };
        fields.push((position, value));
    }
    let mut set = |name: &str, value| fields.push((kind.position(name).expect("the schema has every field"), value));
    irregular_fields(kind, options, record, &mut set)?;
    Ok(DebugNode::from_positions(kind, options & 1 != 0, fields))
}

/// `options` is the record's first field, and `record` the others.
fn irregular_fields(
    kind: DebugKind,
    options: u64,
    mut record: Record,
    set: &mut impl FnMut(&str, Field),
) -> Result<()> {
    let field = |index: usize| record.fields.get(index).copied();
    let mut number = |name, value: Option<u64>| value.into_iter().for_each(|value| set(name, Field::Number(value)));
    let second_option = Some(options >> 1 & 1);
    match kind {
        DebugKind::Namespace => number("exportSymbols", second_option),
        DebugKind::Label => {
            number("isArtificial", second_option);
            number("coroSuspendIdx", field(5).filter(|&index| index != u64::MAX));
        }
        DebugKind::CompositeType => number("enumKind", field(23).filter(|&kind| kind != u32::MAX.into())),
        DebugKind::CompileUnit => {
            let is_versioned = field(0).is_some_and(|language| language >> 63 == 1);
            number(
                if is_versioned { "sourceLanguageName" } else { "language" },
                field(0).map(|language| language & 0xffff),
            );
        }
        DebugKind::DerivedType => {
            number("dwarfAddressSpace", field(11).and_then(|space| space.checked_sub(1)));
            let signing = field(13).filter(|&packed| packed != 0);
            for (name, shift, width) in [
                ("ptrAuthKey", 0, 4),
                ("ptrAuthIsAddressDiscriminated", 4, 1),
                ("ptrAuthExtraDiscriminator", 5, 16),
                ("ptrAuthIsaPointer", 21, 1),
                ("ptrAuthAuthenticatesNullValues", 22, 1),
            ] {
                number(name, signing.map(|packed| packed >> shift & ((1 << width) - 1)));
            }
        }
        DebugKind::Enumerator => {
            number("isUnsigned", second_option);
            let bits = record.take_many(2)?.take()?;
            set("value", wide(bits, record)?);
        }
        DebugKind::FixedPointType => {
            const RATIONAL: u64 = 2;
            // The IR reads these numbers as signed, so unsigned ones get a clear bit on top.
            let spare_bit = u64::from(field(4) == Some(gimli::constants::DW_ATE_unsigned_fixed.0.into()));
            let is_rational = field(6) == Some(RATIONAL);
            number("factor", field(7).filter(|_| !is_rational).map(|factor| factor as i32 as u64));
            record.take_many(8)?;
            for name in ["numerator", "denominator"].into_iter().filter(|_| is_rational) {
                let shape = record.take()?;
                set(name, wide((shape & 0xffff_ffff) + spare_bit, record.take_many(shape >> 32)?)?);
            }
        }
        _ => {}
    }
    Ok(())
}

fn wide(bits: u64, words: Record) -> Result<Field> {
    const MAX_BITS: u64 = 1 << 12;
    if bits > MAX_BITS {
        return malformed("a number in the debug information is too wide");
    }
    Ok(Field::Wide(codes::wide_integer(codes::int_width(bits)?, words)))
}
