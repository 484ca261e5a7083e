//! Downloads that resume where they stopped.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::Result;

use super::{Client, accepted, retry};
use crate::control::Control;

impl Client {
    /// The body as a stream, and its length if the server states one.
    pub fn open(&self, url: &str, control: &Control) -> Result<(Box<dyn Read + Send>, u64)> {
        let body = retry(control, || accepted(self.authorised(self.agent.get(url)).call()?))?.into_body();
        let length = body.content_length().unwrap_or(0);
        Ok((Box::new(body.into_reader()), length))
    }

    /// Completes `file` to `size` bytes, telling `on_progress` how many it holds.
    pub fn download(
        &self,
        url: &str,
        file: &mut File,
        size: u64,
        control: &Control,
        on_progress: impl Fn(u64),
    ) -> Result<()> {
        retry(control, || {
            let mut held = file.metadata()?.len();
            if held == size {
                return Ok(());
            }
            let mut request = self.authorised(self.agent.get(url));
            if (1..size).contains(&held) {
                request = request.header("range", format!("bytes={held}-"));
            }
            let mut response = accepted(request.call()?)?;
            if response.status() != 206 {
                held = 0;
                file.set_len(0)?;
            }
            file.seek(SeekFrom::Start(held))?;
            let mut body = response.body_mut().as_reader();
            let mut buffer = vec![0; 1 << 18];
            while held < size {
                control.check()?;
                let read = body.read(&mut buffer).map_err(ureq::Error::from)?;
                if read == 0 {
                    return Err(ureq::Error::Io(std::io::ErrorKind::UnexpectedEof.into()).into());
                }
                file.write_all(&buffer[..read])?;
                held += read as u64;
                on_progress(held);
            }
            Ok(())
        })
    }
}
