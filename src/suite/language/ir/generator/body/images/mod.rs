//! Operations on textures, storage images and input attachments.

mod declare;

use super::Body;
use super::atomics::commutes;
use crate::language::ir::generator::Construct;
use shadewright_recompiler::ir::{
    Dim, Flags, Form, Image, ImageAccess, ImageForm, ImageOperand as Operand, ImageUse, Op, Stage, TexelKind, Traits,
    Type, Value, Values, Var, VariableKind,
};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::channel_widths;

/// How invocations keep out of each other's way in an image.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    ReadOnly,
    /// The invocation whose id is x has all the texels of column x.
    ByColumn,
    /// All do this commutative atomic anywhere.
    Contended(Op),
}

/// A declared image, with the size that the host gives it.
#[derive(Clone, Copy)]
pub(super) struct Picture {
    var: Var,
    image: Image,
    sharing: Sharing,
    size: [u32; 3],
    layers: u32,
    levels: u32,
    samples: u32,
}

/// An image instruction in the making.
struct Request {
    picture: Picture,
    sampler: Option<Var>,
    unchecked: bool,
    flags: Flags,
    component: u8,
    operands: Vec<(Operand, Value)>,
}

impl Request {
    fn add(&mut self, operand: Operand, value: Value) {
        self.operands.push((operand, value));
    }
}

impl Body<'_> {
    pub(super) fn image_operation(&mut self) {
        let (op, form) = self.any_image_row();
        if form.is_atomic() && !self.may_have(Construct::Atomics) {
            return;
        }
        let sharing = match form {
            ImageForm::Atomic if commutes(op) && self.dice.chance(35) => Sharing::Contended(op),
            _ if form == ImageForm::Store || form.is_atomic() => Sharing::ByColumn,
            _ => Sharing::ReadOnly,
        };
        let fits = |picture: &Picture| picture.sharing == sharing && declare::suits(form, &picture.image);
        let known =
            self.dice.among(self.resources.pictures.iter().copied().filter(fits)).filter(|_| self.dice.chance(50));
        let picture = known.unwrap_or_else(|| self.declare_picture(form, sharing));
        let mut request = self.request(picture, form);
        match form {
            _ if sharing == Sharing::ByColumn => self.write_own_column(op, form, request),
            ImageForm::Atomic => {
                self.address(&mut request, None);
                request.add(Operand::Data, self.contribution(op, picture.image.atomic_type()));
                self.issue(op, picture.image.atomic_type(), &request);
            }
            _ => {
                let ty = self.read_operands(form, &mut request);
                let value = self.issue(op, ty, &request);
                self.keep(value);
                if self.has_residency(form, &picture.image) && self.dice.chance(15) {
                    self.ask_residency(op, &request);
                }
            }
        }
    }

    fn has_residency(&self, form: ImageForm, image: &Image) -> bool {
        use ImageForm::{Fetch, Gather, Load, SampleExplicit, SampleImplicit};
        let can_be_sparse = image.dim != Dim::Buffer && !matches!(image.usage, ImageUse::InputAttachment { .. });
        // A device is given no sparse images, so all that it reads is resident.
        let has_host = self.host.has(Feature::SparseResidency) && self.host.device().is_none();
        has_host && can_be_sparse && matches!(form, SampleImplicit | SampleExplicit | Gather | Fetch | Load)
    }

    fn ask_residency(&mut self, op: Op, request: &Request) {
        let code = self.issue(op, Type::I32, request);
        let inst = self.frame.func.inst_mut(code);
        inst.imm = ImageAccess { residency: true, ..inst.image_access() }.imm();
        let is_resident = self.op(Op::IsResident, &[code]);
        self.keep(is_resident);
    }

    /// The rows with many kinds of operand are the likelier.
    fn any_image_row(&mut self) -> (Op, ImageForm) {
        let (uniform, may_repeat) = (self.frame.scope.uniform, self.may_repeat());
        let weigh = |&op: &Op| {
            let Form::Image(form) = op.row().form else { return None };
            let weight = match form {
                ImageForm::SampleImplicit | ImageForm::Gather => 12,
                ImageForm::SampleExplicit | ImageForm::Fetch => 7,
                ImageForm::Load | ImageForm::Store | ImageForm::Size | ImageForm::QueryLevel => 4,
                _ if form.is_atomic() && may_repeat => return None,
                _ => 1,
            };
            (self.stage_has(op) && (uniform || !op.is(Traits::CONVERGENT))).then_some((weight, (op, form)))
        };
        let weighted: Vec<_> = Op::ALL.iter().filter_map(weigh).collect();
        self.dice.weighted(&weighted)
    }

    fn request(&mut self, picture: Picture, form: ImageForm) -> Request {
        let sampler = (form.filters() && picture.image.usage == ImageUse::Texture).then(|| self.sampler());
        let unchecked = self.promises(sampler.into_iter().chain([picture.var]));
        let mut request =
            Request { picture, sampler, unchecked, flags: Flags::empty(), component: 0, operands: Vec::new() };
        for (operand, var) in [(Operand::Element, Some(picture.var)), (Operand::SamplerElement, sampler)] {
            let Some((element, flags)) = var.map(|var| self.element(var, unchecked)) else { continue };
            request.operands.extend(element.map(|element| (operand, element)));
            request.flags |= flags;
        }
        request
    }

    fn sampler(&mut self) -> Var {
        self.dice.among(self.resources.samplers.iter().copied()).filter(|_| self.dice.chance(50)).unwrap_or_else(|| {
            let descriptor = self.descriptor(30);
            let var = self.program.variables.declare(VariableKind::Sampler(descriptor));
            self.resources.samplers.push(var);
            var
        })
    }

    fn issue(&mut self, op: Op, ty: Type, request: &Request) -> Value {
        let vars = (request.picture.var, request.sampler);
        self.build_with(request.flags).image(op, ty, vars, request.component, &request.operands)
    }

    /// Adds the operands of an operation that writes nothing, and gives the type of its result.
    fn read_operands(&mut self, form: ImageForm, request: &mut Request) -> Type {
        let Picture { image, levels, .. } = request.picture;
        match form {
            ImageForm::Levels | ImageForm::Samples => Type::I32,
            ImageForm::Size => {
                if image.has_levels() {
                    request.add(Operand::Level, self.level(levels, request.unchecked));
                }
                image.size_type()
            }
            ImageForm::QueryLevel => {
                request.add(Operand::Coordinate, self.floats(image.spatial_lanes()));
                Type::F32.with_lanes(2)
            }
            _ if form.filters() => self.filter_operands(form, request),
            _ => {
                self.address(request, None);
                if image.has_levels() && !request.unchecked && self.dice.chance(35) {
                    request.add(Operand::Offset, self.texel_offset(image.spatial_lanes()));
                }
                image.texel_type()
            }
        }
    }

    fn level(&mut self, levels: u32, unchecked: bool) -> Value {
        if self.may_have(Construct::ComputedLevels) {
            return self.index(levels, unchecked);
        }
        let level = self.dice.below(levels);
        self.build().word(level)
    }

    fn floats(&mut self, lanes: u32) -> Value {
        self.storable(Type::F32.with_lanes(lanes))
    }

    /// A constant in the range that every host has.
    fn texel_offset(&mut self, lanes: u32) -> Value {
        self.constant_by(Type::I32.with_lanes(lanes), |dice, _| {
            u64::from(dice.pick(&[-8i32, -2, -1, 0, 1, 1, 3, 7]) as u32)
        })
    }

    fn filter_operands(&mut self, form: ImageForm, request: &mut Request) -> Type {
        let image = request.picture.image;
        let is_aimed = self.invocation.scene.is_some() && image.dim != Dim::Cube;
        let level =
            if is_aimed && form == ImageForm::SampleExplicit { self.dice.below(request.picture.levels) } else { 0 };
        let coordinate = match is_aimed {
            true => self.aimed_coordinate(&request.picture, level, form),
            false => self.floats(image.coordinate_lanes()),
        };
        request.add(Operand::Coordinate, coordinate);
        let compares = image.texel_kind == TexelKind::Float && image.dim != Dim::D3 && self.dice.chance(40);
        if compares {
            request.add(Operand::Reference, self.floats(1));
        }
        let has_offset = image.dim != Dim::Cube && self.dice.chance(45);
        if form == ImageForm::Gather {
            self.gather_operands(request, compares, has_offset);
            return image.texel_type();
        }
        let may_vary = self.host.has(Feature::VariableOffsets) && self.host.has(Feature::GatherExtended);
        if has_offset && may_vary && self.dice.chance(30) {
            request.add(Operand::Offset, self.fresh_below(image.spatial_lanes(), 8));
        } else if has_offset {
            request.add(Operand::Offset, self.texel_offset(image.spatial_lanes()));
        }
        let has_level = form == ImageForm::SampleExplicit && self.dice.chance(50);
        if has_level && is_aimed {
            request.add(Operand::Level, self.build().float(Type::F32, level.into()));
        } else if has_level {
            request.add(Operand::Level, self.floats(1));
        } else if form == ImageForm::SampleExplicit {
            request.add(Operand::GradientX, self.floats(image.spatial_lanes()));
            request.add(Operand::GradientY, self.floats(image.spatial_lanes()));
        } else if self.dice.chance(40) {
            request.add(Operand::Bias, self.floats(1));
        }
        if !has_level && self.host.has(Feature::MinLevel) && self.dice.chance(30) {
            request.add(Operand::MinLevel, self.floats(1));
        }
        if compares { Type::F32 } else { image.texel_type() }
    }

    /// The middle of a texel, or for a gather a corner, where every device reads the same. Some are beyond the edge.
    fn aimed_coordinate(&mut self, picture: &Picture, level: u32, form: ImageForm) -> Value {
        let middle = if form == ImageForm::Gather { 0.0 } else { 0.5 };
        self.either_float(Type::F32.with_lanes(picture.image.coordinate_lanes()), |dice, axis| {
            if axis >= picture.image.spatial_lanes() {
                return dice.below(picture.layers + 1).into();
            }
            let length = (picture.size[axis as usize] >> level).max(1);
            (f64::from(dice.below(length + 2)) - 1.0 + middle) / f64::from(length)
        })
    }

    /// What a device's format does with an integer that it cannot hold is undefined.
    fn held_texel(&mut self, image: Image) -> Value {
        let texel = self.storable(image.texel_type());
        let ImageUse::Storage { format: Some(format), .. } = image.usage else { return texel };
        let unused =
            channel_widths(format).iter().map(|width| u64::from(32u32.saturating_sub(*width))).max().unwrap_or(0);
        match image.texel_kind {
            _ if self.invocation.scene.is_none() || unused == 0 => texel,
            TexelKind::Float => texel,
            TexelKind::Signed => self.op_const(Op::SShr, texel, unused),
            TexelKind::Unsigned => self.op_const(Op::UShr, texel, unused),
        }
    }

    fn gather_operands(&mut self, request: &mut Request, compares: bool, has_offset: bool) {
        let extended = self.host.has(Feature::GatherExtended);
        match self.dice.below(3) {
            _ if !has_offset => {}
            0 if extended => {
                request.add(Operand::OffsetsX, self.texel_offset(4));
                request.add(Operand::OffsetsY, self.texel_offset(4));
            }
            1 if extended => request.add(Operand::Offset, self.fresh_below(2, 8)),
            _ => request.add(Operand::Offset, self.texel_offset(2)),
        }
        if compares {
            return;
        }
        request.component = self.dice.below(4) as u8;
        if self.host.has(Feature::GatherBiasLevel) && self.dice.chance(40) {
            let has_bias = self.program.stage == Stage::Fragment && self.dice.chance(50);
            request.add(if has_bias { Operand::Bias } else { Operand::Level }, self.floats(1));
        }
    }

    /// Adds the coordinate, and the level or the sample, of one texel: any, or any in the given column.
    fn address(&mut self, request: &mut Request, column: Option<Value>) {
        let (Picture { image, size, layers, levels, samples, .. }, unchecked) = (request.picture, request.unchecked);
        let is_attachment = matches!(image.usage, ImageUse::InputAttachment { .. });
        if image.has_levels() {
            request.add(Operand::Level, self.level(levels, unchecked));
        } else if image.multisampled {
            request.add(Operand::Sample, self.index(samples, unchecked || is_attachment));
        }
        if is_attachment {
            return;
        }
        let extents = if image.dim == Dim::Cube { 2 } else { image.spatial_lanes() };
        let shrink = if unchecked { levels - 1 } else { 0 };
        let lane = |axis: u32| match column {
            Some(column) if axis == 0 => column,
            _ if axis < extents => self.index((size[axis as usize] >> shrink).max(1), unchecked),
            _ => self.index(layers, unchecked),
        };
        let lanes: Values = (0..image.coordinate_lanes()).map(lane).collect();
        request.add(Operand::Coordinate, self.build().construct(&lanes));
    }

    /// A store or an atomic by the invocations that have a column, often between loads of the same texel.
    fn write_own_column(&mut self, op: Op, form: ImageForm, mut request: Request) {
        let (id, width, texel) = (self.own_id(), request.picture.size[0], request.picture.image.texel_type());
        let word = request.picture.image.atomic_type();
        request.flags |= self.lone_scope();
        let has_column = self.op_const(Op::ULt, id, width.into());
        self.when(has_column, |body| {
            let column = if request.unchecked { id } else { body.overshoot_last(id, width) };
            body.address(&mut request, Some(column));
            let address = request.operands.len();
            let before = (form == ImageForm::CompareExchange || body.dice.chance(25) && !body.may_repeat())
                .then(|| body.issue(Op::ImageLoad, texel, &request));
            if let Some(before) = before {
                body.fold(before);
            }
            if form == ImageForm::Store {
                request.add(Operand::Data, body.held_texel(request.picture.image));
                body.issue(op, Type::VOID, &request);
            } else if form == ImageForm::AtomicStore {
                request.add(Operand::Data, body.varying(word));
                body.issue(op, Type::VOID, &request);
            } else {
                if form != ImageForm::AtomicLoad {
                    request.add(Operand::Data, body.varying(word));
                }
                if let Some(before) = before.filter(|_| form == ImageForm::CompareExchange) {
                    let current = body.build().extract(before, 0);
                    request.add(Operand::Comparator, body.sometimes(current));
                }
                let old = body.issue(op, word, &request);
                let old = body.defined_in_helpers(old);
                body.fold(old);
            }
            if body.dice.chance(35) && !body.may_repeat() {
                request.operands.truncate(address);
                let after = body.issue(Op::ImageLoad, texel, &request);
                body.fold(after);
            }
        });
    }

    /// The owner of the last column names one past it, which the guard takes back to its own.
    fn overshoot_last(&mut self, id: Value, width: u32) -> Value {
        let beyond = self.dice.amount(width).max(width);
        let (is_last, beyond) = (self.op_const(Op::IEq, id, u64::from(width - 1)), self.build().word(beyond));
        self.op(Op::Select, &[is_last, beyond, id])
    }
}
