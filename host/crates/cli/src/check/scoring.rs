//! Trying each attribute of a scoring script on the games of a library.

use std::time::Instant;

use retick_library::Library;
use retick_script::{Candidate, Comparison, Condition, Operand};
use serde::Serialize;

#[derive(Serialize)]
pub struct Rated {
    name: String,
    /// Wishes times games.
    ratings: usize,
    /// From 0 to 1.
    mean_share: f32,
    /// For one wish, over all the games.
    mean_micros: f64,
}

/// The attributes that worked, and what went wrong with the rest.
pub fn rate_all(library: &Library) -> (Vec<Rated>, Vec<String>) {
    let mut scorer = match library.scorer() {
        Ok(scorer) => scorer,
        Err(error) => return (Vec::new(), vec![error.to_string()]),
    };
    let games: Vec<_> = library.variants().flat_map(|variant| variant.sample_games()).collect();
    let mut rated = Vec::new();
    let mut problems = Vec::new();
    for (index, attribute) in scorer.attributes().to_vec().into_iter().enumerate() {
        let wishes = wishes(attribute.operand, &games);
        let start = Instant::now();
        match wishes
            .iter()
            .map(|wish| scorer.rate(index, wish, &games))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(shares) => {
                let shares = shares.concat();
                let micros = start.elapsed().as_secs_f64() * 1e6;
                let mean_share = shares.iter().sum::<f32>() / shares.len().max(1) as f32;
                let mean_micros = micros / wishes.len() as f64;
                rated.push(Rated {
                    name: attribute.name,
                    ratings: shares.len(),
                    mean_share,
                    mean_micros,
                });
            }
            Err(error) => problems.push(format!("attribute `{}`: {error}", attribute.name)),
        }
    }
    if scorer.attributes().is_empty() {
        problems.push("it offers no attribute".into());
    }
    (rated, problems)
}

fn wishes(operand: Operand, games: &[Candidate]) -> Vec<Condition> {
    use Comparison::*;
    let named = |name: fn(&Candidate) -> &str| {
        games
            .first()
            .map(name)
            .into_iter()
            .chain(["nowhere"])
            .map(|name| Condition::Name(name.into()))
            .collect()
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

pub fn table(rated: &[Rated]) -> String {
    let mut rows = vec![["attribute", "ratings", "mean share", "mean µs a wish"].map(String::from)];
    rows.extend(rated.iter().map(|Rated { name, ratings, mean_share, mean_micros }| {
        [name.clone(), ratings.to_string(), format!("{mean_share:.2}"), format!("{mean_micros:.0}")]
    }));
    super::table(&rows)
}
