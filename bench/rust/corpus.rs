//! What a Rust program of the benchmark gets from the runtime.
#![no_std]

mod runtime {
    unsafe extern "C" {
        pub fn opaque(pointer: *const u8) -> *const u8;
        pub safe fn opaque_int(value: i32) -> i32;
        pub fn report(bytes: *const u8, length: usize);
        pub safe fn abort() -> !;
    }
}

pub use runtime::opaque_int;

/// Hides bytes from the optimizer.
pub fn opaque(bytes: &[u8]) -> &[u8] {
    // SAFETY: the runtime returns the pointer that it was given.
    unsafe { core::slice::from_raw_parts(runtime::opaque(bytes.as_ptr()), opaque_int(bytes.len() as i32) as usize) }
}

/// Prints a checksum line.
pub fn report(bytes: &[u8]) {
    // SAFETY: the runtime only reads the slice.
    unsafe { runtime::report(bytes.as_ptr(), bytes.len()) }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    runtime::abort()
}
