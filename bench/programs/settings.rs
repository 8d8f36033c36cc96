//! Device settings that are read from and written as JSON, with serde-json-core.
// held-out: yes
#![no_std]
#![no_main]

use corpus::{opaque, report};
use heapless::Vec;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Off,
    Station,
    Repeater,
}

#[derive(Deserialize, Serialize)]
struct Channel {
    pin: u8,
    offset: i16,
    #[serde(default)]
    inverted: bool,
}

#[derive(Deserialize, Serialize)]
struct Settings<'a> {
    name: &'a str,
    mode: Mode,
    address: [u8; 4],
    interval: Option<u32>,
    channels: Vec<Channel, 4>,
}

const REQUESTS: [&str; 5] = [
    r#"{"name":"porch","mode":"station","address":[10,0,0,7],"interval":60000,"channels":[{"pin":3,"offset":-40}]}"#,
    r#"{ "channels": [], "extra": {"a": [1, "x"]}, "address": [0,0,0,0], "mode": "off", "name": "", "interval": null }"#,
    r#"{"name":"b","mode":"repeater","address":[1,2,3,4],"channels":[{"pin":1,"offset":2,"inverted":true}]}"#,
    r#"{"name":"c","mode":"station","address":[256,0,0,0],"channels":[]}"#,
    r#"{"name":"d""#,
];

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    for request in REQUESTS {
        let mut reply = [0; 200];
        match serde_json_core::from_slice::<Settings<'_>>(opaque(request.as_bytes())) {
            Ok((mut settings, _)) => {
                settings.interval.get_or_insert(1000);
                settings.channels.retain(|channel| channel.pin < 16);
                let Ok(length) = serde_json_core::to_slice(&settings, &mut reply) else { return 1 };
                report(&reply[..length]);
            }
            Err(_) => report(b"rejected"),
        }
    }
    0
}
