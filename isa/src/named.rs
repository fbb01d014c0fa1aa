//! Enumerations whose members have names that users write.

/// Declares an enumeration with `ALL`, `name` and `by_name`.
macro_rules! named_enum {
    ($(#[$meta:meta])* $type:ident { $($(#[doc = $doc:literal])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum $type {
            $($(#[doc = $doc])* $variant,)*
        }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $($type::$variant => $name,)*
                }
            }

            /// What its declaration says of it.
            pub const fn description(self) -> &'static str {
                match self {
                    $($type::$variant => concat!($($doc),*),)*
                }
            }

            pub fn by_name(name: &str) -> Option<$type> {
                match name {
                    $($name => Some($type::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

pub(crate) use named_enum;
