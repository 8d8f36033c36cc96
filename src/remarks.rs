//! The forms in which the decisions of passes are shown.

use scrimp_opt::{Remark, Verdict};
use serde_json::json;

/// How a remark is written. Either way it takes one line.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum RemarkFormat {
    /// A sentence
    Text,
    /// An object
    Json,
}

impl RemarkFormat {
    /// The line for a remark.
    pub fn line(self, remark: &Remark) -> String {
        let Remark { function, line, technique, verdict, .. } = remark;
        let mut object = json!({ "function": function, "line": line, "technique": technique });
        match (self, verdict) {
            (RemarkFormat::Text, _) => return format!("remark: {remark}\n"),
            (_, &Verdict::Applied { before, after }) => {
                (object["before"], object["after"]) = (before.into(), after.into())
            }
            (_, Verdict::Refused(reason)) => object["refused"] = reason.as_str().into(),
        }
        format!("{object}\n")
    }
}
