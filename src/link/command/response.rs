//! Response files: `@FILE` stands for the words in the file, quoted as GNU tools do.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::system::without_byte_order_mark;
use crate::{Diagnostic, Result};

/// How many response files one command may open. A file that names itself stops here.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE` with its words, again and again.
pub fn expand(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut expanded, mut opened) = (Vec::new(), 0);
    let mut pending = vec![words.into_iter()];
    while let Some(words) = pending.last_mut() {
        let Some(word) = words.next() else {
            pending.pop();
            continue;
        };
        let Some(path) = word.as_encoded_bytes().strip_prefix(b"@").map(ByteSlice::to_path_lossy) else {
            expanded.push(word);
            continue;
        };
        opened += 1;
        if opened > MAX_FILES {
            let error = Diagnostic::error(format!("more than {MAX_FILES} response files"));
            return Err(error.in_file(path.display()).help("look for a file that names itself"));
        }
        let text = std::fs::read(&path).map_err(|cause| Diagnostic::io("read the response file", &path, cause))?;
        pending.push(split(without_byte_order_mark(&text)).into_iter());
    }
    Ok(expanded)
}

/// The words in the text of a response file.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ => word.push(byte),
        }
    }
    words.iter().chain(&word).map(|word| word.to_os_str_lossy().into_owned()).collect()
}

/// The text of a response file that holds these words.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let quote = |word: &OsString| word.as_encoded_bytes().replace("\\", "\\\\").replace("\"", "\\\"");
    words.iter().flat_map(|word| [b"\"", &*quote(word), b"\"\n"].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_join_words() {
        assert_eq!(split(b"a\\ b 'c \"d'\r\n\r\n\"e\"f \"\""), ["a b", "c \"d", "ef", ""]);
    }

    #[test]
    fn joined_words_split_again() {
        let words = ["plain", "", "a b\n", "'\"\\"].map(OsString::from);
        assert_eq!(split(&join(&words)), words);
    }
}
