//! Carrying out the commands that a system passes out on the fast path.

use retick_script::wit::batch::Command;
use retick_script::wit::players::ControlState;
use retick_script::{ImportError, ImportResult, World};

use crate::call::Call;
use crate::extras::Sleep;
use crate::map::vec2;

/// What any command costs, in fuel, besides what its import would charge for the work.
const COMMAND_FUEL: u64 = 50;

/// The header of an extra or a command holds its kind in so many low bits, and then an index.
pub const KIND_BITS: u32 = 8;

/// Carries out each command in turn, and stops at the first that is bad.
pub fn apply(call: &mut Call<'_>, commands: &[u32]) -> ImportResult<()> {
    let mut rest = commands;
    while !rest.is_empty() {
        let position = commands.len() - rest.len();
        let bad = |problem: &str| {
            ImportError::new(format!("the command at word {position} of its batch {problem}"))
        };
        let Some((header, words)) = take_entry(&mut rest) else { return Err(bad("is cut short")) };
        let kind = header % (1 << KIND_BITS);
        let Some(&command) = Command::CASES.get(kind as usize) else {
            return Err(bad(&format!("has the unknown kind {kind}")));
        };
        call.charge(COMMAND_FUEL);
        match carry_out(call, command, header >> KIND_BITS, words) {
            Some(result) => result?,
            None => return Err(bad(&format!("is of kind {kind}, and has {} words", words.len()))),
        }
    }
    Ok(())
}

/// Takes the header and the words of the first entry, if all of it is there.
fn take_entry<'a>(entries: &mut &'a [u32]) -> Option<(u32, &'a [u32])> {
    let &[header, count] = entries.split_off(..2)? else { return None };
    Some((header, entries.split_off(..count as usize)?))
}

/// It is `None` if the command has the wrong number of words.
fn carry_out(
    call: &mut Call<'_>,
    command: Command,
    index: u32,
    words: &[u32],
) -> Option<ImportResult<()>> {
    Some(match (command, words) {
        (Command::Set, [entity, row @ ..]) => call.set(*entity, index, row),
        (Command::Remove, &[entity]) => call.remove(entity, index),
        (Command::Despawn, &[entity]) => call.despawn(entity),
        (Command::Post, row) => call.post(index, row),
        (Command::Settle, rows) => call.settle(index, rows),
        (Command::Emit, row) => call.emit(index, row),
        (Command::Drive, &[seat, active, at_x, at_y, origin_x, origin_y]) => {
            let at = vec2([at_x, at_y].map(f32::from_bits));
            let origin = vec2([origin_x, origin_y].map(f32::from_bits));
            call.drive(seat, index, ControlState { active: active != 0, at, origin })
        }
        (Command::Progress, &[fraction]) => call.progress(f32::from_bits(fraction)),
        (Command::PassControl, []) => call.pass_control(index),
        (Command::PassColumn, []) => call.pass_column(index),
        (Command::SleepUntilRows, []) => call.sleep(Sleep::UntilRows),
        (Command::SleepUntilEffects, []) => call.sleep(Sleep::UntilEffects),
        (Command::SleepUntilControls, &[controls]) => call.sleep(Sleep::UntilControls(controls)),
        _ => return None,
    })
}
