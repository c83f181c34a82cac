//! Why a call into a guest ended early.

/// A call that failed. The guest may then be in any state, and is only asked for its stack.
///
/// It is boxed so that the result of a call, which nearly always succeeds, fits in registers.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.cause)]
pub struct Trap(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    function: Option<String>,
}

/// What went wrong. Each message goes on from the name of a script.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("ran out of fuel")]
    OutOfFuel,
    #[error("overflowed its stack")]
    StackOverflow,
    #[error("accessed memory out of bounds, or overflowed its stack there")]
    MemoryOutOfBounds,
    #[error("asked for more memory than the limit")]
    MemoryLimit,
    #[error("called the host from `cabi_realloc` or a post-return function, where it may not")]
    ForbiddenImport,
    #[error("{0}")]
    Other(String),
}

impl Trap {
    /// A trap with this message.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Cause::Other(message.into()).into()
    }

    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The guest's function in which it happened, if that has a name.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// Names the function, unless a call further in has done so.
    #[must_use]
    pub fn in_function(mut self, name: Option<&str>) -> Self {
        if self.0.function.is_none() {
            self.0.function = name.map(String::from);
        }
        self
    }
}

impl From<Cause> for Trap {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(Details { cause, function: None }))
    }
}
