//! A log console on `core::fmt` and heapless: padding, radixes, floats, derived `Debug` and number parsing.
#![no_std]
#![no_main]

use core::fmt::{self, Write};

use corpus::{opaque, opaque_int, report};
use heapless::{Deque, String};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Debug,
    Info,
    Error,
}

#[derive(Debug)]
enum Event<'a> {
    Boot { cause: u8, version: (u8, u8) },
    Packet(&'a [u8]),
    Renamed(Option<&'a str>),
    Voltage(f32),
}

struct Uptime(u64);

impl fmt::Display for Uptime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:>5}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

struct Logger {
    threshold: Level,
    now: u64,
    lines: Deque<String<160>, 4>,
}

impl Logger {
    fn log(&mut self, level: Level, module: &str, message: fmt::Arguments<'_>) {
        self.now += 1237;
        if level < self.threshold {
            return;
        }
        let mut line = String::new();
        if write!(line, "[{}] {level:?} {module:<8}{message}", Uptime(self.now)).is_err() {
            line.push('~').ok();
        }
        if self.lines.is_full() {
            self.flush();
        }
        self.lines.push_back(line).ok();
    }

    fn flush(&mut self) {
        while let Some(line) = self.lines.pop_front() {
            report(line.as_bytes());
        }
    }

    fn record(&mut self, event: &Event<'_>) {
        self.log(Level::Debug, "event", format_args!("{event:?}"));
        match event {
            Event::Boot { cause, version } => {
                self.log(Level::Info, "boot", format_args!("v{}.{} cause {cause:#010b}", version.0, version.1));
            }
            Event::Packet(bytes) => self.log(Level::Info, "radio", format_args!("{bytes:02x?}")),
            Event::Renamed(name) => self.log(Level::Info, "name", format_args!("{:*^12}", name.unwrap_or("none"))),
            Event::Voltage(volts) => self.log(Level::Info, "power", format_args!("{volts:+.2} V")),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let threshold = if opaque_int(1) == 1 { Level::Debug } else { Level::Info };
    let mut logger = Logger { threshold, now: opaque_int(99_000) as u64, lines: Deque::new() };
    let script = opaque("boot 5\nrx \x01~z\nname caf\u{e9}\t\"1\"\nname\nmv 3297\nmv -12\nmv 1x\nhalt".as_bytes());
    let Ok(script) = core::str::from_utf8(script) else { return 1 };
    for line in script.lines() {
        let (command, rest) = line.split_once(' ').map_or((line, None), |(command, rest)| (command, Some(rest)));
        match (command, rest.unwrap_or("").trim().parse::<i32>()) {
            ("boot", Ok(cause)) => logger.record(&Event::Boot { cause: cause as u8, version: (1, 4) }),
            ("rx", _) => logger.record(&Event::Packet(line.as_bytes())),
            ("name", _) => logger.record(&Event::Renamed(rest)),
            ("mv", Ok(millivolts)) => logger.record(&Event::Voltage(millivolts as f32 / 1000.0)),
            (_, number) => logger.log(Level::Error, "shell", format_args!("{command}: {number:?}")),
        }
    }
    logger.flush();
    0
}
