//! The threads on which a frame's systems may run side by side.

/// A piece of a frame. It borrows from the match.
pub type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// A game's own threads, such as its engine's task pool. See
/// [`Engine::with_threads`](crate::Engine::with_threads).
pub trait Threads: Send + Sync {
    /// Runs the jobs in any order, on any threads, and returns when all are done. Each needs as much
    /// free stack as the thread that steps the match.
    fn run(&self, jobs: Vec<Job<'_>>);
}
