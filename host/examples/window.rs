//! A native window that draws the built-in arena for itself, against computer players.
//! WASD moves, the mouse aims and shoots, and holding R runs time backwards.
//! It needs no features: `cargo run --release --example window --no-default-features`.

use std::time::Instant;

use minifb::{Key, MouseButton, MouseMode, Window, WindowOptions};
use retick::{
    Action, Clock, Engine, EngineOptions, Frame, FrameLog, Input, Library, Match, MatchOptions,
    Point,
};

/// Pixels to a map unit.
const SCALE: f32 = 22.0;
const TEAM_COLOURS: [u32; 4] = [0x4f_c3f7, 0xff_7043, 0x9c_cc65, 0xff_d54f];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::new(EngineOptions::default())?;
    let library = Library::builtin(&engine);
    let mut launch = library.variant("arena")?.launch_for(4, 1)?;
    for player in &mut launch.players[1..] {
        player.computer = true;
    }
    let options = MatchOptions::default().with_history(300);
    let mut game = Match::new(&engine, &launch, library.content(), options)?;

    let [width, height] = game.map().size.map(|side| (side * SCALE) as usize);
    let mut window = Window::new("Retick", width, height, WindowOptions::default())?;
    window.set_target_fps(120);
    let mut canvas = Canvas { pixels: vec![0; width * height], width };
    let mut clock = Clock::new(launch.frame_length());
    let mut last = Instant::now();

    while window.is_open() && !window.is_key_down(Key::Escape) {
        canvas.pixels.fill(0x14_1821);
        for _ in 0..clock.advance(std::mem::replace(&mut last, Instant::now()).elapsed()) {
            if window.is_key_down(Key::R) {
                game.rewind(Frame(game.frame().0.saturating_sub(1)).max(game.oldest_frame()))?;
                continue;
            }
            let report = game.step(&FrameLog {
                inputs: vec![read_input(&window, &game)],
                ..FrameLog::default()
            })?;
            for beam in report.events.iter().map(retick::Event::row) {
                if let (Some(from), Some(to)) = (beam.point("from"), beam.point("to")) {
                    canvas.line(from, to);
                }
            }
        }
        draw(&mut canvas, &game);
        window.update_with_buffer(&canvas.pixels, width, height)?;
    }
    Ok(())
}

fn read_input(window: &Window, game: &Match) -> Input {
    let axis =
        |less, more| f32::from(window.is_key_down(more)) - f32::from(window.is_key_down(less));
    let (x, y) = window.get_mouse_pos(MouseMode::Clamp).unwrap_or_default();
    let mut input = Input::default();
    for (control, declared) in (0..).zip(game.controls()) {
        let at = match declared.name.as_str() {
            "move" => [axis(Key::A, Key::D), axis(Key::W, Key::S)],
            "aim" => [x / SCALE, y / SCALE],
            "shoot" if window.get_mouse_down(MouseButton::Left) => [0.0; 2],
            _ => continue,
        };
        input.held.push(Action { control, at: Point::from_units(at), origin: None });
    }
    input
}

/// Draws the walls, and everything that has a body, from the match's components.
fn draw(canvas: &mut Canvas, game: &Match) -> Option<()> {
    for wall in &game.map().walls {
        canvas.fill(wall.min, wall.max, 0x3a_4256);
    }
    let positions = game.column("position")?;
    let owners = game.column("owner")?;
    for (entity, body) in game.column("body")?.rows() {
        let [x, y] = positions.get(entity)?.point("at")?;
        let radius = body.float("radius")?;
        let team = owners.get(entity)?.uint("team")? as usize;
        canvas.fill(
            [x - radius, y - radius],
            [x + radius, y + radius],
            TEAM_COLOURS[team % TEAM_COLOURS.len()],
        );
    }
    Some(())
}

struct Canvas {
    pixels: Vec<u32>,
    width: usize,
}

impl Canvas {
    fn fill(&mut self, min: [f32; 2], max: [f32; 2], colour: u32) {
        let [left, top, right, bottom] =
            [min[0], min[1], max[0], max[1]].map(|units| (units * SCALE) as usize);
        for row in self.pixels.chunks_mut(self.width).take(bottom).skip(top) {
            row[left.min(self.width)..right.min(self.width)].fill(colour);
        }
    }

    fn line(&mut self, from: [f32; 2], to: [f32; 2]) {
        for step in 0..400 {
            let at = [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * step as f32 / 400.0);
            self.fill(at, at.map(|units| units + 0.1), 0xff_ffff);
        }
    }
}
