//! Uses much of `core` on hidden values, and prints the results.
#![no_std]
#![no_main]

use core::cell::RefCell;
use core::fmt::{self, Write};
use core::hash::{Hash, Hasher};
use core::hint::black_box;
use core::pin::pin;
use core::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use core::task::{Context, Poll, Waker};

macro_rules! show {
    ($($value:expr),*) => { $(writeln!(Console, "{:?}", $value).unwrap();)* };
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        for (a, b) in black_box([(<$type>::MAX / 3, 77), (<$type>::MIN, <$type>::MAX), (100, 0), (!0, !0)]) {
            show!((a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.checked_div(b), a.checked_rem_euclid(b)));
            show!((a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.abs_diff(b), a.cmp(&b), a.min(b), a.midpoint(b)));
            show!((a.rotate_left(b as u32), a.wrapping_shr(b as u32), a.swap_bytes(), a.reverse_bits(), a.checked_ilog10()));
            show!((a.leading_zeros(), a.trailing_zeros(), a.count_ones(), (a as f32 * 2.5) as $type, (b as f64 - 9.0) as $type));
        }
    )*};
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    integers!(u8 i16 i32 u64 i64 u128 i128);
    text(black_box(" Grüße, wide wörld: 12.5e-3,x "));
    collections();
    floats(black_box(-2.75), black_box(f32::NAN));
    tasks();
    black_box([1, 2])[black_box(2)]
}

fn text(text: &str) {
    show!(text.trim().rsplit_once(": "), text.find("wörld"), text.char_indices().rev().nth(14), text.get(3..4));
    show!(text.split([' ', ',']).find_map(|word| word.parse::<f64>().ok()), i64::from_str_radix(&text[10..12], 36));
    show!(
        text.chars().flat_map(char::to_uppercase).nth(4),
        text.encode_utf16().count(),
        str::from_utf8(&text.as_bytes()[..4])
    );
    show!(
        black_box("fe80::1:2").parse::<core::net::Ipv6Addr>(),
        core::time::Duration::from_micros(black_box(1_234_567))
    );
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
enum Shape {
    Point,
    Circle(u8),
    Box { width: u16, height: Option<i64> },
}

fn collections() {
    let shape = |index: usize| match index * black_box(37) % 11 {
        0 => Shape::Point,
        size @ 1..6 => Shape::Circle(size as u8),
        size => Shape::Box { width: size as u16 / 2, height: (index % 3 > 0).then_some(-(index as i64) << 33) },
    };
    let mut shapes: [Shape; 40] = core::array::from_fn(shape);
    shapes.sort_unstable();
    show!(shapes.binary_search(&Shape::Circle(9)), shapes.chunk_by(|a, b| a == b).count());
    shapes.rotate_left(black_box(13));
    #[expect(deprecated, reason = "core has no other hasher")]
    let mut hasher = core::hash::SipHasher::new();
    shapes.hash(&mut hasher);
    writeln!(Console, "{:#x} {:#?}", hasher.finish(), &shapes[..2]).unwrap();
}

fn floats(x: f64, y: f32) {
    show!((
        x.abs(),
        x.copysign(1.0),
        x.max(y.into()),
        y.min(3.0),
        x % 2.0,
        x.total_cmp(&-x),
        y as i32,
        y.classify(),
        x as f32
    ));
    writeln!(Console, "{:e} {:+09.3}", x * 1e200, x / 7.0).unwrap();
}

fn tasks() {
    static DONE: AtomicBool = AtomicBool::new(false);
    static STEPS: AtomicU16 = AtomicU16::new(1);
    let log = RefCell::new(0u64);
    let mut task = pin!(async {
        for round in 1..black_box(5) {
            let mut is_ready = false;
            core::future::poll_fn(|_| {
                if core::mem::replace(&mut is_ready, true) { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
            *log.borrow_mut() += round << 31;
        }
        DONE.store(true, Ordering::SeqCst);
    });
    while !DONE.load(Ordering::Acquire) {
        show!(task.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        STEPS.store(STEPS.load(Ordering::Relaxed) * 3, Ordering::Release);
    }
    show!(log, STEPS);
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: Linux's `write` only reads the text.
        unsafe {
            core::arch::asm!("ecall", in("a7") 64, inout("a0") 1 => _, in("a1") text.as_ptr(), in("a2") text.len())
        };
        Ok(())
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    writeln!(Console, "{info}").ok();
    // SAFETY: Linux's `exit` does not return.
    unsafe { core::arch::asm!("ecall", in("a7") 93, in("a0") 0, options(noreturn)) }
}

core::arch::global_asm!(".globl _start", "_start: tail {main}", main = sym main);
