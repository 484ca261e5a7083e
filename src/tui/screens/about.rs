//! How a run was read. It opens above any page.

use prmscope_report::pages;

use super::help::concepts::*;
use super::page::{Making, PageKind};
use crate::keys::{Scope, actions};

pub static PAGE: PageKind = PageKind::new(
    "About",
    Making::AtOnce(|inputs| pages::reading(inputs.view()).into()),
    &[ROLE, CHAIN, LABEL, SCORER],
)
.with_scope(Scope::About)
.overlay();

actions! {
    About: AboutAction {
        ChooseFields "choose_fields" "e" "Edit which field each part of a chain is read from".menu("Choose the fields…").hint("choose fields")
    }
}
