//! One HTTP client: proxies from the environment, the system's certificates, retries and downloads.

mod address;
mod api;
pub mod chat;
mod client;
mod context;
mod download;
pub mod redirect;
mod reply;
#[cfg(test)]
mod tests;
mod transfer;

pub use address::{is_url, shareable, without_credentials};
pub use api::{Api, choose_model, model_name};
pub use client::Client;
pub use reply::{Refusal, header, refused_with};
