//! The page that shows functions after each pass.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use similar::{Algorithm, TextDiff};

use crate::demangle;

/// Gathers the stages of functions.
#[derive(Default)]
pub struct Explorer {
    /// By symbol.
    functions: IndexMap<String, Vec<Snapshot>>,
}

/// A function at one moment.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The pass that has just run.
    pub title: String,
    pub text: String,
    /// Its size as machine code, if there is a back end for it.
    pub bytes: Option<u32>,
    /// Trusted SVG images, with their captions.
    pub pictures: Vec<(&'static str, String)>,
    /// Whether it is a later form of the text before it, so that a diff makes sense.
    pub continues: bool,
    pub fusions: Vec<Fusion>,
}

/// Two arms that became one.
#[derive(Clone, Debug, Serialize)]
pub struct Fusion {
    pub technique: &'static str,
    /// A line of each arm where they were matched, and otherwise of one.
    pub rows: Vec<[Option<String>; 2]>,
}

/// `Stage` in `explore.js`.
#[derive(Serialize)]
struct Stage<'a> {
    title: &'a str,
    /// Each line comes after `+`, `-` or a space.
    diff: String,
    bytes: Option<u32>,
    /// Captions and indices into `Data::pictures`.
    pictures: Vec<(&'static str, usize)>,
    fusions: &'a [Fusion],
}

/// `Data` in `explore.js`.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    functions: Vec<(String, Vec<Stage<'a>>)>,
    pictures: Vec<&'a str>,
}

impl Explorer {
    /// Adds a stage to a function.
    pub fn add(&mut self, symbol: &str, snapshot: Snapshot) {
        self.functions.entry(symbol.to_owned()).or_default().push(snapshot);
    }

    /// The text of a function's last stage.
    pub fn last_text(&self, symbol: &str) -> Option<&str> {
        Some(&self.functions.get(symbol)?.last()?.text)
    }

    /// The functions that have a stage.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(String::as_str)
    }

    /// The whole page. Its functions are in the order of their symbols, whichever thread added them first.
    pub fn to_html(mut self, title: &str) -> String {
        self.functions.sort_keys();
        let (mut pictures, mut functions) = (IndexSet::new(), Vec::new());
        for (symbol, snapshots) in &self.functions {
            let mut stages = Vec::new();
            for (index, Snapshot { title, text, bytes, continues, fusions, pictures: own }) in
                snapshots.iter().enumerate()
            {
                let before = snapshots[..index].last().filter(|_| *continues).map_or(text, |before| &before.text);
                let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(before, text);
                let diff =
                    diff.iter_all_changes().map(|change| format!("{}{}", change.tag(), change.value())).collect();
                let pictures =
                    own.iter().map(|(caption, svg)| (*caption, pictures.insert_full(svg.as_str()).0)).collect();
                stages.push(Stage { title, diff, bytes: *bytes, pictures, fusions });
            }
            functions.push((demangle(symbol), stages));
        }
        let data = Data { title, functions, pictures: pictures.into_iter().collect() };
        super::assemble(include_str!("../../web/explore.html"), include_str!("../../web/explore.js"), &data)
    }
}
