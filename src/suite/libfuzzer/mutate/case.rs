//! Edits of a case. They make what the generator never does, since it must keep programs defined and their hosts fit.
//! A mutant is well-formed, and the interpreter finds out whether it still has a meaning.

use super::{Random, pick};
use crate::case::Case;
use crate::language::ir::generator::mutate_one_operation;
use rand::RngExt;
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::cfg::{Dominators, Predecessors};
use shadewright_recompiler::ir::{
    Access, Block, Builder, Edge, Flags, Form, Function, Merge, Op, Terminator, Traits, Type, Value,
};
use shadewright_recompiler::ir::{Values, verify};
use shadewright_recompiler::target::{AttributeType, CompareFunction, Feature, Float, SpirvVersion};

/// `None` if it does not apply.
type Edit = fn(&mut Site<'_>, &mut Random) -> Option<()>;

const EDITS: [Edit; 11] = [
    replace_operand,
    replace_operand,
    insert_operation,
    insert_operation,
    repeat_or_remove,
    flip_flag,
    move_access,
    redirect_edge,
    replace_argument,
    end_differently,
    move_merge,
];

pub(super) fn mutate(case: &Case, random: &mut Random) -> Option<Case> {
    const ATTEMPTS: usize = 8;
    (0..ATTEMPTS).find_map(|_| {
        let mutant = match random.random_range(0..10) {
            0 => mutate_one_operation(case, random)?,
            1 | 2 => change_setting(case.clone(), random)?,
            _ => edit_code(case.clone(), random)?,
        };
        mutant.source.programs().iter().all(|program| verify(program).is_ok()).then_some(mutant)
    })
}

fn change_setting(mut case: Case, random: &mut Random) -> Option<Case> {
    let Case { profile, runtime, source, .. } = &mut case;
    let stages = source.programs_mut();
    match random.random_range(0..20) {
        0 => case.optimisation = pick([Optimisation::Full, Optimisation::AsWritten], random)?,
        1 => case.round_trip ^= true,
        2 if stages.len() > 1 => drop(stages.remove(random.random_range(0..stages.len()))),
        3 => profile.spirv_version = *pick(SpirvVersion::ALL, random)?,
        4 => profile.lower_ubo_vec4 ^= true,
        5 => profile.per_vertex_block ^= true,
        6 => runtime.convert_depth_mode ^= true,
        7 => runtime.rasterizes_points ^= true,
        8 => runtime.fixed_state_point_size = random.random::<bool>().then_some(Float(2.0)),
        9 => runtime.alpha_test_func = pick(CompareFunction::ALL, random).copied(),
        10 => *pick(&mut runtime.generic_input_types, random)? = *pick(AttributeType::ALL, random)?,
        11 => {
            let run = pick(&mut runtime.xfb_varyings, random)?;
            let fields = [&mut run.component, &mut run.components, &mut run.buffer, &mut run.offset, &mut run.stream];
            *pick(fields, random)? = random.random_range(0..=4);
        }
        _ => {
            let feature = *pick(Feature::ALL, random)?;
            let features = profile.features;
            profile.features = if features.has(feature) { features.without(feature) } else { features.with(feature) };
        }
    }
    Some(case)
}

/// An instruction, or at the end of its block's body a terminator.
struct Site<'a> {
    func: &'a mut Function,
    block: Block,
    position: usize,
}

fn edit_code(mut case: Case, random: &mut Random) -> Option<Case> {
    let mut funcs: Vec<_> =
        case.source.programs_mut().iter_mut().flat_map(|program| program.functions.items_mut()).collect();
    let sites = funcs.iter().enumerate().flat_map(|(nth, func)| {
        func.blocks.iter().flat_map(move |(block, data)| (0..=data.body.len()).map(move |at| (nth, block, at)))
    });
    let (nth, block, position) = pick(sites, random)?;
    pick(EDITS, random)?(&mut Site { func: funcs[nth], block, position }, random)?;
    Some(case)
}

impl Site<'_> {
    fn instruction(&self) -> Option<Value> {
        self.func.blocks[self.block].body.get(self.position).copied()
    }

    fn terminator(&mut self) -> &mut Terminator {
        self.position = self.func.blocks[self.block].body.len();
        &mut self.func.blocks[self.block].terminator
    }

    /// A constant, or a value that dominates the site.
    fn value(&mut self, ty: Type, random: &mut Random) -> Value {
        let func = &*self.func;
        let dominators = Dominators::new(func, &Predecessors::new(func));
        let above = |&block: &Block| (block != Function::ENTRY).then(|| dominators.parent(block));
        let defined = std::iter::successors(Some(self.block), above).flat_map(|block| {
            let data = &func.blocks[block];
            data.params.iter().chain(&data.body[..if block == self.block { self.position } else { data.body.len() }])
        });
        let existing = pick(defined.copied().filter(|&value| func.ty(value) == ty), random);
        existing.filter(|_| random.random()).unwrap_or_else(|| self.func.constant(ty, notable_bits(ty, random)))
    }

    fn edge_to(&mut self, target: Block, random: &mut Random) -> Edge {
        let params = self.func.blocks[target].params.clone();
        Edge { target, args: params.into_iter().map(|param| self.value(self.func.ty(param), random)).collect() }
    }
}

fn notable_bits(ty: Type, random: &mut Random) -> u64 {
    let scalar = ty.scalar();
    let power = 1 << random.random_range(0..scalar.bits());
    let choices = if scalar.is_float() {
        [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, f64::INFINITY, f64::NAN].map(|value| scalar.float_bits(value))
    } else {
        [0, 1, u64::MAX, power, power - 1, scalar.sign_bit(), scalar.bits().into(), random.random_range(0..32)]
    };
    choices[random.random_range(0..choices.len())]
}

fn replace_operand(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let user = site.instruction()?;
    let nth = pick(0..site.func.args(user).len(), random)?;
    site.func.args_mut(user)[nth] = site.value(site.func.ty(site.func.args(user)[nth]), random);
    Some(())
}

/// Passes an operand through a new operation.
fn insert_operation(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let user = site.instruction()?;
    let (nth, old) = pick(site.func.args(user).iter().copied().enumerate(), random)?;
    let ty = site.func.ty(old);
    let keeps_type = |&op: &Op| match op.row().form {
        Form::Plain(signature) if signature.accepts(ty) && signature.result.resolve(ty) == Some(ty) => {
            Some((op, signature.operands, signature.controlling_operand()?)).filter(|_| !op.is(Traits::CONVERGENT))
        }
        _ => None,
    };
    let (op, rules, controlling) = pick(Op::ALL.iter().filter_map(keeps_type), random)?;
    let mut args: Values =
        rules.iter().map(|rule| Some(site.value(rule.resolve(ty)?, random))).collect::<Option<_>>()?;
    args[controlling] = old;
    site.func.args_mut(user)[nth] = Builder::new(site.func, site.block).op(op, &args);
    site.func.blocks[site.block].body[site.position..].rotate_right(1);
    Some(())
}

fn repeat_or_remove(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let value = site.instruction()?;
    let (inst, args) = (*site.func.inst(value), Values::from_slice(site.func.args(value)));
    if inst.ty == Type::VOID && random.random() {
        site.func.blocks[site.block].body.remove(site.position);
    } else {
        let copy = site.func.create(inst.op, inst.ty, inst.flags, inst.imm, &args);
        site.func.blocks[site.block].body.insert(site.position, copy);
    }
    Some(())
}

fn flip_flag(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let value = site.instruction()?;
    site.func.inst_mut(value).flags.toggle(pick(Flags::all().iter(), random)?);
    Some(())
}

fn move_access(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let value = site.instruction()?;
    let (old, step) = (site.func.place(value)?.access, pick([0, 1, 2, 4, 8, 16], random)?);
    let moved = [
        Access { stride: step, ..old },
        Access { offset: old.offset.saturating_add(step.into()), ..old },
        Access { offset: old.offset.saturating_sub(step.into()), ..old },
    ];
    site.func.inst_mut(value).imm = pick(moved, random)?.imm();
    Some(())
}

fn redirect_edge(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let nth = pick(0..site.terminator().edges().len(), random)?;
    let target = pick(site.func.blocks.handles().skip(1), random)?;
    site.terminator().edges_mut()[nth] = site.edge_to(target, random);
    Some(())
}

fn replace_argument(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let old = pick(site.terminator().uses(), random)?;
    let new = site.value(site.func.ty(old), random);
    site.terminator().map_uses(|value| if value == old { new } else { value });
    Some(())
}

fn end_differently(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let kept = pick(site.terminator().edges(), random)?.clone();
    *site.terminator() = match random.random_range(0..6) {
        0 => pick([Terminator::Return(None), Terminator::Discard, Terminator::Unreachable], random)?,
        1 | 2 => Terminator::Jump(kept),
        _ => {
            let target = pick(site.func.blocks.handles().skip(1), random)?;
            let edges = [kept, site.edge_to(target, random)];
            Terminator::Branch { condition: site.value(Type::BOOL, random), edges }
        }
    };
    Some(())
}

fn move_merge(site: &mut Site<'_>, random: &mut Random) -> Option<()> {
    let block = pick(site.func.blocks.handles(), random)?;
    let merges = [Merge::None, Merge::Selection(block), Merge::Loop { exit: block, latch: None }];
    site.func.blocks[site.block].merge = pick(merges, random)?;
    Some(())
}
