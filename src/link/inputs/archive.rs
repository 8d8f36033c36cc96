//! Writes archives in GNU's format, with the index that GNU ld needs. The index may speak for any content.

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

/// A file in an archive.
pub struct Member<'a> {
    pub name: &'a [u8],
    pub content: &'a [u8],
    pub defines: Vec<&'a [u8]>,
}

/// The bytes of an archive.
pub fn write(members: &[Member<'_>]) -> Vec<u8> {
    let (mut long_names, mut files) = (Vec::new(), Vec::new());
    let (mut starts, mut symbol_names) = (Vec::new(), Vec::new());
    for member in members {
        for symbol in &member.defines {
            starts.push(files.len());
            symbol_names.extend(symbol.iter().chain(b"\0"));
        }
        append(&mut files, &format!("/{}", long_names.len()), member.content);
        long_names.extend(member.name.iter().chain(b"/\n"));
    }
    let index_bytes = 4 * (1 + starts.len()) + symbol_names.len();
    let first_file =
        MAGIC.len() + 2 * HEADER_BYTES + index_bytes.next_multiple_of(2) + long_names.len().next_multiple_of(2);
    let numbers = [starts.len()].into_iter().chain(starts.iter().map(|start| first_file + start));
    let index: Vec<u8> = numbers.flat_map(|number| (number as u32).to_be_bytes()).chain(symbol_names).collect();

    let mut archive = MAGIC.to_vec();
    append(&mut archive, "/", &index);
    append(&mut archive, "//", &long_names);
    archive.extend(files);
    archive
}

fn append(archive: &mut Vec<u8>, name: &str, content: &[u8]) {
    archive.extend(format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, content.len()).bytes());
    archive.extend(content);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}
