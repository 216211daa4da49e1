//! The one pass over a module: reads its declarations and finds its functions and blocks.

use super::capability::is_supported;
use super::error::{ErrorKind, Result, ensure, malformed, unsupported};
use super::id_map::{IdMap, IdRange};
use super::reader::{HEADER_WORDS, Instruction, Text};
use super::translator::{Meaning, Translator};
use crate::ir::Stage;
use smallvec::SmallVec;
use spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel, Op as Spv};

pub(super) struct EntryPoint<'a> {
    pub offset: usize,
    pub function: u32,
    pub interface: &'a [u32],
    model: ExecutionModel,
    name: Text,
}

#[derive(Clone, Copy)]
pub(super) enum InstructionSet {
    Glsl,
    TrinaryMinMax,
    NonSemantic,
    /// With the offset of its import.
    Unknown(u32),
}

/// An `OpFunction` or an `OpLabel`.
#[derive(Clone, Copy)]
pub(super) struct Code {
    pub offset: u32,
    /// The id of the function that it is, or that it is in.
    pub function: u32,
    pub words: u32,
    pub blocks: u32,
}

pub(super) struct Declarations<'a> {
    entry_points: SmallVec<[EntryPoint<'a>; 1]>,
    pub modes: SmallVec<[Instruction<'a>; 2]>,
    pub instruction_sets: IdMap<InstructionSet>,
    /// The offset of each id's `OpName`.
    pub names: IdMap<u32>,
    pub code: IdMap<Code>,
    /// The global variables that have an initialiser.
    pub initialised: Vec<Instruction<'a>>,
    /// The constant that is decorated as the `WorkgroupSize` built-in.
    pub workgroup_size: Option<Instruction<'a>>,
    /// Whether the entry point has the `Xfb` mode, without which no output is captured.
    pub captures: bool,
    pub has_variable_pointers: bool,
    pub has_subgroup_extensions: bool,
    pub has_core_subgroups: bool,
    /// The first capability that is only refused if the module uses it, with its offset.
    pub untranslated: Option<(Capability, usize)>,
}

impl Declarations<'_> {
    pub fn new(range: IdRange) -> Self {
        Self {
            entry_points: SmallVec::new(),
            modes: SmallVec::new(),
            instruction_sets: IdMap::new(range),
            names: IdMap::new(range),
            code: IdMap::new(range),
            initialised: Vec::new(),
            workgroup_size: None,
            captures: false,
            has_variable_pointers: false,
            has_subgroup_extensions: false,
            has_core_subgroups: false,
            untranslated: None,
        }
    }
}

impl<'a> Translator<'a> {
    pub fn read_module(&mut self) -> Result<EntryPoint<'a>> {
        let mut offset = HEADER_WORDS;
        while offset < self.words.len() {
            let inst = Instruction::at(self.words, offset)?;
            offset = match inst.op {
                Spv::Function => self.find_blocks(&inst),
                Spv::Label | Spv::FunctionEnd => Err(malformed!("Op{:?} is out of place", inst.op)),
                _ => self.declare(inst).map(|()| inst.end()),
            }
            .map_err(|error| error.at(offset))?;
        }
        let entry = self.choose_entry_point().map_err(|error| error.at(HEADER_WORDS))?;
        self.program.stage = stage_of(entry.model).map_err(|error| error.at(entry.offset))?;
        Ok(entry)
    }

    /// Notes where a function and its blocks are, and gives the offset after it.
    fn find_blocks(&mut self, start: &Instruction) -> Result<usize> {
        let (function, code) = (start.word(1)?, &mut self.declarations.code);
        let (mut next, mut blocks) = (Instruction::next_boundary(self.words, start.end())?, 0);
        while next.op == Spv::Label {
            let label = next;
            next = Instruction::next_boundary(self.words, label.end())?;
            let (offset, words) = (label.offset as u32, (next.offset - label.offset) as u32);
            let noted = label.word(0).and_then(|id| code.define(id, Code { offset, function, words, blocks: 1 }));
            noted.map_err(|error| error.at(label.offset))?;
            blocks += 1;
        }
        if next.op == Spv::Function {
            return Err(malformed!("OpFunction is out of place").at(next.offset));
        }
        let (offset, words) = (start.offset as u32, (next.offset - start.offset) as u32);
        code.define(function, Code { offset, function, words, blocks }).map(|()| next.end())
    }

    fn declare(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op {
            Spv::Capability => {
                let code = inst.word(0)?;
                let capability = Capability::from_u32(code)
                    .ok_or_else(|| unsupported!("capability {code}, which is newer than this version knows,"))?;
                self.declare_capability(capability, inst.offset)?;
            }
            Spv::MemoryModel => self.program.modes.vulkan_memory_model = memory_model(&inst)? == MemoryModel::Vulkan,
            Spv::Extension => {
                const NV: [&str; 2] = ["SPV_NV_compute_shader_derivatives", "SPV_NV_fragment_shader_barycentric"];
                self.program.modes.nv_extensions |= NV.contains(&inst.string(0)?.0.as_str());
            }
            Spv::ExtInstImport => {
                self.declarations.instruction_sets.define(inst.word(0)?, instruction_set(&inst)?)?;
            }
            Spv::EntryPoint => {
                let model = inst.enumerant(0, "execution model", ExecutionModel::from_u32)?;
                let (name, interface) = inst.string(2)?;
                let entry = EntryPoint { offset: inst.offset, function: inst.word(1)?, interface, model, name };
                self.declarations.entry_points.push(entry);
            }
            Spv::ExecutionMode | Spv::ExecutionModeId => self.declarations.modes.push(inst),
            Spv::Name => *self.declarations.names.entry(inst.word(0)?, || 0)? = inst.offset as u32,
            Spv::Decorate
            | Spv::DecorateId
            | Spv::DecorateString
            | Spv::MemberDecorate
            | Spv::MemberDecorateString
            | Spv::GroupDecorate
            | Spv::GroupMemberDecorate => {
                self.decorations.read(&inst)?;
            }
            Spv::Variable => {
                let [ty, id, _] = inst.words()?;
                self.define(id, self.types.get(ty)?, Meaning::Variable(inst.offset as u32))?;
                self.declarations.initialised.extend((inst.operands.len() > 3).then_some(inst));
            }
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => {
                let set = self.declarations.instruction_sets.get(inst.word(2)?);
                ensure!(matches!(set, Some(InstructionSet::NonSemantic)), "OpExtInst is outside a function");
            }
            op if has_no_meaning(op) => {}
            op if super::constant::is_constant(op) => self.declare_constant(inst)?,
            _ => self.declare_type(&inst)?,
        }
        Ok(())
    }

    fn declare_capability(&mut self, capability: Capability, offset: usize) -> Result<()> {
        let declarations = &mut self.declarations;
        match capability {
            Capability::Kernel => return Err(ErrorKind::Capability(capability).into()),
            Capability::VariablePointers | Capability::VariablePointersStorageBuffer => {
                declarations.has_variable_pointers = true
            }
            Capability::SubgroupBallotKHR | Capability::SubgroupVoteKHR => declarations.has_subgroup_extensions = true,
            _ if (Capability::GroupNonUniform..=Capability::GroupNonUniformQuad).contains(&capability) => {
                declarations.has_core_subgroups = true;
            }
            _ if is_supported(capability) => {}
            _ => declarations.untranslated = declarations.untranslated.or(Some((capability, offset))),
        }
        Ok(())
    }

    fn choose_entry_point(&mut self) -> Result<EntryPoint<'a>> {
        let mut entries = std::mem::take(&mut self.declarations.entry_points);
        ensure!(!entries.is_empty(), "it has no entry point");
        let wanted = self.options.entry_point.as_deref();
        let is_wanted = |entry: &EntryPoint| {
            wanted.is_none_or(|wanted| wanted == entry.name.as_str())
                && self.options.stage.is_none_or(|stage| stage_of(entry.model) == Ok(stage))
        };
        let matching: SmallVec<[usize; 2]> = (0..entries.len()).filter(|&nth| is_wanted(&entries[nth])).collect();
        let problem = match (&matching[..], wanted) {
            (&[only], _) => return Ok(entries.swap_remove(only)),
            ([], None) => "no entry point is of the chosen stage".to_owned(),
            (_, None) => "no entry point was chosen".to_owned(),
            ([], Some(wanted)) => format!("there is no entry point {wanted:?}"),
            (_, Some(wanted)) => format!("several entry points are named {wanted:?}"),
        };
        let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        Err(ErrorKind::EntryPoint(format!("{problem}; the module has {names:?}")).into())
    }
}

/// Debug information, hints, and declarations whose effect shows in other instructions.
pub(super) fn has_no_meaning(op: Spv) -> bool {
    matches!(
        op,
        Spv::Nop
            | Spv::Extension
            | Spv::Source
            | Spv::SourceContinued
            | Spv::SourceExtension
            | Spv::String
            | Spv::MemberName
            | Spv::Line
            | Spv::NoLine
            | Spv::ModuleProcessed
            | Spv::DecorationGroup
            | Spv::AssumeTrueKHR
    )
}

fn memory_model(inst: &Instruction) -> Result<MemoryModel> {
    let addressing = inst.enumerant(0, "addressing model", AddressingModel::from_u32)?;
    match inst.enumerant(1, "memory model", MemoryModel::from_u32)? {
        _ if !matches!(addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => {
            Err(unsupported!("addressing model {addressing:?}"))
        }
        MemoryModel::OpenCL => Err(unsupported!("memory model OpenCL")),
        model => Ok(model),
    }
}

fn instruction_set(import: &Instruction) -> Result<InstructionSet> {
    Ok(match import.string(1)?.0.as_str() {
        "GLSL.std.450" => InstructionSet::Glsl,
        "SPV_AMD_shader_trinary_minmax" => InstructionSet::TrinaryMinMax,
        "DebugInfo" | "OpenCL.DebugInfo.100" => InstructionSet::NonSemantic,
        name if name.starts_with("NonSemantic.") => InstructionSet::NonSemantic,
        _ => InstructionSet::Unknown(import.offset as u32),
    })
}

#[doc(hidden)]
pub fn stage_of(model: ExecutionModel) -> Result<Stage> {
    Ok(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        model => return Err(ErrorKind::ExecutionModel(model).into()),
    })
}
