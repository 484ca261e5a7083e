//! Our own SVG as PNG, in a font that is built in, so that it looks the same on a machine that has none.

use std::sync::Arc;

use anyhow::{Context, Result};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::{Database, Source};
use resvg::usvg::{FontdbResolver, Options, Resolvers, Tree};

/// Sharp on a slide and in print.
const SCALE: f32 = 2.0;

pub fn render(svg: &str) -> Result<Vec<u8>> {
    let mut fonts = Database::new();
    for font in [dejavu::sans::regular(), dejavu::sans::bold()] {
        fonts.load_font_source(Source::Binary(Arc::new(font)));
    }
    // Looking through the system's fonts is slow, and only other scripts need them.
    if svg.contains(|c| matches!(c, '\u{0590}'..'\u{1E00}' | '\u{2E80}'..)) {
        fonts.load_system_fonts();
    }
    fonts.set_sans_serif_family("DejaVu Sans");
    let fonts = FontdbResolver::new(move || fonts);
    let tree = Tree::from_str(svg, &Options::default(), &Resolvers { font: &fonts, ..Resolvers::default() })?;
    let size = tree.size().to_int_size().scale_by(SCALE);
    let mut pixels =
        size.and_then(|size| Pixmap::new(size.width(), size.height())).context("the picture is too large")?;
    resvg::render(&tree, Transform::from_scale(SCALE, SCALE), &mut pixels.as_mut());
    Ok(pixels.encode_png()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_drawn() {
        let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="60" height="20" font-family="system-ui, sans-serif"><text y="15">≤211</text></svg>"#;
        let pixels = Pixmap::decode_png(&render(svg).unwrap()).unwrap();
        assert_eq!((pixels.width(), pixels.height()), (120, 40));
        assert!(pixels.pixels().iter().filter(|pixel| pixel.alpha() > 128).count() > 100);
    }
}
