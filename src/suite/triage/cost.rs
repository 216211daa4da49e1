//! What the reproducer of a slower or a larger module may be said to show.

use super::failure::{Failure, Trial};
use super::trigger::{Modules, Trigger};
use crate::case::Case;
use crate::check::Checker;
use std::collections::BTreeSet;

/// A tool that is slower at everything gives reproducers that need whatever happens to be left in them. So a trigger
/// only names the cause if the original case is cured without it too.
pub(super) fn trigger_explains(trigger: &Trigger, original: &Case, failure: &Failure, checker: &mut Checker) -> bool {
    if *trigger == Trigger::Anything {
        return true;
    }
    let modules = Modules::of(original, failure, checker);
    let rest = modules.and_then(|modules| trigger.out_of_modules(&modules, failure, &BTreeSet::new()));
    rest.is_some_and(|rest| matches!(failure.try_on(&rest.into_case(), checker), Trial::Goes(_)))
}
