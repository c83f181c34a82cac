//! Runs the systems of a wave side by side, on a game's own threads or else on rayon's.

use rayon::prelude::*;
use retick_script::{Job, Threads};

pub fn is_possible(threads: Option<&dyn Threads>) -> bool {
    threads.is_some() || rayon::current_num_threads() > 1
}

/// The results are in the order of the inputs.
pub fn map<T: Send, R: Send>(
    threads: Option<&dyn Threads>,
    inputs: Vec<T>,
    run: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    let Some(threads) = threads else { return inputs.into_par_iter().map(run).collect() };
    let run = &run;
    let mut slots: Vec<(Option<T>, Option<R>)> =
        inputs.into_iter().map(|input| (Some(input), None)).collect();
    let jobs = slots
        .iter_mut()
        .map(|(input, result)| Box::new(move || *result = input.take().map(run)) as Job<'_>);
    threads.run(jobs.collect());
    // A job that the game's threads have dropped runs here, or the match would go out of sync.
    slots.into_iter().filter_map(|(input, result)| result.or_else(|| input.map(run))).collect()
}
