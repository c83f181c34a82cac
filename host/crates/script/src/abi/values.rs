//! How numbers, lists, tuples, options and results cross.

use std::borrow::Cow;

use retick_runtime::Trap;

use super::{Layout, Reader, Type, WitType, Writer};

/// A type that can be given to a guest.
pub trait Lower: WitType {
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap>;

    /// Stores the elements of a list, from this address on.
    fn lower_elements(
        elements: &[Self],
        writer: &mut Writer<'_>,
        address: usize,
    ) -> Result<(), Trap>
    where
        Self: Sized,
    {
        let mut writer = writer.elements(address);
        for element in elements {
            element.lower(&mut writer)?;
        }
        Ok(())
    }
}

/// A type that can be taken from a guest. It may borrow the guest's memory for `'g`.
pub trait Lift<'g>: WitType + Sized {
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap>;

    /// Lifts the elements of a list from their bytes.
    fn lift_elements(reader: &Reader<'_, 'g>, bytes: &[u8]) -> Result<Vec<Self>, Trap> {
        let mut elements = Vec::with_capacity(bytes.len() / Self::LAYOUT.size);
        for element in bytes.chunks_exact(Self::LAYOUT.size) {
            elements.push(Self::lift(&mut reader.element(element))?);
        }
        Ok(elements)
    }
}

/// Implements the traits for a number, whose lists are copied whole.
macro_rules! number {
    ($rust:ident, $wit:ident, $size:literal, $to_bits:expr, $from_bits:expr) => {
        impl WitType for $rust {
            const TYPE: Type = Type::$wit;
            const LAYOUT: Layout = Layout::scalar($size);
        }

        impl Lower for $rust {
            #[inline]
            fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                writer.scalar::<$size>($to_bits(*self))
            }

            #[inline]
            fn lower_elements(
                elements: &[Self],
                writer: &mut Writer<'_>,
                address: usize,
            ) -> Result<(), Trap> {
                writer.write(address, bytemuck::cast_slice(elements))
            }
        }

        impl<'g> Lift<'g> for $rust {
            #[inline]
            fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                Ok($from_bits(reader.scalar::<$size>()))
            }

            #[inline]
            fn lift_elements(_: &Reader<'_, 'g>, bytes: &[u8]) -> Result<Vec<Self>, Trap> {
                Ok(bytemuck::cast_slice(bytes).to_vec())
            }
        }

        // The address has been checked to be aligned, so this cast cannot fail.
        impl<'g> Lift<'g> for &'g [$rust] {
            #[inline]
            fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                let list = reader.address_and_len();
                Ok(bytemuck::cast_slice(reader.elements(list, $rust::LAYOUT, $size)?))
            }
        }
    };
}

number!(u8, U8, 1, u64::from, |bits| bits as u8);
number!(u32, U32, 4, u64::from, |bits| bits as u32);
number!(u64, U64, 8, u64::from, u64::from);
number!(i64, S64, 8, i64::cast_unsigned, u64::cast_signed);
number!(f32, F32, 4, |value| f32::to_bits(value).into(), |bits| f32::from_bits(bits as u32));
number!(f64, F64, 8, f64::to_bits, f64::from_bits);

impl WitType for bool {
    const TYPE: Type = Type::Bool;
    const LAYOUT: Layout = Layout::scalar(1);
}

impl Lower for bool {
    #[inline]
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
        writer.scalar::<1>(u64::from(*self))
    }
}

impl<'g> Lift<'g> for bool {
    #[inline]
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        Ok(reader.scalar::<1>() != 0)
    }
}

/// A handle to one of WASI's resources.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Handle(pub u32);

impl WitType for Handle {
    const TYPE: Type = Type::Handle;
    const LAYOUT: Layout = u32::LAYOUT;
}

impl Lower for Handle {
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
        self.0.lower(writer)
    }
}

impl<'g> Lift<'g> for Handle {
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        u32::lift(reader).map(Self)
    }
}

impl<T: WitType> WitType for [T] {
    const TYPE: Type = Type::List(&T::TYPE);
    const LAYOUT: Layout = Layout::SLICE;
}

impl<T: Lower> Lower for [T] {
    #[inline]
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
        // The list is allocated before the lists and strings that its elements hold.
        let address =
            writer.allocate(self.len().saturating_mul(T::LAYOUT.size), T::LAYOUT.align)?;
        T::lower_elements(self, writer, address)?;
        writer.address_and_len(address, self.len())
    }
}

impl<'g, T: Lift<'g>> Lift<'g> for Vec<T> {
    #[inline]
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        let list = reader.address_and_len();
        let bytes = reader.elements(list, T::LAYOUT, size_of::<T>())?;
        T::lift_elements(reader, bytes)
    }
}

/// Has a type be lowered as the one that it dereferences to.
macro_rules! lower_as {
    ([$($generics:tt)*] $owner:ty => $target:ty) => {
        impl<$($generics)*> WitType for $owner where $target: WitType {
            const TYPE: Type = <$target>::TYPE;
            const LAYOUT: Layout = <$target>::LAYOUT;
        }

        impl<$($generics)*> Lower for $owner where $target: Lower {
            #[inline]
            fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                <$target>::lower(self, writer)
            }
        }
    };
}

lower_as!([T: ?Sized] &T => T);
lower_as!([T: ToOwned + ?Sized] Cow<'_, T> => T);
lower_as!([T] Vec<T> => [T]);
lower_as!([] String => str);

impl WitType for () {
    const TYPE: Type = Type::Unit;
    const LAYOUT: Layout = Layout::record(&[]);
}

impl Lower for () {
    #[inline]
    fn lower(&self, _: &mut Writer<'_>) -> Result<(), Trap> {
        Ok(())
    }
}

impl<'g> Lift<'g> for () {
    #[inline]
    fn lift(_: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        Ok(())
    }
}

/// Implements the traits for a tuple. The parameters of a function cross as one.
macro_rules! tuple {
    ($($index:tt $member:ident)+) => {
        impl<$($member: WitType),+> WitType for ($($member,)+) {
            const TYPE: Type = Type::Tuple(&[$($member::TYPE),+]);
            const LAYOUT: Layout = Layout::record(&[$($member::LAYOUT),+]);
        }

        impl<$($member: Lower),+> Lower for ($($member,)+) {
            #[inline]
            fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
                writer.record(Self::LAYOUT, |writer| {
                    $(self.$index.lower(writer)?;)+
                    Ok(())
                })
            }
        }

        impl<'g, $($member: Lift<'g>),+> Lift<'g> for ($($member,)+) {
            #[inline]
            fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
                reader.record(Self::LAYOUT, |reader| Ok(($($member::lift(reader)?,)+)))
            }
        }
    };
}

tuple!(0 A);
tuple!(0 A 1 B);
tuple!(0 A 1 B 2 C);
tuple!(0 A 1 B 2 C 3 D);
tuple!(0 A 1 B 2 C 3 D 4 E);

impl<T: WitType> WitType for Option<T> {
    const TYPE: Type = Type::Option(&T::TYPE);
    const LAYOUT: Layout = Layout::variant(&[<()>::LAYOUT, T::LAYOUT]);
}

impl<T: Lower> Lower for Option<T> {
    #[inline]
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
        match self {
            None => writer.variant(Self::LAYOUT, 0, &()),
            Some(value) => writer.variant(Self::LAYOUT, 1, value),
        }
    }
}

impl<'g, T: Lift<'g>> Lift<'g> for Option<T> {
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        reader.variant(Self::LAYOUT, 2, |reader, case| match case {
            0 => Ok(None),
            _ => T::lift(reader).map(Some),
        })
    }
}

impl<T: WitType, E: WitType> WitType for Result<T, E> {
    const TYPE: Type = Type::Result(&T::TYPE, &E::TYPE);
    const LAYOUT: Layout = Layout::variant(&[T::LAYOUT, E::LAYOUT]);
}

impl<T: Lower, E: Lower> Lower for Result<T, E> {
    fn lower(&self, writer: &mut Writer<'_>) -> Result<(), Trap> {
        match self {
            Ok(value) => writer.variant(Self::LAYOUT, 0, value),
            Err(error) => writer.variant(Self::LAYOUT, 1, error),
        }
    }
}

impl<'g, T: Lift<'g>, E: Lift<'g>> Lift<'g> for Result<T, E> {
    fn lift(reader: &mut Reader<'_, 'g>) -> Result<Self, Trap> {
        reader.variant(Self::LAYOUT, 2, |reader, case| match case {
            0 => T::lift(reader).map(Ok),
            _ => E::lift(reader).map(Err),
        })
    }
}
