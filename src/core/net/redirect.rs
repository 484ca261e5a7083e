//! Where a redirect leads, and whether a key may go there.

use anyhow::{Context, Result};
use url::Url;

pub const MAX_REDIRECTS: usize = 10;

/// Whether the scheme, host and port agree, or differ only by a move to HTTPS.
pub fn stays_at(known: &str, url: &str) -> bool {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let Some(asked) = origin(url) else { return false };
    let secured = known.replacen("http://", "https://", 1);
    [known, &secured].into_iter().any(|known| origin(known).as_ref() == Some(&asked))
}

/// Where a reply from `url` with this `location` header leads.
pub fn followed(url: &str, location: &str) -> Result<String> {
    Ok(Url::parse(url)?.join(location).context("the server redirects to something that is no URL")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_location_is_followed() {
        let locations = ["http://b.test/x", "//b.test/x", "/x", "x", "../../x"];
        assert_eq!(
            locations.map(|location| followed("https://a.test/p/q?r=/s", location).unwrap()),
            [
                "http://b.test/x",
                "https://b.test/x",
                "https://a.test/x",
                "https://a.test/p/x",
                "https://a.test/x"
            ]
        );
    }

    #[test]
    fn another_port_or_host_or_a_move_from_https_is_another_server() {
        let urls =
            ["https://A.test:443/x", "http://a.test/x", "https://a.test:8/x", "https://a.test@b.test/"];
        assert_eq!(urls.map(|url| stays_at("https://a.test/v1", url)), [true, false, false, false]);
        assert!(stays_at("http://a.test", "https://a.test/x"));
    }
}
