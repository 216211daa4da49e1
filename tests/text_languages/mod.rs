//! TGSI and ARB programs, against their evaluators.

mod generated;
mod values;
