//! A telemetry link: postcard messages in COBS frames, and stored records with a CRC.
// held-out: yes
#![no_std]
#![no_main]

use corpus::{opaque, opaque_int, report};
use crc::{CRC_32_ISCSI, Crc};
use heapless::Vec;
use postcard::accumulator::{CobsAccumulator, FeedResult};
use serde::{Deserialize, Serialize};

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

#[derive(Deserialize, Serialize)]
enum Body {
    Ping,
    Position { latitude: i32, longitude: i32, altitude: Option<i16> },
    Samples(Vec<u16, 8>),
    Battery { millivolts: u16, charging: bool },
}

#[derive(Deserialize, Serialize)]
struct Message {
    sequence: u16,
    microseconds: u64,
    body: Body,
}

fn measure(step: i32) -> Message {
    let body = match step % 4 {
        0 => Body::Ping,
        1 => {
            Body::Position { latitude: step * 470_001, longitude: -step * 83_007, altitude: (step > 8).then_some(410) }
        }
        2 => Body::Samples((0..step % 7).map(|index| (index * step * 91) as u16).collect()),
        _ => Body::Battery { millivolts: 4100 - step as u16 * 9, charging: step % 8 == 3 },
    };
    Message { sequence: step as u16, microseconds: step as u64 * 987_654_321, body }
}

fn store(message: &Message) {
    let mut record = [0; 48];
    match postcard::to_slice_crc32(message, &mut record, CRC.digest()) {
        Ok(bytes) => report(bytes),
        Err(_) => report(b"too long"),
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut receiver = CobsAccumulator::<64>::new();
    for step in 0..opaque_int(24) {
        let mut buffer = [0; 64];
        let Ok(frame) = postcard::to_slice_cobs(&measure(step), &mut buffer) else { return 1 };
        if step % 11 == 10 {
            frame[0] = 60;
        }
        for mut chunk in opaque(frame).chunks(5) {
            while !chunk.is_empty() {
                chunk = match receiver.feed::<Message>(chunk) {
                    FeedResult::Consumed => break,
                    FeedResult::OverFull(rest) | FeedResult::DeserError(rest) => {
                        report(b"bad frame");
                        rest
                    }
                    FeedResult::Success { data, remaining } => {
                        store(&data);
                        remaining
                    }
                };
            }
        }
    }
    0
}
