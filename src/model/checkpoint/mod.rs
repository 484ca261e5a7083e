//! A model's files, in a folder or on the hub.

pub mod adapter;
pub mod config;
pub mod files;
pub mod fingerprint;
pub mod hub;
pub mod model;
pub mod tensors;
