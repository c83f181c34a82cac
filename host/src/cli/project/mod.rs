//! A folder that holds the source of a script.
