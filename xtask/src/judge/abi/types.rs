//! Random C types, with values and comparisons for them.

use fastrand::Rng;

/// Scalars that C passes as they are to a variadic function.
const PROMOTED: &[(&str, Kind)] = &[
    ("int", Kind::Integer),
    ("unsigned", Kind::Integer),
    ("void *", Kind::Pointer),
    ("long long", Kind::Integer),
    ("unsigned long long", Kind::Integer),
    ("double", Kind::Real),
    ("long double", Kind::Real),
    ("float _Complex", Kind::Complex),
    ("double _Complex", Kind::Complex),
    ("long double _Complex", Kind::Complex),
];

const NARROW: &[(&str, Kind)] = &[
    ("_Bool", Kind::Truth),
    ("signed char", Kind::Integer),
    ("unsigned char", Kind::Integer),
    ("short", Kind::Integer),
    ("unsigned short", Kind::Integer),
    ("float", Kind::Real),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Truth,
    Integer,
    Pointer,
    Real,
    Complex,
}

pub struct Type {
    pub name: String,
    /// Each scalar in it, by its designator: `.m1[2]`, or nothing for the type itself.
    leaves: Vec<(String, Kind)>,
    is_record: bool,
}

/// The structures and unions that have been made up.
#[derive(Default)]
pub struct Types {
    pub definitions: String,
    count: usize,
}

impl Types {
    pub fn random(&mut self, random: &mut Rng, is_promoted: bool) -> Type {
        match random.u8(..5) {
            0 | 1 => self.record(random, true),
            2 if !is_promoted => scalar(random, NARROW),
            _ => scalar(random, PROMOTED),
        }
    }

    /// Mostly small ones, since the rules change at one and two words.
    fn record(&mut self, random: &mut Rng, may_nest: bool) -> Type {
        let is_union = random.u8(..8) == 0;
        let (mut members, mut leaves) = (String::new(), Vec::new());
        for index in 0..[0, 1, 1, 1, 2, 2, 2, 3, 3, 5][random.usize(..10)] {
            let member = match random.u8(..8) {
                0 if may_nest => self.record(random, false),
                0..3 => scalar(random, PROMOTED),
                _ => scalar(random, NARROW),
            };
            let is_integer = member.leaves == [(String::new(), Kind::Integer)];
            let (suffix, elements) = match random.u8(..6) {
                0 => {
                    let length = random.usize(1..6);
                    (format!("[{length}]"), (0..length).map(|element| format!("[{element}]")).collect())
                }
                1 if is_integer => (format!(" : {}", random.u8(2..8)), vec![String::new()]),
                _ => (String::new(), vec![String::new()]),
            };
            members += &format!(" {} m{index}{suffix};", member.name);
            for element in elements.iter().filter(|_| !is_union || index == 0) {
                leaves.extend(member.leaves.iter().map(|(path, kind)| (format!(".m{index}{element}{path}"), *kind)));
            }
        }
        let attribute = ["packed", "packed", "aligned(8)", "aligned(16)"].get(random.usize(..16)).unwrap_or(&"");
        self.count += 1;
        let name = format!("{} r{}", if is_union { "union" } else { "struct" }, self.count);
        self.definitions += &format!("{name} {{{members} }} __attribute__(({attribute}));\n");
        Type { name, leaves, is_record: true }
    }
}

fn scalar(random: &mut Rng, choices: &[(&str, Kind)]) -> Type {
    let (name, kind) = choices[random.usize(..choices.len())];
    Type { name: name.into(), leaves: vec![(String::new(), kind)], is_record: false }
}

impl Type {
    pub fn initializer(&self, random: &mut Rng) -> String {
        let mut value = |kind| match kind {
            Kind::Truth => random.u8(..2).to_string(),
            Kind::Integer => format!("{:#x}", random.u64(..)),
            Kind::Pointer => format!("(void *){:#x}", random.u32(..)),
            Kind::Real => format!("{} / 7.0L", random.i32(..)),
            Kind::Complex => format!("{} / 7.0L + {} / 13.0L * 1.0iL", random.i32(..), random.i32(..)),
        };
        if !self.is_record {
            return value(self.leaves[0].1);
        }
        let members: Vec<String> =
            self.leaves.iter().map(|(path, kind)| format!("{path} = {}", value(*kind))).collect();
        format!("{{{}}}", members.join(", "))
    }

    /// The condition that two variables of this type are equal, padding aside.
    pub fn equal(&self, left: &str, right: &str) -> String {
        self.leaves.iter().fold("1".into(), |all, (path, _)| format!("{all} && {left}{path} == {right}{path}"))
    }
}
