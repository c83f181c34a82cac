//! Tries each attribute of a scoring script on the games of a library.

use std::time::Instant;

use retick_library::Library;
use retick_script::{Candidate, Comparison, Condition, Operand};
use serde::Serialize;

use super::Summary;

/// How one attribute rated the sample games, and how fast.
#[derive(Serialize)]
pub(crate) struct AttributeReport {
    name: String,
    /// Wishes times games.
    ratings: usize,
    /// From 0 to 1.
    mean_share: f32,
    /// For one wish, over all the games.
    mean_micros: f64,
}

/// Adds to the summary a report for each attribute that works, and a problem for each other one.
pub(super) fn rate_all(library: &Library, summary: &mut Summary) {
    let mut scorer = match library.lone_scorer(&summary.script) {
        Ok(scorer) => scorer,
        Err(error) => {
            summary.problems.push(error.to_string());
            return;
        }
    };
    // Beside the library's other scripts, some of its attributes may be left out.
    summary.warnings.extend(library.scoring_problems().iter().map(ToString::to_string));
    let games: Vec<_> = library.variants().flat_map(|variant| variant.sample_games()).collect();
    for (index, attribute) in scorer.attributes().to_vec().into_iter().enumerate() {
        let wishes = sample_wishes(attribute.operand, &games);
        let start = Instant::now();
        let rated: Result<Vec<_>, _> =
            wishes.iter().map(|wish| scorer.rate(index, wish, &games)).collect();
        let shares = match rated {
            Ok(shares) => shares.concat(),
            Err(error) => {
                summary.problems.push(format!("attribute `{}`: {error}", attribute.name));
                continue;
            }
        };
        let micros = start.elapsed().as_secs_f64() * 1e6;
        summary.attributes.push(AttributeReport {
            name: attribute.name,
            ratings: shares.len(),
            mean_share: shares.iter().sum::<f32>() / shares.len().max(1) as f32,
            mean_micros: micros / wishes.len() as f64,
        });
    }
    if scorer.attributes().is_empty() {
        summary.problems.push("it offers no attribute".into());
    }
}

/// Sample wishes for an attribute: each comparison of a number, or a known and an unknown name.
fn sample_wishes(operand: Operand, games: &[Candidate]) -> Vec<Condition> {
    use Comparison::{AtLeast, AtMost, Equal, Greater, Less};
    let named = |name: fn(&Candidate) -> &str| {
        let names = games.first().map(name).into_iter().chain(["nowhere"]);
        names.map(|name| Condition::Name(name.into())).collect()
    };
    match operand {
        Operand::Number => {
            [Less, AtMost, Equal, AtLeast, Greater].map(|how| Condition::Number(how, 4.0)).into()
        }
        Operand::MapName => named(|game| &game.map),
        Operand::ModName => named(|game| &game.mod_name),
        _ => vec![Condition::None],
    }
}

pub(crate) fn table(rated: &[AttributeReport]) -> String {
    let mut rows = vec![["attribute", "ratings", "mean share", "mean µs a wish"].map(String::from)];
    rows.extend(rated.iter().map(|AttributeReport { name, ratings, mean_share, mean_micros }| {
        [name.clone(), ratings.to_string(), format!("{mean_share:.2}"), format!("{mean_micros:.0}")]
    }));
    super::table(&rows)
}
