//! A scoring script that loops for ever on some wishes.

use retick_sdk::scoring::Attribute;

retick_sdk::scoring!(attributes);

fn attributes() -> Vec<Attribute> {
    vec![Attribute::number("stuck", "Loops for ever above 100", |_, _, wished| {
        while std::hint::black_box(wished) > 100.0 {}
        true
    })]
}
