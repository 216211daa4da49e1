//! Decides whether a program is well-formed, in time linear in its size. It trusts no handle and no immediate.
//!
//! # What it checks
//!
//! - **Modes**: those of other stages are at their defaults; workgroups and geometry invocations are not empty.
//! - **Names**: they are identifiers, and those of variables are unique.
//! - **Memory**: arrays and uniform buffers are not empty; sizes are multiples of 4; only storage buffers are
//!   `coherent`, and only they and workgroup memory `volatile`; workgroup memory is for compute; there is one push-constant range.
//! - **Layouts and specialisation constants**: each names only earlier ones, of kinds and types that suit it.
//! - **Images**: the dimension, layers, samples, format and stage suit the kind of descriptor.
//! - **Attributes**: the stage has them; a built-in has its own shape and is declared once; a generic one has a type
//!   that an interface can carry, fits its locations and overlaps no other; each qualifier applies where it stands;
//!   integer and 64-bit fragment inputs are flat; the members of `gl_PerVertex` share a stream.
//! - **Captures**: of whole 32- or 64-bit scalars, aligned, within the stride and apart; a buffer has one stride and one
//!   stream.
//! - **Functions**: the entry point takes and returns nothing and is never called; nothing recurses.
//! - **Blocks**: parameters and instructions are listed once, each in its kind of list; edges and merge points name
//!   blocks, and no edge leads to the entry; an edge gives each parameter a value of its type; conditions, selectors
//!   and returned values have the right type; cases differ; only a fragment shader discards.
//! - **Values**: each operand is a well-formed constant or a listed value with a result, and dominates its use.
//!   Only the operations on matrices take a matrix, and only an index is a `position`.
//! - **Instructions**: the types, flags and stage are those that the row allows; an immediate is in range and has no
//!   stray bits; barriers have scopes that the stage has; interlocks have their mode; streams other than 0 go with
//!   points; a program that demotes does not load `helper_invocation`.
//! - **Accesses**: the variable allows the operation and the type; stride and offset are aligned; at index 0 the access
//!   is within the variable, and within one vector of an attribute; it has an element exactly if the variable has
//!   them; one to an unbounded array is unchecked.
//! - **Image operations**: the image, the sampler and the operands are those that docs/ir.md lists.
//!
//! # What it does not check
//!
//! - Dominance within unreachable blocks, values that no block lists, and whether a merge point can be met.
//! - Anything that depends on the values at run time: the promises of unchecked instructions, uniformity, races,
//!   termination, and that a tessellation control invocation stores only its own vertex.
//! - What the host can do or how much of it, whether bindings collide, and whether stages link.
//! - That equal constants are one value, which [`Function::constant`](super::Function::constant) sees to.

/// A rule that is broken. Messages hold no handles, so that they can be compared.
macro_rules! broken {
    ($rule:literal $($arguments:tt)*) => {
        $crate::ir::verifier::out_of_line($rule, move || format!($rule $($arguments)*))
    };
}

/// Returns the rule as an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(broken!($($message)+));
        }
    };
}

mod access;
mod attribute;
mod declaration;
mod function;
mod image;
mod instruction;
mod tables;

use super::{Arena, Block, Func, Op, Program, Value, Var};

pub use attribute::is_declarable;
pub(super) use image::image_result;

/// The first rule that a program breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}, at {context}")]
pub struct VerifyError {
    /// The rule.
    pub message: String,
    /// The line of the program's text that breaks it.
    pub context: String,
    pub(super) site: Site,
    rule: &'static str,
}

impl VerifyError {
    /// The message without the operation or the type that it is about, since one fault can hit many.
    #[doc(hidden)]
    pub fn rule(&self) -> &'static str {
        self.rule
    }
}

pub(super) struct Broken {
    rule: &'static str,
    message: String,
}

/// The part of a program that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Site {
    Program,
    Variable(Var),
    Function(Func),
    Value(Func, Value),
    Terminator(Func, Block),
}

type Checked<T = ()> = Result<T, Box<Broken>>;
type Located = Result<(), (Site, Box<Broken>)>;

/// Keeps the making of a message, and the moves that prepare for it, away from the checks that pass.
#[cold]
#[inline(never)]
fn out_of_line(rule: &'static str, message: impl FnOnce() -> String) -> Box<Broken> {
    Box::new(Broken { rule, message: message() })
}

#[inline]
fn at(site: Site, checked: Checked) -> Located {
    checked.map_err(|broken| (site, broken))
}

/// Checks every invariant of the IR that can be checked without running the program.
pub fn verify(program: &Program) -> Result<(), VerifyError> {
    check(program).map_err(|(site, broken)| VerifyError {
        rule: broken.rule,
        message: broken.message,
        context: super::text::describe_site(program, site),
        site,
    })
}

/// As [`verify`], without the words for what is wrong.
pub(crate) fn is_well_formed(program: &Program) -> bool {
    check(program).is_ok()
}

fn check(program: &Program) -> Located {
    at(Site::Program, tables::check(program))?;
    declaration::check(program)?;
    // A call looks at its callee's parameters, so all signatures come first.
    for func in program.functions.handles() {
        at(Site::Function(func), function::check_signature(program, func))?;
    }
    let mut facts = instruction::Facts::default();
    for func in program.functions.handles() {
        function::check(program, func, &mut facts)?;
    }
    match facts.helper_load {
        Some(site) if facts.demotes => Err((site, broken!("a program that demotes must use `is_helper`"))),
        _ if program.functions.len() > 1 => check_no_recursion(program),
        _ => Ok(()),
    }
}

/// Peels off the functions that nothing left calls. Any that remain are in a cycle, or are called from one.
fn check_no_recursion(program: &Program) -> Located {
    let callees = |func: Func| {
        let function = &program.functions[func];
        let instructions = function.instructions().map(|value| function.inst(value));
        instructions.filter(|inst| inst.op == Op::Call).map(|inst| inst.callee())
    };
    let mut calls_to = Arena::filled(program.functions.len(), 0usize);
    for callee in program.functions.handles().flat_map(callees) {
        calls_to[callee] += 1;
    }
    let mut uncalled: Vec<Func> = program.functions.handles().filter(|&func| calls_to[func] == 0).collect();
    while let Some(func) = uncalled.pop() {
        for callee in callees(func) {
            calls_to[callee] -= 1;
            if calls_to[callee] == 0 {
                uncalled.push(callee);
            }
        }
    }
    match program.functions.handles().find(|&func| calls_to[func] != 0) {
        Some(func) => Err((Site::Function(func), broken!("a recursive call leads to this function"))),
        None => Ok(()),
    }
}
