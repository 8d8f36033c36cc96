//! The weights, as `cargo xtask bench --fit` writes them.

/// Tenths of a byte for each feature on x86-64, Thumb-2, AArch64, wasm32 and RV32.
#[rustfmt::skip]
pub const WEIGHTS: [[u16; 5]; super::Feature::ALL.len()] = [
    [  8,   8,  15,   9,  10], // function
    [ 13,  12,  20,  14,  14], // return
    [ 20,  16,  20,  21,  20], // jump
    [ 24,  23,  31,  32,  25], // branch
    [ 25,  21,  25,  26,  16], // test
    [ 99,  80, 101, 101,  80], // switch
    [ 28,  21,  29,  34,  16], // case
    [400, 320, 400, 400, 320], // second-entry
    [ 32,  29,  31,  36,  26], // compare
    [ 19,  12,  22,  15,  11], // compare-zero
    [ 30,  26,  28,  31,  24], // flag
    [ 49,  40,  47,  49,  37], // select
    [ 54,  39,  56,  33,  41], // call
    [ 29,  22,  29,  29,  20], // indirect-call
    [ 26,  23,  24,  27,  15], // argument
    [ 27,  18,  23,  22,  20], // stack-argument
    [ 85,  65,  84,  83,  69], // intrinsic
    [ 32,  22,  30,  38,  23], // load
    [ 35,  28,  36,  48,  33], // store
    [ 14,  11,  13,  16,  12], // stored-constant
    [ 20,  16,  22,  29,  24], // global-access
    [ 29,  19,  24,  25,  19], // far-access
    [ 30,  20,  30,  38,  25], // offset
    [ 10,  13,  15,  25,  20], // index
    [ 31,  26,  29,  31,  24], // odd-scale
    [ 23,  15,  19,  31,  19], // arithmetic
    [ 37,  32,  42,  37,  34], // immediate
    [ 22,  17,  18,  24,  18], // large-immediate
    [ 33,  27,  34,  28,  30], // shift
    [ 49,  38,  50,  49,  40], // variable-shift
    [ 46,  42,  43,  37,  39], // multiply
    [ 70,  56,  70,  71,  56], // divide
    [ 34,  22,  37,  24,  23], // extend
    [ 40,  44,  40,  40,  45], // wide
    [ 51,  53,  45,  44,  58], // float
    [ 47,  57,  54,  42,  58], // double
    [ 23,  14,  21,  25,  18], // zero
    [ 32,  26,  35,  20,  28], // small-constant
    [ 51,  38,  51,  47,  39], // large-constant
    [ 44,  39,  51,  53,  39], // address
    [ 48,  40,  42,  38,  44], // float-constant
    [ 13,  11,  13,  17,   7], // phi
    [ 10,   6,   9,  13,   3], // phi-entry
    [ 17,  13,  17,  17,  13], // move
    [ 17,  13,  20,  11,  11], // split-edge
    [ 32,  22,  37,  21,  24], // saved-register
    [ 18,   8,  15,  15,   8], // held-value
    [ 30,  21,  25,  35,  23], // spill
];
