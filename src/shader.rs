//! Translate once, emit many times.

use crate::back::Emitter;
use crate::ir::{Program, Stage};
use crate::passes::{Observer, Optimisation};
use crate::target::{Bindings, Profile, RuntimeInfo};
use crate::{Error, ShaderInfo};

/// A program made ready for one host. Any thread can emit it, for any pipeline state.
#[derive(Clone, Debug)]
pub struct Shader {
    program: Program,
}

/// An emitted stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Module {
    pub words: Vec<u32>,
    pub info: ShaderInfo,
}

impl Shader {
    /// Verifies, optimises and lowers a program.
    pub fn new(program: Program, profile: &Profile) -> Result<Self, Error> {
        Self::with_options(program, profile, Optimisation::Full, &mut ())
    }

    /// As [`Shader::new`], with a choice of passes and an observer of them.
    pub fn with_options(
        _program: Program,
        _profile: &Profile,
        _optimisation: Optimisation,
        _observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        todo!()
    }

    pub fn stage(&self) -> Stage {
        self.program.stage
    }

    /// The program after the passes that do not depend on pipeline state.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Emits this stage alone. A vertex, tessellation evaluation or geometry stage takes itself for the last before
    /// the rasterizer; [`RuntimeInfo::for_stage`] gives the state for one that is not.
    pub fn emit(
        &self,
        _runtime: &RuntimeInfo,
        _bindings: &mut Bindings,
        _emitter: &mut Emitter,
    ) -> Result<Module, Error> {
        todo!()
    }
}

/// Emits the stages of one pipeline, given in pipeline order. Each gets its part of `runtime`, and the output layout of
/// the stage before it.
pub fn emit_pipeline(
    _stages: &[&Shader],
    _runtime: &RuntimeInfo,
    _bindings: &mut Bindings,
    _emitter: &mut Emitter,
    _observer: &mut dyn Observer,
) -> Result<Vec<Module>, Error> {
    todo!()
}
