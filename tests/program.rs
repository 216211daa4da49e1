//! The `shadewright` program, as users run it.

mod cli;
mod examples;
mod subjects;
