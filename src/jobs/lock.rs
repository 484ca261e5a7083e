pub use crate::storage::Lock;
