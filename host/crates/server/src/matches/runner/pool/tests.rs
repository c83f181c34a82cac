//! These count turns, and hold a job still by blocking it, so a busy machine only makes them
//! slower.

use std::sync::mpsc::{Receiver, Sender, channel};

use cpu_time::ThreadTime;

use super::*;

const TIMEOUT: Duration = Duration::from_secs(60);

impl<F: FnMut() -> Option<Turn> + Send> Job for F {
    fn turn(&mut self) -> Option<Turn> {
        self()
    }
}

fn pool() -> Pool {
    Pool::new(
        &Settings { cores: 2, max_load_percent: 100, memory_bytes: Some(1 << 30) },
        64,
        PoolMetrics::default(),
    )
    .unwrap()
}

fn again(lane: Lane) -> Option<Turn> {
    Some(Turn { frame: Some(Timing::OnTime), next: Instant::now(), lane })
}

fn thread_name() -> String {
    std::thread::current().name().unwrap().to_owned()
}

/// A job whose first turn burns so much time and asks for this lane, and whose second lasts until
/// it is let go.
fn hog(pool: &Pool, burns: Duration, lane: Lane) -> (Sender<()>, Receiver<String>) {
    let (release, released) = channel();
    let (sender, place) = channel();
    let mut is_first = true;
    pool.spawn(Box::new(move || {
        if std::mem::take(&mut is_first) {
            let began = ThreadTime::now();
            while began.elapsed() < burns {}
            return again(lane);
        }
        let _ = sender.send(thread_name());
        released.recv().ok().and_then(|()| again(lane))
    }));
    (release, place)
}

/// Runs 20 light jobs for 100 turns each, and gives the threads that they had.
fn light_work(pool: &Pool) -> BTreeSet<String> {
    let (sender, places) = channel();
    for _ in 0..20 {
        let sender = sender.clone();
        let mut turns = 0..99;
        pool.spawn(Box::new(move || {
            sender.send(thread_name()).ok().and(turns.next()).and(again(Lane::Frames))
        }));
    }
    (0..20 * 100)
        .map(|_| places.recv_timeout(TIMEOUT).expect("the light jobs are held up"))
        .collect()
}

#[test]
fn heavy_matches_and_chores_on_every_thread_of_their_lanes_hold_up_no_frame() {
    let pool = pool();
    let heavy = [(); 2].map(|()| hog(&pool, Duration::from_millis(20), Lane::Frames));
    let chores = [(); 2].map(|()| hog(&pool, Duration::ZERO, Lane::Chores));
    let mut taken: Vec<_> = heavy
        .iter()
        .chain(&chores)
        .map(|(_, place)| place.recv_timeout(TIMEOUT).unwrap())
        .collect();
    taken.sort();
    assert_eq!(taken, ["chores-0", "chores-1", "slow-0", "slow-1"]);
    assert!(light_work(&pool).iter().all(|name| name.starts_with("frames-")));
}

#[test]
fn a_frame_that_proves_heavy_without_warning_leaves_the_other_thread_to_the_rest() {
    let pool = Pool::new(
        &Settings { cores: 1, max_load_percent: 100, memory_bytes: Some(1 << 30) },
        64,
        PoolMetrics::default(),
    )
    .unwrap();
    let (_release, place) = hog(&pool, Duration::ZERO, Lane::Frames);
    let taken = place.recv_timeout(TIMEOUT).unwrap();
    let other = if taken == "frames-0" { "frames-1" } else { "frames-0" };
    assert_eq!(light_work(&pool), [other.to_owned()].into());
}

#[test]
fn a_match_that_is_far_behind_takes_its_turn_with_the_rest() {
    let pool = pool();
    let long_ago = Instant::now();
    let (_release, place) = hog(&pool, Duration::ZERO, Lane::Frames);
    place.recv_timeout(TIMEOUT).unwrap();
    let (sender, turns) = channel();
    for name in ["behind", "punctual"] {
        let sender = sender.clone();
        let next = move || if name == "behind" { long_ago } else { Instant::now() };
        pool.spawn(Box::new(move || {
            sender.send(name).ok().map(|()| Turn { frame: None, next: next(), lane: Lane::Frames })
        }));
    }
    let order = std::iter::from_fn(|| turns.recv_timeout(TIMEOUT).ok())
        .skip_while(|name| *name == "behind");
    assert_eq!(order.take(6).collect::<Vec<_>>(), ["punctual", "behind"].repeat(3));
}

#[test]
fn no_waking_is_lost_and_a_job_that_ends_frees_its_place() {
    let pool = pool();
    let (sender, turns) = channel();
    let (go_on, lanes) = channel();
    let waker = pool.spawn(Box::new(move || {
        sender.send(()).unwrap();
        lanes.recv().ok().map(|lane| Turn {
            frame: None,
            next: Instant::now() + 10 * TIMEOUT,
            lane,
        })
    }));
    for (round, lane) in [Lane::Frames, Lane::Chores, Lane::Slow].repeat(50).into_iter().enumerate()
    {
        turns.recv_timeout(TIMEOUT).unwrap();
        // In turns, it is woken while it runs and as it goes back to wait.
        if round % 2 == 0 {
            waker.wake();
        }
        go_on.send(lane).unwrap();
        if round % 2 == 1 {
            waker.wake();
        }
    }
    assert_eq!((pool.capacity(0), pool.capacity(60)), (63, 3));
    drop(go_on);
    let began = Instant::now();
    while pool.capacity(0) < 64 {
        assert!(began.elapsed() < TIMEOUT);
        std::thread::yield_now();
    }
}
