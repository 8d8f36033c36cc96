//! The back end's optional transformations, by the names that `--disable-pass` and `--opt-bisect-limit` know.

scrimp_ir::keyword_enum! {
    /// A transformation of machine code that can be switched off. Those from `PrivateConventions` on work on a module.
    MachinePass {
        SimplifyWords "simplify-words", UnreadBits "unread-bits", Sink "machine-sink", ShareBases "share-bases",
        TuneAllocation "tune-allocation", ReuseContents "reuse-contents", Peephole "peephole", MergeTails "merge-tails",
        Hoist "machine-hoist", BlockLayout "block-layout",
        PrivateConventions "private-conventions", PinArguments "pin-arguments", PoolData "pool-data",
        SharedFrames "shared-frames", OrderFunctions "order-functions",
        Outline "machine-outline", RelayCalls "relay-calls", RelayBranches "relay-branches",
    }
}

/// Which of the passes on functions may run on one.
#[derive(Clone, Copy)]
pub struct PassSet(u32);

impl PassSet {
    pub fn new(mut allows: impl FnMut(&str) -> bool) -> PassSet {
        let on_functions = MachinePass::ALL.iter().filter(|&&pass| pass < MachinePass::PrivateConventions);
        PassSet(on_functions.filter(|pass| allows(pass.name())).fold(0, |set, &pass| set | 1 << pass as u32))
    }

    pub fn contains(self, pass: MachinePass) -> bool {
        self.0 >> pass as u32 & 1 == 1
    }
}
