//! `retick diff`: what differs between two out-of-sync reports.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use retick_core::text::printable;
use retick_sim::{DesyncReport, Launch};

use crate::Verdict;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// One machine's report, from the folder `reports` in its data folder
    a: PathBuf,
    /// Another machine's report of the same desync
    b: PathBuf,
    /// The most differences to list, up to 1000
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=1000))]
    limit: u16,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let a = read(&arguments.a)?;
    let b = read(&arguments.b)?;
    ensure!(
        a.launch().id() == b.launch().id(),
        "the reports are of different matches: {}, and {}",
        describe(&a),
        describe(&b)
    );
    let mut diagnosis = a.compare(&b)?;
    let differ = diagnosis.first_frame.or(diagnosis.state_frame).is_some();
    let overlap = a.recent().any(|(frame, ..)| b.recent().any(|(other, ..)| other == frame));
    // Finding no difference proves nothing if no frame was compared.
    if !differ && !overlap {
        bail!(
            "the reports have no frame in common: one is about frame {}, and the other {}",
            a.frame(),
            b.frame()
        );
    }
    diagnosis.left_out += diagnosis.differences.len().saturating_sub(arguments.limit.into()) as u64;
    diagnosis.differences.truncate(arguments.limit.into());

    let mut lines = vec![format!("A: {}", describe(&a)), format!("B: {}", describe(&b))];
    lines.push(match (diagnosis.first_frame, diagnosis.state_frame) {
        (None, None) => "The two machines agree on every frame that both reports have.".into(),
        (Some(first), None) => {
            format!("The first frame that differs is {first}. The reports have no state in common.")
        }
        (Some(first), Some(state)) if first != state => {
            format!("The first frame that differs is {first}. At frame {state}, A against B:")
        }
        (_, Some(first)) => format!("The first frame that differs is {first}. A against B:"),
    });
    lines.extend(diagnosis.differences.iter().map(|difference| format!("  {difference}")));
    if diagnosis.left_out > 0 {
        lines.push(format!("  and {} more", diagnosis.left_out));
    }
    crate::print(&diagnosis, arguments.json, lines.join("\n"))?;
    Ok(if differ { Verdict::CheckFailed } else { Verdict::Fine })
}

fn read(path: &Path) -> Result<DesyncReport> {
    DesyncReport::read_file(path).with_context(|| path.display().to_string())
}

fn describe(report: &DesyncReport) -> String {
    let Launch { variant, seed, .. } = report.launch();
    let frame = report.frame();
    let machine = report.machine();
    let build = report.build();
    let text = format!("{machine} in {variant} with seed {seed}, about frame {frame} ({build})");
    // A report may come from another player's machine, so its text is not trusted.
    printable(&text, 300)
}
