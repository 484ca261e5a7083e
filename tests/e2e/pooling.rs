//! Which inputs share their figures, and which get their own.
