//! Enumerations whose members LLVM spells with a word.

/// Defines an enumeration with `ALL`, `name` and `from_name`.
#[doc(hidden)]
#[macro_export]
macro_rules! keyword_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$member_meta:meta])* $member:ident $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $(#[$member_meta])* $member,)*
        }

        impl $name {
            /// Every member, in order.
            pub const ALL: &[Self] = &[$(Self::$member,)*];

            /// The member's spelling.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$member => $word,)*
                }
            }

            /// The member with this spelling.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($word => Some(Self::$member),)*
                    _ => None,
                }
            }
        }
    };
}
