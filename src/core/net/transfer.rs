//! A response body that arrives on a thread of its own, so that its reader can stop waiting.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;
use ureq::{Agent, Body};

use crate::control::Control;

const PART_BYTES: usize = 1 << 18;
const PARTS_AHEAD: usize = 4;

/// Dropping it hangs up.
pub(super) struct Transfer {
    agent: Agent,
    parts: Receiver<io::Result<Vec<u8>>>,
    unread: Cursor<Vec<u8>>,
    control: Control,
}

impl Transfer {
    /// `agent` is the one that `body` arrives through, and serves no other request.
    pub fn start(agent: Agent, body: Body, control: &Control) -> Result<Self> {
        let (sender, parts) = mpsc::sync_channel(PARTS_AHEAD);
        std::thread::Builder::new().spawn(move || {
            let (mut body, mut buffer) = (body.into_reader(), vec![0; PART_BYTES]);
            loop {
                let part = match body.read(&mut buffer) {
                    Ok(0) => return,
                    Ok(length) => Ok(buffer[..length].to_vec()),
                    Err(error) => Err(error),
                };
                let has_failed = part.is_err();
                if sender.send(part).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(Self { agent, parts, unread: Cursor::default(), control: control.clone() })
    }
}

impl Read for Transfer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64
            && let Some(part) = self.control.receive(&self.parts).map_err(io::Error::other)?
        {
            self.unread = Cursor::new(part?);
        }
        self.unread.read(buffer)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.agent.clone().shutdown();
    }
}
