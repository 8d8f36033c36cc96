//! Makes memory regions large enough for an image that does not fit, so that it can be linked and examined.

use bstr::{BString, ByteSlice};

use super::Script;
use super::parse::{tokenize, unquoted};

/// Room for the link to turn out a little differently, once addresses have moved.
const SLACK: u64 = 64;

/// A region that is too small.
#[derive(Debug, PartialEq)]
pub struct Overflow {
    pub region: String,
    pub bytes: u64,
}

impl Overflow {
    /// The regions that the messages of lld or GNU ld complain of.
    pub fn all_in(messages: &[u8]) -> Vec<Overflow> {
        let parse = |line: &str| {
            let (before, after) = line.split_once(" overflowed by ")?;
            let region = before.rsplit_once("region ")?.1.trim_matches(['`', '\'', ':']).to_owned();
            Some((region, after.split(' ').next()?.parse().ok()?))
        };
        // lld tells of each section, and the last sticks out furthest.
        let found: indexmap::IndexMap<String, u64> = messages.to_str_lossy().lines().filter_map(parse).collect();
        found.into_iter().map(|(region, bytes)| Overflow { region, bytes }).collect()
    }

    /// The symbols that a widened script sets to the region's first address and to its length as it was.
    pub fn symbols(&self) -> [String; 2] {
        let name = self.region.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        ["origin", "length"].map(|what| format!("__scrimp_{what}_{name}"))
    }
}

impl Script {
    /// The text of a script and of all that it includes, with room for `overflows`.
    pub fn widened(&self, name: &std::path::Path, overflows: &[Overflow]) -> Vec<u8> {
        let text = self.find(name).and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let text = crate::system::without_byte_order_mark(&text);
        let tokens = tokenize(text);
        let start_of = |token: &[u8]| token.as_ptr().addr() - text.as_ptr().addr();
        let (mut widened, mut copied) = (Vec::new(), 0);
        let mut replace = |start: usize, end: usize, new: &[u8]| {
            widened.extend([&text[std::mem::replace(&mut copied, end)..start], new].concat());
        };
        // Within `MEMORY`: the definitions to add after it. Within a region that overflows: how many `=` are to come.
        let (mut definitions, mut current): (Option<BString>, Option<(&Overflow, u8)>) = (None, None);
        for (index, &token) in tokens.iter().enumerate() {
            let (end, previous) = (start_of(token) + token.len(), tokens[..index].last().copied().unwrap_or_default());
            match (token, &mut definitions, &mut current) {
                // An include cycle has been refused by now.
                _ if previous == b"INCLUDE" => {
                    replace(start_of(previous), end, &self.widened(&unquoted(token).to_path_lossy(), overflows));
                }
                (b"{", ..) if previous == b"MEMORY" => definitions = Some(BString::default()),
                (b"}", Some(_), _) => replace(end, end, &definitions.take().unwrap_or_default()),
                (b"=", Some(_), Some((_, to_come @ 2))) => *to_come = 1,
                (b"=", Some(definitions), Some((overflow, _))) => {
                    let ([origin, length], region, room) =
                        (overflow.symbols(), &overflow.region, overflow.bytes + SLACK);
                    replace(end, end, format!(" {room} + ").as_bytes());
                    definitions.extend(
                        format!("\n{origin} = ORIGIN({region});\n{length} = LENGTH({region}) - {room};\n").bytes(),
                    );
                    current = None;
                }
                (_, Some(_), None) if previous != b"(" => {
                    let name = token.split_str(":").next().map(unquoted);
                    current = overflows.iter().find(|it| Some(it.region.as_bytes()) == name).map(|it| (it, 2));
                }
                _ => {}
            }
        }
        replace(text.len(), text.len(), b"\n");
        widened
    }
}
