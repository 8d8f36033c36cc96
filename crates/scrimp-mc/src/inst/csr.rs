//! The names of the standard control and status registers.

#[rustfmt::skip]
const NAMED: &[(&str, u16)] = &[
    ("fflags", 0x001), ("frm", 0x002), ("fcsr", 0x003), ("vstart", 0x008), ("vxsat", 0x009), ("vxrm", 0x00a),
    ("vcsr", 0x00f), ("ssp", 0x011), ("seed", 0x015), ("jvt", 0x017),
    ("sstatus", 0x100), ("sie", 0x104), ("stvec", 0x105), ("scounteren", 0x106), ("senvcfg", 0x10a),
    ("scountinhibit", 0x120), ("sscratch", 0x140), ("sepc", 0x141), ("scause", 0x142), ("stval", 0x143),
    ("sip", 0x144), ("stimecmp", 0x14d), ("siselect", 0x150), ("sireg", 0x151), ("stopei", 0x15c),
    ("stimecmph", 0x15d), ("satp", 0x180), ("scontext", 0x5a8), ("scountovf", 0xda0), ("stopi", 0xdb0),
    ("vsstatus", 0x200), ("vsie", 0x204), ("vstvec", 0x205), ("vsscratch", 0x240), ("vsepc", 0x241),
    ("vscause", 0x242), ("vstval", 0x243), ("vsip", 0x244), ("vsatp", 0x280),
    ("hstatus", 0x600), ("hedeleg", 0x602), ("hideleg", 0x603), ("hie", 0x604), ("htimedelta", 0x605),
    ("hcounteren", 0x606), ("hgeie", 0x607), ("henvcfg", 0x60a), ("htimedeltah", 0x615), ("henvcfgh", 0x61a),
    ("htval", 0x643), ("hip", 0x644), ("hvip", 0x645), ("htinst", 0x64a), ("hgatp", 0x680), ("hcontext", 0x6a8),
    ("hgeip", 0xe12),
    ("mstatus", 0x300), ("misa", 0x301), ("medeleg", 0x302), ("mideleg", 0x303), ("mie", 0x304), ("mtvec", 0x305),
    ("mcounteren", 0x306), ("mvien", 0x308), ("mvip", 0x309), ("menvcfg", 0x30a), ("mstatush", 0x310),
    ("medelegh", 0x312), ("midelegh", 0x313), ("mieh", 0x314), ("mvienh", 0x318), ("mviph", 0x319),
    ("menvcfgh", 0x31a), ("mcountinhibit", 0x320), ("mscratch", 0x340), ("mepc", 0x341), ("mcause", 0x342),
    ("mtval", 0x343), ("mip", 0x344), ("mtinst", 0x34a), ("mtval2", 0x34b), ("miselect", 0x350), ("mireg", 0x351),
    ("miph", 0x354), ("mtopei", 0x35c), ("mnscratch", 0x740), ("mnepc", 0x741), ("mncause", 0x742),
    ("mnstatus", 0x744), ("mseccfg", 0x747), ("mseccfgh", 0x757),
    ("tselect", 0x7a0), ("tdata1", 0x7a1), ("tdata2", 0x7a2), ("tdata3", 0x7a3), ("tinfo", 0x7a4),
    ("tcontrol", 0x7a5), ("mcontext", 0x7a8), ("mscontext", 0x7aa), ("dcsr", 0x7b0), ("dpc", 0x7b1),
    ("dscratch0", 0x7b2), ("dscratch1", 0x7b3),
    ("mcycle", 0xb00), ("minstret", 0xb02), ("mcycleh", 0xb80), ("minstreth", 0xb82),
    ("cycle", 0xc00), ("time", 0xc01), ("instret", 0xc02), ("vl", 0xc20), ("vtype", 0xc21), ("vlenb", 0xc22),
    ("cycleh", 0xc80), ("timeh", 0xc81), ("instreth", 0xc82),
    ("mvendorid", 0xf11), ("marchid", 0xf12), ("mimpid", 0xf13), ("mhartid", 0xf14), ("mconfigptr", 0xf15),
    ("mtopi", 0xfb0),
    // Former names
    ("sbadaddr", 0x143), ("sptbr", 0x180), ("mbadaddr", 0x343), ("dscratch", 0x7b2),
];

/// Numbered families: prefix, suffix, first and last index, and the number that index 0 would have.
const FAMILIES: &[(&str, &str, u16, u16, u16)] = &[
    ("pmpcfg", "", 0, 15, 0x3a0),
    ("pmpaddr", "", 0, 63, 0x3b0),
    ("sstateen", "", 0, 3, 0x10c),
    ("mstateen", "", 0, 3, 0x30c),
    ("mstateen", "h", 0, 3, 0x31c),
    ("mhpmevent", "", 3, 31, 0x320),
    ("mhpmevent", "h", 3, 31, 0x720),
    ("mhpmcounter", "", 3, 31, 0xb00),
    ("mhpmcounter", "h", 3, 31, 0xb80),
    ("hpmcounter", "", 3, 31, 0xc00),
    ("hpmcounter", "h", 3, 31, 0xc80),
];

/// The number of the CSR with this lower-case name.
pub fn csr_number(name: &str) -> Option<u16> {
    NAMED.iter().find(|entry| entry.0 == name).map(|entry| entry.1).or_else(|| {
        FAMILIES.iter().find_map(|&(prefix, suffix, first, last, base)| {
            let index: u16 = name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok()?;
            (first..=last).contains(&index).then(|| base + index)
        })
    })
}

/// The name of a CSR that assemblers have known for long: the basic ones of floats, supervisor and machine mode.
pub(crate) fn portable_name(number: i32) -> Option<&'static str> {
    let is_old =
        matches!(number, 1..=3 | 0x100..=0x106 | 0x140..=0x144 | 0x300..=0x306 | 0x340..=0x344 | 0xc00..=0xc02 | 0xf14);
    NAMED.iter().find(|entry| is_old && i32::from(entry.1) == number).map(|entry| entry.0)
}
