//! Firmware for QEMU's virt board that counts timer interrupts, and logs through `core::fmt` and defmt.
#![no_std]
#![no_main]

use core::fmt::{self, Write};
use core::sync::atomic::{AtomicU32, Ordering};

use riscv::interrupt::Interrupt;

const UART: *mut u8 = 0x1000_0000 as _;
const POWER: *mut u32 = 0x10_0000 as _;
const MTIME: *const u32 = 0x200_bff8 as _;
const MTIMECMP: *mut u64 = 0x200_4000 as _;
const PERIOD: u64 = 10_000;

static TICKS: AtomicU32 = AtomicU32::new(0);

#[riscv_rt::entry]
fn main() -> ! {
    defmt::info!("booted");
    set_alarm();
    // SAFETY: no critical section is open.
    unsafe {
        riscv::interrupt::enable_interrupt(Interrupt::MachineTimer);
        riscv::interrupt::enable();
    }
    for tick in 1..=3 {
        while TICKS.load(Ordering::Acquire) < tick {
            riscv::asm::wfi();
        }
        writeln!(Console, "tick {tick}").ok();
    }
    defmt::info!("stopping after {=u32} ticks", TICKS.load(Ordering::Relaxed));
    power_off(0)
}

#[riscv_rt::core_interrupt(Interrupt::MachineTimer)]
fn timer() {
    // This core has no read-modify-write instructions, and the handler is the only writer.
    TICKS.store(TICKS.load(Ordering::Relaxed) + 1, Ordering::Release);
    set_alarm();
}

fn set_alarm() {
    // SAFETY: these are the board's timer registers.
    unsafe { MTIMECMP.write_volatile(u64::from(MTIME.read_volatile()) + PERIOD) }
}

fn power_off(status: u32) -> ! {
    loop {
        // SAFETY: this is the board's power register.
        unsafe { POWER.write_volatile(status << 16 | 0x3333) }
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    writeln!(Console, "{info}").ok();
    power_off(1)
}

/// The serial port. It shows defmt's frames in hexadecimal.
#[defmt::global_logger]
struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: this is the board's transmit register.
        text.bytes().for_each(|byte| unsafe { UART.write_volatile(byte) });
        Ok(())
    }
}

// SAFETY: only `main` logs, so frames cannot interleave.
unsafe impl defmt::Logger for Console {
    fn acquire() {
        Console.write_str("defmt").ok();
    }

    unsafe fn write(bytes: &[u8]) {
        for byte in bytes {
            write!(Console, " {byte:02x}").ok();
        }
    }

    unsafe fn flush() {}

    unsafe fn release() {
        Console.write_str("\n").ok();
    }
}
