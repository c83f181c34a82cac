//! The contract's types as wasmtime's dynamic values.

use std::borrow::Cow;

use heck::ToKebabCase;
use retick_script::wit::definition::*;
use retick_script::wit::handover::Item;
use retick_script::wit::players::*;
use retick_script::wit::profiles::*;
use retick_script::wit::space::*;
use retick_script::wit::types::*;
use retick_script::wit::*;
use wasmtime::component::Val;

pub trait ToVal {
    fn val(&self) -> Val;
}

macro_rules! convert {
    ($([$($generics:tt)*] $ty:ty => |$it:ident| $val:expr;)*) => {$(
        impl<$($generics)*> ToVal for $ty {
            fn val(&self) -> Val {
                let $it = self;
                $val
            }
        }
    )*};
}

fn boxed(value: &impl ToVal) -> Box<Val> {
    Box::new(value.val())
}

convert! {
    [] bool => |it| Val::Bool(*it);
    [] u8 => |it| Val::U8(*it);
    [] u32 => |it| Val::U32(*it);
    [] u64 => |it| Val::U64(*it);
    [] i64 => |it| Val::S64(*it);
    [] f32 => |it| Val::Float32(*it);
    [] f64 => |it| Val::Float64(*it);
    [] String => |it| Val::String(it.clone());
    // No value. The type of a function tells it apart from a result.
    [] () => |_it| Val::Tuple(Vec::new());
    [T: ToVal] [T] => |it| Val::List(it.iter().map(T::val).collect());
    [T: ToVal] Vec<T> => |it| it[..].val();
    [] Cow<'_, [u32]> => |it| it[..].val();
    [] Cow<'_, [u8]> => |it| it[..].val();
    [] Cow<'_, str> => |it| Val::String(it.to_string());
    [T: ToVal] Option<T> => |it| Val::Option(it.as_ref().map(boxed));
    [A: ToVal, B: ToVal] (A, B) => |it| Val::Tuple(vec![it.0.val(), it.1.val()]);
    [] Powers => |it| Val::Flags(it.iter_names().map(|(name, _)| name.to_kebab_case()).collect());
    [] Value => |it| match it {
        Value::Integer(value) => Val::Variant("integer".into(), Some(boxed(value))),
        Value::Number(value) => Val::Variant("number".into(), Some(boxed(value))),
        Value::Flag(value) => Val::Variant("flag".into(), Some(boxed(value))),
        Value::Text(value) => Val::Variant("text".into(), Some(boxed(value))),
    };
}

macro_rules! enums {
    ($($ty:ty),*) => {
        convert! { $([] $ty => |it| Val::Enum(format!("{it:?}").to_kebab_case());)* }
    };
}

enums!(ControlKind, FieldKind, LeavePolicy, LeaveReason, Mode, NetMode, Recovery, Stage);

macro_rules! records {
    ($($ty:ty { $($field:ident)* })*) => {
        convert! {$(
            [] $ty => |it| {
                Val::Record(vec![$((stringify!($field).to_kebab_case(), it.$field.val())),*])
            };
        )*}
    };
}

records! {
    Vec2 { x y }
    Rect { min max }
    Marker { name at }
    Terrain { name size walls starts start_boxes markers }
    Hit { at normal distance }
    Neighbour { entity at }
    Player { name team computer left }
    Selection { name picks }
    Tally { name value }
    Profile { options rating party tallies }
    ControlState { active at origin }
    Item { name shape data }
    Field { name kind initial }
    Component { name fields singleton }
    Effect { name fields budget }
    Event { name fields }
    Control { name kind label keys }
    Parameter { name about default range }
    Column { component write }
    System { name stage after before columns reads writes posts handles observes powers }
    Manifest { components rewound effects events controls parameters assets systems }
    LineUp { mode teams }
    RatingWindow { start per_minute }
    Game {
        title about mod_name line_ups maps abilities frame_ms net_mode predict_all rewind_ms
        recovery leave_policy drop_in ranked extras rating_window
    }
}
