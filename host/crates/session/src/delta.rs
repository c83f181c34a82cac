//! Inputs and frames as differences from those before. An input that repeats costs one bit.

use retick_core::log::{Action, Checksum, Frame, FrameLog, Input, MAX_SEATS, Point};

use crate::bits::{Malformed, Reader, Writer, unzigzag, zigzag};
use crate::{MAX_HELD, MAX_PRESSES};

/// The part of a checksum that travels with each frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digest(u32);

impl Digest {
    /// What the frames of a relayed game carry, since it has no reference simulation.
    pub(super) const NONE: Self = Self(0);
}

impl From<Checksum> for Digest {
    fn from(checksum: Checksum) -> Self {
        // Folding keeps a difference in either half, and `max` keeps 0 free for `NONE`.
        Self(((checksum.0 ^ checksum.0 >> 32) as u32).max(1))
    }
}

impl From<Digest> for u32 {
    fn from(digest: Digest) -> Self {
        digest.0
    }
}

/// Encodes or decodes the log, one frame after another.
#[derive(Clone, Debug, Default)]
pub(super) struct LogCodec {
    last: Vec<Input>,
}

impl LogCodec {
    /// The inputs of the latest frame.
    pub(super) fn last(&self) -> &[Input] {
        &self.last
    }

    /// The state that another codec needs to carry on from here. It is the last inputs, encoded as
    /// a first frame.
    pub(super) fn save(&self) -> Vec<u8> {
        Self::default()
            .encode(&FrameLog { inputs: self.last.clone(), entries: Vec::new() }, Digest(0))
    }

    /// The inverse of [`save`](Self::save).
    pub(super) fn load(saved: &[u8]) -> Result<Self, Malformed> {
        let mut codec = Self::default();
        codec.decode(saved)?;
        Ok(codec)
    }

    /// Encodes a frame with the digest of the state that it led to.
    pub(super) fn encode(&mut self, log: &FrameLog, digest: Digest) -> Vec<u8> {
        let mut writer = Writer::default();
        writer.bits(digest.0, u32::BITS);
        if writer.flag(log.inputs.len() != self.last.len()) {
            writer.count(log.inputs.len() as u32);
        }
        self.last.resize_with(log.inputs.len(), Input::default);
        for (input, last) in log.inputs.iter().zip(&mut self.last) {
            write_input(&mut writer, input, last);
            last.clone_from(input);
        }
        let mut bytes = writer.finish();
        // Entries are rare, so they have no flag: any bytes after the inputs are entries.
        if !log.entries.is_empty() {
            bytes.extend(crate::wire::encode(&log.entries));
        }
        bytes
    }

    pub(super) fn decode(&mut self, bytes: &[u8]) -> Result<(FrameLog, Digest), Malformed> {
        let mut reader = Reader::new(bytes);
        let digest = Digest(reader.bits(u32::BITS)?);
        if reader.flag()? {
            let seats = reader.count(MAX_SEATS as u32)?;
            self.last.resize_with(seats as usize, Input::default);
        }
        for last in &mut self.last {
            *last = read_input(&mut reader, last)?;
        }
        let entries = match reader.rest() {
            [] => Vec::new(),
            rest => crate::wire::decode(rest)?,
        };
        Ok((FrameLog { inputs: self.last.clone(), entries }, digest))
    }
}

/// Encodes or decodes one seat's inputs, which are for rising frames.
#[derive(Debug, Default)]
pub(super) struct InputCodec {
    next: Frame,
    last: Input,
}

impl InputCodec {
    /// The frame after that of the latest input.
    pub(super) fn next(&self) -> Frame {
        self.next
    }

    pub(super) fn encode(&mut self, frame: Frame, input: &Input) -> Vec<u8> {
        let mut writer = Writer::default();
        writer.count(frame.0 - self.next.0);
        write_input(&mut writer, input, &self.last);
        *self = Self { next: frame.next(), last: input.clone() };
        writer.finish()
    }

    pub(super) fn decode(&mut self, bytes: &[u8]) -> Result<(Frame, Input), Malformed> {
        let mut reader = Reader::new(bytes);
        // The limit keeps the sum from overflowing.
        let frame = Frame(self.next.0 + reader.count(u32::MAX - self.next.0)?);
        let input = read_input(&mut reader, &self.last)?;
        *self = Self { next: frame.next(), last: input.clone() };
        Ok((frame, input))
    }
}

fn write_input(writer: &mut Writer, input: &Input, last: &Input) {
    // Presses never repeat, so any press is a change.
    let has_changed =
        input.held != last.held || input.behind != last.behind || !input.presses.is_empty();
    if !writer.flag(has_changed) {
        return;
    }
    writer.count(zigzag(input.behind.wrapping_sub(last.behind).cast_signed().into()));
    let control = |action: &Action| action.control;
    let holds_other_controls = !input.held.iter().map(control).eq(last.held.iter().map(control));
    if writer.flag(holds_other_controls) {
        writer.count(input.held.len() as u32);
        for action in &input.held {
            writer.count(action.control.into());
        }
    }
    // A held control usually points near where it did in the last input.
    for action in &input.held {
        write_action(writer, action, held_at(last, action.control));
    }
    writer.count(input.presses.len() as u32);
    for action in &input.presses {
        writer.count(action.control.into());
        write_action(writer, action, Point::default());
    }
}

fn read_input(reader: &mut Reader, last: &Input) -> Result<Input, Malformed> {
    if !reader.flag()? {
        return Ok(last.repeated());
    }
    let behind = last.behind.wrapping_add(unzigzag(reader.count(255)?) as u8);
    let controls: Vec<u8> = if reader.flag()? {
        (0..reader.count(MAX_HELD as u32)?)
            .map(|_| read_control(reader))
            .collect::<Result<_, _>>()?
    } else {
        last.held.iter().map(|action| action.control).collect()
    };
    let mut held = Vec::new();
    for control in controls {
        held.push(read_action(reader, control, held_at(last, control))?);
    }
    let mut presses = Vec::new();
    for _ in 0..reader.count(MAX_PRESSES as u32)? {
        let control = read_control(reader)?;
        presses.push(read_action(reader, control, Point::default())?);
    }
    Ok(Input { held, presses, behind })
}

fn read_control(reader: &mut Reader) -> Result<u8, Malformed> {
    Ok(reader.count(u8::MAX.into())? as u8)
}

/// Where the input holds this control, or the origin if it does not.
fn held_at(input: &Input, control: u8) -> Point {
    input
        .held
        .iter()
        .find(|action| action.control == control)
        .map(|action| action.at)
        .unwrap_or_default()
}

/// Writes where an action points, as a difference from `base`. [`read_action`] is the inverse.
fn write_action(writer: &mut Writer, action: &Action, base: Point) {
    if !writer.flag(action.at != base || action.origin.is_some()) {
        return;
    }
    write_point(writer, action.at, base);
    writer.flag(action.origin.is_some());
    if let Some(origin) = action.origin {
        write_point(writer, origin, action.at);
    }
}

fn read_action(reader: &mut Reader, control: u8, base: Point) -> Result<Action, Malformed> {
    if !reader.flag()? {
        return Ok(Action { control, at: base, origin: None });
    }
    let at = read_point(reader, base)?;
    let origin = if reader.flag()? { Some(read_point(reader, at)?) } else { None };
    Ok(Action { control, at, origin })
}

/// The widths in bits that the two coordinates of a difference may share. Four bits choose one.
const WIDTHS: [u32; 16] = [2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 20, 32];

fn write_point(writer: &mut Writer, point: Point, base: Point) {
    let x = zigzag(point.x.wrapping_sub(base.x));
    let y = zigzag(point.y.wrapping_sub(base.y));
    // The OR has the highest bit of the larger of the two.
    let needed = u32::BITS - (x | y).leading_zeros();
    let choice = WIDTHS.partition_point(|&width| width < needed);
    writer.bits(choice as u32, 4);
    writer.bits(x, WIDTHS[choice]);
    writer.bits(y, WIDTHS[choice]);
}

fn read_point(reader: &mut Reader, base: Point) -> Result<Point, Malformed> {
    let width = WIDTHS[reader.bits(4)? as usize];
    let x = unzigzag(reader.bits(width)?);
    let y = unzigzag(reader.bits(width)?);
    Ok(Point { x: base.x.wrapping_add(x), y: base.y.wrapping_add(y) })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use retick_core::log::{Entry, LeaveReason, Seat};

    use super::*;

    fn point() -> impl Strategy<Value = Point> {
        let coordinate =
            || prop_oneof![Just(0), -300..300, any::<i32>(), Just(i32::MIN), Just(i32::MAX)];
        (coordinate(), coordinate()).prop_map(|(x, y)| Point { x, y })
    }

    fn input() -> impl Strategy<Value = Input> {
        let action = || {
            (prop_oneof![0..3u8, any::<u8>()], point(), proptest::option::of(point()))
                .prop_map(|(control, at, origin)| Action { control, at, origin })
        };
        (vec(action(), 0..4), vec(action(), 0..3), prop_oneof![Just(0), any::<u8>()])
            .prop_map(|(held, presses, behind)| Input { held, presses, behind })
    }

    fn frame_log() -> impl Strategy<Value = FrameLog> {
        let entry = prop_oneof![
            any::<u8>().prop_map(|script| Entry::Fault { script }),
            Just(Entry::Leave { seat: Seat(3), reason: LeaveReason::Lost }),
            Just(Entry::Join { seat: Seat(63), name: "Zoë".into() }),
        ];
        (vec(input(), 0..4), vec(entry, 0..2))
            .prop_map(|(inputs, entries)| FrameLog { inputs, entries })
    }

    fn config() -> ProptestConfig {
        ProptestConfig {
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..Default::default()
        }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn logs_survive_the_wire_from_any_starting_point(
            logs in vec((frame_log(), any::<u32>(), any::<bool>()), 1..8)
        ) {
            let mut encoder = LogCodec::default();
            let mut decoder = LogCodec::default();
            for (log, digest, rejoin) in logs {
                if rejoin {
                    decoder = LogCodec::load(&encoder.save()).unwrap();
                }
                let bytes = encoder.encode(&log, Digest(digest));
                prop_assert_eq!(decoder.decode(&bytes), Ok((log, Digest(digest))));
            }
        }

        #[test]
        fn inputs_survive_the_wire(
            inputs in vec((prop_oneof![Just(0), 0..500_000_000u32], input()), 1..8)
        ) {
            let mut encoder = InputCodec::default();
            let mut decoder = InputCodec::default();
            for (gap, input) in inputs {
                let frame = Frame(encoder.next().0 + gap);
                prop_assert_eq!(decoder.decode(&encoder.encode(frame, &input)), Ok((frame, input)));
            }
        }

        #[test]
        fn whatever_decodes_is_within_the_limits(
            records in vec(vec(prop_oneof![any::<u8>(), Just(0), Just(255)], 0..200), 1..20)
        ) {
            let mut logs = LogCodec::default();
            let mut inputs = InputCodec::default();
            for record in records {
                let mut decoded =
                    logs.decode(&record).map(|(log, _)| log.inputs).unwrap_or_default();
                prop_assert!(decoded.len() <= MAX_SEATS);
                decoded.extend(inputs.decode(&record).map(|(_, input)| input));
                for input in decoded {
                    prop_assert!(input.held.len() <= MAX_HELD);
                    prop_assert!(input.presses.len() <= MAX_PRESSES);
                }
            }
        }
    }

    #[test]
    fn a_frame_of_repeated_inputs_costs_a_bit_for_each_seat() {
        let held = vec![Action { control: 1, at: Point { x: 900, y: -40 }, origin: None }];
        let log = FrameLog {
            inputs: vec![Input { held, presses: Vec::new(), behind: 9 }; 15],
            entries: Vec::new(),
        };
        let mut codec = LogCodec::default();
        codec.encode(&log, Digest(1));
        assert_eq!(codec.encode(&log, Digest(2)).len(), 4 + 2);
    }

    #[test]
    fn too_many_held_controls_are_refused() {
        let input = Input { held: vec![Action::default(); MAX_HELD + 1], ..Input::default() };
        assert_eq!(
            InputCodec::default().decode(&InputCodec::default().encode(Frame(0), &input)),
            Err(Malformed)
        );
    }
}
