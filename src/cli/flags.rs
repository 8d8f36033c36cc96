//! LLVM's tools spell long options with one dash or two. clap wants two.

use std::ffi::OsString;

/// Doubles the dash of each argument that names a long option of `command` or of its subcommands, such as
/// `-passes=verify`. `-Oz` and `-ofile` stay short options with a value, unless a long option has that very name.
pub fn accept_single_dashes(command: &clap::Command, args: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let options = command.get_subcommands().chain([command]).flat_map(clap::Command::get_arguments);
    let mut names = vec!["help", "version"];
    names.extend(
        options.flat_map(|option| option.get_long().into_iter().chain(option.get_all_aliases().into_iter().flatten())),
    );
    let mut only_files_follow = false;
    let respell = |(position, arg): (usize, OsString)| {
        // The arguments of an interpreted program are its own.
        only_files_follow |= arg == "--" || (position == 1 && arg == "run");
        let name = arg.as_encoded_bytes().strip_prefix(b"-").and_then(|rest| rest.split(|&byte| byte == b'=').next());
        if only_files_follow || !names.iter().any(|known| Some(known.as_bytes()) == name) {
            return arg;
        }
        [OsString::from("-"), arg].into_iter().collect()
    };
    args.into_iter().enumerate().map(respell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_long_options_gain_a_dash() {
        let command = clap::Command::new("tool").arg(clap::Arg::new("passes").long("passes"));
        let args = ["-passes=a", "--passes", "-passes", "-Oz", "-", "--", "-passes"].map(OsString::from);
        let expected = ["--passes=a", "--passes", "--passes", "-Oz", "-", "--", "-passes"];
        assert_eq!(accept_single_dashes(&command, args), expected);
    }
}
