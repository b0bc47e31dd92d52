//! The one error type, with a kind that callers can branch on.

use std::{collections::TryReserveError, fmt::Display, io};

/// What went wrong, in the terms that decide an exit status or a C status code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or parameter is wrong.
    Usage,
    /// The data are malformed or do not fit together.
    Input,
    /// The operating system refused a read or a write.
    Io,
    /// The reader of our output went away.
    ClosedPipe,
    /// The host asked to stop.
    Cancelled,
    /// The input needs more memory than there is.
    OutOfMemory,
    /// A plugin could not be loaded, is needed but not loaded, or broke its contract.
    Plugin,
    /// A panic, caught where it would have crossed into C.
    Internal,
}

/// A failure, with a message that names its place, its cause and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The result of any fallible hapweave call.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { kind, message }
    }

    /// An error in an argument or parameter.
    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// An error in the data.
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// An error of a plugin's.
    pub fn plugin(message: impl Display) -> Self {
        Self::new(ErrorKind::Plugin, message)
    }

    /// The error for a `name` that is not among the `known` ones of its `kind`.
    pub fn unknown(
        kind: &str,
        name: impl Display,
        known: impl IntoIterator<Item: Display>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().map(|name| name.to_string()).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Self::usage(format!("unknown {kind} {name}; the known ones are: {known}"))
    }

    /// The error for a saved file whose `method` is unknown, which this error says, if the file
    /// names no `plugin`.
    pub(crate) fn or_unloaded(self, method: &str, plugin: Option<&str>) -> Self {
        plugin.map_or(Self::input(self), |plugin| {
            Self::plugin(format!(
                "it was saved with {method:.40?} of the plugin {plugin:.80?}, which is not loaded; load that plugin, as with --plugin PATH"
            ))
        })
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts a place, such as a file or a line, in front of the message.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        match self.kind {
            ErrorKind::Cancelled => self,
            kind => Self::new(kind, format!("{place}: {}", self.message)),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours may have come through a reader.
        let error = match error.downcast() {
            Ok(own) => return own,
            Err(error) => error,
        };
        match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Self::input("the file is truncated; copy or download it again")
            }
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => {
                Self::input(format!("the file is damaged ({error})"))
            }
            io::ErrorKind::OutOfMemory => Self::new(ErrorKind::OutOfMemory, error),
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, error),
            _ => Self::new(ErrorKind::Io, error),
        }
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::new(ErrorKind::OutOfMemory, "not enough memory for this input")
    }
}

/// A vector whose length the input sets, so that failing to allocate it does not abort the host.
pub(crate) fn try_filled<T: Clone>(value: T, length: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(length)?;
    vector.resize(length, value);
    Ok(vector)
}

/// Collects as many values as the input has, without aborting the host if they do not fit.
pub fn try_collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(values.len())?;
    vector.extend(values);
    Ok(vector)
}

/// Returns an input error with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::Error::input(format!($($message)*))) };
}
pub(crate) use bail;
