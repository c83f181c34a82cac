//! Settings that admins change in a variant file.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::types::Value;
use crate::bindings::{context, declarations};
use crate::registry::{self, Kind};

/// A setting of the script. Declare it with [`Rules::parameter`](crate::Rules::parameter).
///
/// ```
/// # use retick_sdk::prelude::*;
/// const REACH: Parameter<f32> = Parameter::new("reach", 9.0, "How far it flies").range(1.0, 50.0);
/// const MOTTO: Parameter<String> = Parameter::new("motto", "Onward", "What it shouts");
/// ```
pub struct Parameter<T: ParameterType> {
    pub(crate) name: &'static str,
    about: &'static str,
    default: T::Literal,
    range: Option<(f64, f64)>,
    value: PhantomData<T>,
}

impl<T: ParameterType> Parameter<T> {
    /// A parameter with its default and one line for the admin.
    pub const fn new(name: &'static str, default: T::Literal, about: &'static str) -> Self {
        Self { name, about, default, range: None, value: PhantomData }
    }

    /// Sets the lowest and highest value of a number.
    pub const fn range(self, lowest: f64, highest: f64) -> Self {
        Self { range: Some((lowest, highest)), ..self }
    }

    /// Its value in this match.
    #[track_caller]
    pub fn get(&self) -> T {
        let index = registry::index(Kind::Parameter, self.name);
        let provided = PROVIDED.with_borrow(|values| values.get(index as usize).cloned());
        T::from_value(provided.unwrap_or_else(|| context::parameter(index)))
            .expect("the host keeps a parameter's type")
    }

    pub(crate) fn declaration(&self) -> declarations::Parameter {
        declarations::Parameter {
            name: self.name.into(),
            about: self.about.into(),
            default: T::to_value(self.default),
            range: self.range.or(T::RANGE),
        }
    }
}

thread_local! {
    static PROVIDED: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// Gives the values for `define`, which has no match to ask.
pub fn provide(values: Vec<Value>) {
    PROVIDED.set(values);
}

/// The types of parameters: `i32`, `u32`, `f32`, `bool` and `String`.
pub trait ParameterType: Sized {
    /// How its default is written.
    type Literal: Copy;
    #[doc(hidden)]
    const RANGE: Option<(f64, f64)>;
    #[doc(hidden)]
    fn to_value(literal: Self::Literal) -> Value;
    #[doc(hidden)]
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! parameter_type {
    ($ty:ty, $literal:ty, $case:ident, $range:expr) => {
        impl ParameterType for $ty {
            type Literal = $literal;
            const RANGE: Option<(f64, f64)> = $range;

            fn to_value(literal: $literal) -> Value {
                Value::$case(literal.into())
            }

            fn from_value(value: Value) -> Option<Self> {
                let Value::$case(value) = value else { return None };
                Some(value as $ty)
            }
        }
    };
}

parameter_type!(i32, i32, Integer, Some((i32::MIN as f64, i32::MAX as f64)));
parameter_type!(u32, u32, Integer, Some((0.0, u32::MAX as f64)));
parameter_type!(f32, f32, Number, Some((f32::MIN as f64, f32::MAX as f64)));
parameter_type!(bool, bool, Flag, None);
parameter_type!(String, &'static str, Text, None);
