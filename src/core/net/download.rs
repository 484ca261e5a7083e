//! Downloads that resume where they stopped.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result, bail};
use ureq::http::StatusCode;

use super::client::{Client, Method, retry, unless_cancelled};
use super::reply::header;
use super::transfer::Transfer;
use crate::control::Control;

struct Started {
    body: Transfer,
    stated_length: Option<u64>,
    /// Where in the file the body begins. A server may ignore the range and send everything.
    offset: u64,
}

impl Client {
    fn start(&self, url: &str, from: u64, control: &Control) -> Result<Started> {
        let agent = self.take_agent();
        let (client, sender, url) = (self.clone(), agent.clone(), url.to_owned());
        let response =
            unless_cancelled(&agent, control, move || client.send(&sender, &url, Method::Get { from }))?;
        let mut offset = 0;
        if response.status() == StatusCode::PARTIAL_CONTENT {
            let stated = header(&response, "content-range").map_or(Some(from), first_byte);
            offset =
                stated.filter(|&first| first <= from).context("the server sent another part of the file")?;
        }
        Ok(Started {
            stated_length: response.body().content_length(),
            offset,
            body: Transfer::start(agent, response.into_body(), control)?,
        })
    }

    /// The body as a stream, and its length if the server states one.
    pub fn open(&self, url: &str, control: &Control) -> Result<(Box<dyn Read + Send>, u64)> {
        let Started { body, stated_length, .. } = retry(control, || self.start(url, 0, control))?;
        Ok((Box::new(body), stated_length.unwrap_or(0)))
    }

    /// Completes `file`, telling `on_progress` how many bytes it holds. Without a `size` it starts afresh.
    pub fn download(
        &self,
        url: &str,
        file: &mut File,
        size: Option<u64>,
        control: &Control,
        on_progress: impl Fn(u64),
    ) -> Result<()> {
        let (mut furthest, mut is_complete) = (0, false);
        // The count of tries starts again whenever one gets further than all before it.
        while !is_complete {
            is_complete =
                retry(control, || match self.download_rest(url, file, size, control, &on_progress) {
                    Ok(()) => Ok(true),
                    Err(error) => {
                        let held = file.metadata()?.len();
                        if held <= furthest || !error.is::<ureq::Error>() {
                            return Err(error);
                        }
                        furthest = held;
                        Ok(false)
                    }
                })?;
        }
        Ok(())
    }

    fn download_rest(
        &self,
        url: &str,
        file: &mut File,
        size: Option<u64>,
        control: &Control,
        on_progress: impl Fn(u64),
    ) -> Result<()> {
        let from = match (file.metadata()?.len(), size) {
            (held, Some(size)) if held == size => return Ok(()),
            (held, Some(size)) if held < size => held,
            _ => 0,
        };
        let Started { mut body, offset: mut held, .. } = self.start(url, from, control)?;
        file.set_len(held)?;
        file.seek(SeekFrom::Start(held))?;
        let mut buffer = vec![0; 1 << 18];
        loop {
            let read = body.read(&mut buffer).map_err(ureq::Error::from)?;
            held += read as u64;
            match size {
                Some(size) if held > size => {
                    file.set_len(0)?;
                    bail!("the server sent more than the {size} bytes that were announced");
                }
                Some(size) if read == 0 && held < size => {
                    return Err(ureq::Error::Io(std::io::ErrorKind::UnexpectedEof.into()).into());
                }
                _ if read == 0 => return Ok(()),
                _ => file.write_all(&buffer[..read])?,
            }
            on_progress(held);
        }
    }
}

/// Of a `content-range`, as in `bytes 200-999/1000`.
fn first_byte(range: &str) -> Option<u64> {
    range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}
