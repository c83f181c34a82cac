//! Macros that define WIT's named types. The build script writes the calls.
//!
//! Each member is given as its name in the WIT, and then as it is in Rust.

macro_rules! record {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$field_meta:meta])* $wit:literal $field:ident: $ty:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $ty,)*
        }

        const _: () = {
            use $crate::abi::{Layout, Lift, Lower, Reader, Type, WitType, Writer};
            use retick_runtime::Trap;

            impl WitType for $name {
                const TYPE: Type = Type::Record(&[$(($wit, <$ty>::TYPE)),*]);
                const LAYOUT: Layout = Layout::record(&[$(<$ty>::LAYOUT),*]);
            }

            impl Lower for $name {
                #[inline]
                fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                    writer.record(Self::LAYOUT, |writer| {
                        $(self.$field.lower(writer)?;)*
                        Ok(())
                    })
                }
            }

            impl<'g> Lift<'g> for $name {
                #[inline]
                fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                    reader.record(Self::LAYOUT, |reader| Ok(Self { $($field: Lift::lift(reader)?),* }))
                }
            }
        };
    };
}

macro_rules! variant {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$case_meta:meta])* $wit:literal $case:ident $(($payload:ident: $ty:ty))?,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            $($(#[$case_meta])* $case $(($ty))?,)*
        }

        // `($($ty)?)` is the payload's type in brackets, and so `()` for a case without one.
        #[allow(unused_parens)]
        const _: () = {
            use $crate::abi::{Layout, Lift, Lower, Reader, Type, WitType, Writer};
            use retick_runtime::Trap;

            /// The cases without their payloads, which numbers them.
            #[derive(Clone, Copy)]
            enum Case {
                $($case,)*
            }
            const CASES: &[Case] = &[$(Case::$case),*];

            impl WitType for $name {
                const TYPE: Type = Type::Variant(&[$(($wit, <($($ty)?)>::TYPE)),*]);
                const LAYOUT: Layout = Layout::variant(&[$(<($($ty)?)>::LAYOUT),*]);
            }

            impl Lower for $name {
                fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                    match self {
                        $(Self::$case $(($payload))? => {
                            writer.variant(Self::LAYOUT, Case::$case as u8, &($($payload)?))
                        })*
                    }
                }
            }

            impl<'g> Lift<'g> for $name {
                fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                    reader.variant(Self::LAYOUT, CASES.len(), |reader, case| match CASES[case] {
                        $(Case::$case => Ok(Self::$case $((<$ty>::lift(reader)?))?),)*
                    })
                }
            }
        };
    };
}

macro_rules! enumeration {
    ($(#[$meta:meta])* $name:ident { $($(#[$case_meta:meta])* $wit:literal $case:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$case_meta])* $case,)*
        }

        impl $name {
            /// Every case, in the order of their numbers.
            pub const CASES: &[Self] = &[$(Self::$case),*];
        }

        const _: () = {
            use $crate::abi::{Layout, Lift, Lower, Reader, Type, WitType, Writer};
            use retick_runtime::Trap;

            const CASES: &[$name] = $name::CASES;

            impl WitType for $name {
                const TYPE: Type = Type::Enum(&[$($wit),*]);
                const LAYOUT: Layout = Layout::variant(&[<()>::LAYOUT; CASES.len()]);
            }

            impl Lower for $name {
                fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                    writer.variant(Self::LAYOUT, *self as u8, &())
                }
            }

            impl<'g> Lift<'g> for $name {
                fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                    reader.variant(Self::LAYOUT, CASES.len(), |_, case| Ok(CASES[case]))
                }
            }
        };
    };
}

/// There may be up to eight flags. More would need a wider number.
macro_rules! flags {
    ($(#[$meta:meta])* $name:ident {
        $($(#[doc = $doc:literal])* $wit:literal $flag:ident = $bit:literal,)*
    }) => {
        bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct $name: u8 {
                $($(#[doc = $doc])* const $flag = 1 << $bit;)*
            }
        }

        const _: () = {
            use $crate::abi::{Layout, Lift, Lower, Reader, Type, WitType, Writer};
            use retick_runtime::Trap;

            impl WitType for $name {
                const TYPE: Type = Type::Flags(&[$($wit),*]);
                const LAYOUT: Layout = u8::LAYOUT;
            }

            impl Lower for $name {
                fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                    self.bits().lower(writer)
                }
            }

            impl<'g> Lift<'g> for $name {
                fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                    u8::lift(reader).map(Self::from_bits_truncate)
                }
            }
        };
    };
}

pub(crate) use {enumeration, flags, record, variant};
