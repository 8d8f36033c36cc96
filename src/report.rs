//! What the commands that report on images share.

use scrimp_report::{Image, Sources, demangle};

use crate::system::Input;
use crate::{Diagnostic, Result};

/// Reads an image. Debug information that cannot be read is worth only a warning.
pub fn read_image(input: &Input) -> Result<(Image<'_>, Sources<'_>)> {
    let image = Image::parse(&input.bytes).map_err(|error| Diagnostic::error(error).in_file(&input.name))?;
    let sources = Sources::read(&image).unwrap_or_else(|error| {
        Diagnostic::warning(error).in_file(&input.name).note("source files and lines are left out").print();
        Sources::default()
    });
    Ok((image, sources))
}

/// The pieces that a user's pattern names, of which there must be some.
pub fn find_symbol(image: &Image, pattern: &str) -> Result<Vec<usize>> {
    let pieces = image.find(|name| scrimp_report::matches(pattern, name));
    if !pieces.is_empty() {
        return Ok(pieces);
    }
    let names: Vec<String> = image.pieces.iter().filter(|it| it.has_symbol).map(|it| demangle(&it.name)).collect();
    let containing =
        names.iter().map(String::as_str).filter(|name| name.contains(pattern)).min_by_key(|name| name.len());
    let error = Diagnostic::error(format!("there is no symbol `{pattern}`"));
    Err(match containing.or_else(|| scrimp_opt::closest_name(pattern, names.iter().map(String::as_str))) {
        Some(name) => error.help(format!("did you mean `{name}`?")),
        None if names.is_empty() => error.note("the image has been stripped of its symbols"),
        None => error.help("it may have been inlined, which `scrimp size --by function` shows given debug information"),
    })
}
