//! A test cannot skip itself once it runs, so whether its data is there has to be settled as it is compiled.

use std::path::Path;

use proc_macro::TokenStream;

const HAS_OWN_FOLDER: bool = option_env!("PRMSCOPE_TEST_DATA").is_some();
const IS_REQUIRED: bool = option_env!("PRMSCOPE_REQUIRE_DATA").is_some();

/// `#[test]` for one that calls `testing::real_data`. It shows as ignored where that data is absent.
#[proc_macro_attribute]
pub fn real_data_test(_: TokenStream, test: TokenStream) -> TokenStream {
    let is_beside_checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").exists();
    let attributes = if HAS_OWN_FOLDER || IS_REQUIRED || is_beside_checkout {
        "#[test]"
    } else {
        r#"#[test] #[ignore = "reads public data, which PRMSCOPE_TEST_DATA would have to name"]"#
    };
    attributes.parse::<TokenStream>().into_iter().chain([test]).collect()
}
