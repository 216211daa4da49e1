//! Sampling, fetches, queries, and the loads, stores and atomics of storage images.

use super::error::{Result, ensure, malformed, unsupported};
use super::memory::widen_coherence;
use super::pointer::{Handle, Space};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use crate::ir::{
    Flags, Form, Image, ImageAccess, ImageOperand as Operand, ImageUse, Inst, Op, Scalar, TexelKind, Type, Value,
    Values, Var, VariableKind, Visibility,
};
use smallvec::SmallVec;
use spirv::{ImageOperands as Mask, Op as Spv};

pub(super) fn is_image_instruction(op: Spv) -> bool {
    (Spv::SampledImage as u32..=Spv::ImageQuerySamples as u32).contains(&(op as u32))
        || op == Spv::ImageTexelPointer
        || without_residency(op).is_some()
}

/// For a sparse instruction: the one that gives only its texel.
fn without_residency(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::ImageSparseSampleImplicitLod => Spv::ImageSampleImplicitLod,
        Spv::ImageSparseSampleExplicitLod => Spv::ImageSampleExplicitLod,
        Spv::ImageSparseSampleDrefImplicitLod => Spv::ImageSampleDrefImplicitLod,
        Spv::ImageSparseSampleDrefExplicitLod => Spv::ImageSampleDrefExplicitLod,
        Spv::ImageSparseGather => Spv::ImageGather,
        Spv::ImageSparseDrefGather => Spv::ImageDrefGather,
        Spv::ImageSparseFetch => Spv::ImageFetch,
        Spv::ImageSparseRead => Spv::ImageRead,
        _ => return None,
    })
}

/// An image operation that is being put together.
struct Request {
    op: Op,
    image: Image,
    vars: (Var, Option<Var>),
    flags: Flags,
    component: u8,
    operands: SmallVec<[(Operand, Value); 8]>,
}

impl Request {
    fn filters(&self) -> bool {
        matches!(self.op.row().form, Form::Image(form) if form.filters())
    }

    fn add(&mut self, operand: Operand, value: Value) {
        self.operands.push((operand, value));
    }

    fn get(&mut self, wanted: Operand) -> Option<&mut Value> {
        self.operands.iter_mut().find(|(operand, _)| *operand == wanted).map(|(_, value)| value)
    }
}

impl Translator<'_> {
    pub fn image_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let plain = without_residency(inst.op);
        let value = match plain.unwrap_or(inst.op) {
            Spv::SampledImage | Spv::Image | Spv::ImageTexelPointer => return self.define_handle(inst),
            Spv::ImageWrite => return self.write_texel(inst),
            Spv::ImageSampleImplicitLod => self.sample(inst, Op::Sample, false, false)?,
            Spv::ImageSampleExplicitLod => self.sample(inst, Op::SampleLevel, false, false)?,
            Spv::ImageSampleDrefImplicitLod => self.sample(inst, Op::Sample, true, false)?,
            Spv::ImageSampleDrefExplicitLod => self.sample(inst, Op::SampleLevel, true, false)?,
            Spv::ImageSampleProjImplicitLod => self.sample(inst, Op::Sample, false, true)?,
            Spv::ImageSampleProjExplicitLod => self.sample(inst, Op::SampleLevel, false, true)?,
            Spv::ImageSampleProjDrefImplicitLod => self.sample(inst, Op::Sample, true, true)?,
            Spv::ImageSampleProjDrefExplicitLod => self.sample(inst, Op::SampleLevel, true, true)?,
            Spv::ImageGather => self.sample(inst, Op::Gather, false, false)?,
            Spv::ImageDrefGather => self.sample(inst, Op::Gather, true, false)?,
            Spv::ImageFetch => self.read_texel(inst, Op::Fetch)?,
            Spv::ImageRead => self.read_texel(inst, Op::ImageLoad)?,
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => self.query(inst, Op::ImageSize)?,
            Spv::ImageQueryLevels => self.query(inst, Op::ImageLevels)?,
            Spv::ImageQuerySamples => self.query(inst, Op::ImageSamples)?,
            Spv::ImageQueryLod => {
                let mut request = self.request(Op::QueryLevel, inst.word(2)?)?;
                let coordinate = self.floats(inst.word(3)?, request.image.spatial_lanes())?;
                request.add(Operand::Coordinate, coordinate);
                self.submit(&request, Type::new(Scalar::F32, 2))
            }
            op => return Err(super::ErrorKind::Instruction(op).into()),
        };
        let declared = self.types.get(inst.word(0)?)?;
        let texel_type = if plain.is_some() { self.types.child(declared, 1)?.0 } else { declared };
        let code = plain.map(|_| self.ask_residency(value));
        // A read may give fewer lanes than a texel has.
        let value = match (self.scope.func.op(value), self.types[texel_type].leaf) {
            (Op::Fetch | Op::ImageLoad, Some(ty)) => self.first_lanes(value, ty.lanes())?,
            _ => value,
        };
        match code {
            Some(code) => self.finish_checked(inst, &[code, value]),
            None => self.finish(inst, &[value]),
        }
    }

    /// Puts the query just before the lookup, which is the last of its block. The emitter then writes one for both.
    fn ask_residency(&mut self, lookup: Value) -> Value {
        let mut b = self.builder();
        let (inst, args) = (*b.func.inst(lookup), b.func.args(lookup).to_vec());
        b.flags = inst.flags;
        let code = b.push(inst.op, Type::I32, ImageAccess { residency: true, ..inst.image_access() }.imm(), &args);
        let body = &mut b.func.blocks[b.block].body;
        let last = body.len() - 1;
        body.swap(last - 1, last);
        code
    }

    fn define_handle(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, image] = inst.words()?;
        let (ty, image) = (self.types.get(ty)?, self.opaque(image)?.0);
        ensure!(!self.types[ty].is_data, "an image is declared as data");
        let meaning = match inst.op {
            Spv::ImageTexelPointer => Meaning::Texel(inst.offset as u32),
            Spv::SampledImage => {
                let sampler = self.opaque(inst.word(3)?)?.0;
                self.remember((image, Some(sampler)))
            }
            _ => self.remember((image, None)),
        };
        self.define(id, ty, meaning)
    }

    fn opaque(&mut self, id: u32) -> Result<Handle> {
        let handle = self.handle(id)?;
        ensure!(handle.0.space == Space::Opaque, "%{id} is not an image or a sampler");
        Ok(handle)
    }

    /// Starts an operation on the image `id`, with its sampler if it needs one, and the elements of both.
    fn request(&mut self, op: Op, id: u32) -> Result<Request> {
        let (pointer, sampler) = self.opaque(id)?;
        let var = self.part_variable(pointer.root, 0)?;
        let image = *self.program.variables[var].kind.image().ok_or_else(|| malformed!("%{id} is not an image"))?;
        let mut request =
            Request { op, image, vars: (var, None), flags: Flags::empty(), component: 0, operands: SmallVec::new() };
        let sampler = sampler.filter(|_| request.filters());
        request.flags = self.flags_for(std::iter::once(&pointer).chain(&sampler));
        request.operands.extend(self.element_operand(&pointer)?.map(|element| (Operand::Element, element)));
        if let Some(sampler) = sampler {
            if image.usage == ImageUse::Combined {
                return Err(unsupported!("sampling a combined image with another sampler"));
            }
            request.vars.1 = Some(self.part_variable(sampler.root, 0)?);
            request.operands.extend(self.element_operand(&sampler)?.map(|element| (Operand::SamplerElement, element)));
        }
        Ok(request)
    }

    fn submit(&mut self, request: &Request, ty: Type) -> Value {
        let mut b = self.builder();
        b.flags = request.flags;
        b.image(request.op, ty, request.vars, request.component, &request.operands)
    }

    /// The first lanes of a value that has at least as many.
    fn first_lanes(&mut self, value: Value, count: u32) -> Result<Value> {
        let ty = self.ty(value);
        ensure!(ty.lanes() >= count, "a {ty} does not have {count} components");
        let mut b = self.builder();
        if ty.lanes() == count {
            Ok(value)
        } else if count == 1 || b.func.is_constant(value) {
            let lanes: Values = (0..count).map(|lane| b.extract(value, lane)).collect();
            Ok(b.construct(&lanes))
        } else {
            Ok(b.push(
                Op::Swizzle,
                ty.with_lanes(count),
                Inst::swizzle_imm(&[0, 1, 2][..count as usize]),
                &[value, value],
            ))
        }
    }

    /// The first lanes of `id`, as `f32`s.
    pub fn floats(&mut self, id: u32, count: u32) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.ty(value).scalar().is_float(), "%{id} is {}, not floats", self.ty(value));
        let value = self.first_lanes(value, count)?;
        Ok(self.builder().convert_float(Scalar::F32, value))
    }

    /// The first lanes of `id`, as `i32`s.
    fn integers(&mut self, id: u32, count: u32) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.ty(value).scalar().is_int(), "%{id} is {}, not integers", self.ty(value));
        let value = self.first_lanes(value, count)?;
        Ok(self.resize(value, Scalar::I32, true))
    }

    fn sample(&mut self, inst: &Instruction, op: Op, compares: bool, projects: bool) -> Result<Value> {
        let mut request = self.request(op, inst.word(2)?)?;
        let lanes = request.image.coordinate_lanes();
        ensure!(!(projects && request.image.arrayed), "an arrayed image is sampled projectively");
        let mut coordinate = self.floats(inst.word(3)?, lanes + u32::from(projects))?;
        let mut reference = if compares { Some(self.floats(inst.word(4)?, 1)?) } else { None };
        if projects {
            let dividend = self.first_lanes(coordinate, lanes)?;
            let mut b = self.builder();
            let divisor = b.extract(coordinate, lanes);
            let divisors = b.splat(divisor, lanes);
            coordinate = b.op(Op::FDiv, &[dividend, divisors]);
            reference = reference.map(|reference| b.op(Op::FDiv, &[reference, divisor]));
        }
        request.add(Operand::Coordinate, coordinate);
        request.operands.extend(reference.map(|reference| (Operand::Reference, reference)));
        if op == Op::Gather && !compares {
            let component = self.constant_word(inst.word(4)?, "the component of a gather")?;
            ensure!(component < 4, "a texel has no component {component}");
            request.component = component as u8;
        }
        self.add_optional_operands(&mut request, inst.rest(4 + usize::from(compares || op == Op::Gather)))?;
        Ok(self.submit(&request, if compares && op != Op::Gather { Type::F32 } else { request.image.texel_type() }))
    }

    fn texel_request(&mut self, op: Op, image: u32, coordinate: u32) -> Result<Request> {
        let mut request = self.request(op, image)?;
        if !matches!(request.image.usage, ImageUse::InputAttachment { .. }) {
            let coordinate = self.integers(coordinate, request.image.coordinate_lanes())?;
            request.add(Operand::Coordinate, coordinate);
        }
        Ok(request)
    }

    fn read_texel(&mut self, inst: &Instruction, op: Op) -> Result<Value> {
        let mut request = self.texel_request(op, inst.word(2)?, inst.word(3)?)?;
        self.add_optional_operands(&mut request, inst.rest(4))?;
        if request.image.has_levels() && request.get(Operand::Level).is_none() {
            request.add(Operand::Level, self.builder().word(0));
        }
        Ok(self.submit(&request, request.image.texel_type()))
    }

    fn write_texel(&mut self, inst: &Instruction) -> Result<()> {
        let [image, coordinate, data] = inst.words()?;
        let mut request = self.texel_request(Op::ImageStore, image, coordinate)?;
        let (mut texel, ty) = (self.value(data)?, request.image.texel_type());
        ensure!(self.ty(texel).scalar() == ty.scalar(), "a {} is not a texel of this image", self.ty(texel));
        if self.ty(texel) != ty {
            let mut b = self.builder();
            let mut lanes = b.lanes(texel);
            lanes.resize(4, b.constant(ty.element(), 0));
            texel = b.construct(&lanes);
        }
        request.add(Operand::Data, texel);
        self.add_optional_operands(&mut request, inst.rest(3))?;
        self.submit(&request, Type::VOID);
        Ok(())
    }

    /// Does the atomic `op`, named as for memory, on the texel that an `OpImageTexelPointer` leads to.
    pub fn image_atomic(
        &mut self,
        op: Op,
        ty: Type,
        texel: &Instruction,
        data: &[Value],
        is_volatile: bool,
    ) -> Result<Value> {
        let [_, id, image, coordinate, sample] = texel.words()?;
        let (bits, only_moves) =
            (ty.with_scalar(ty.scalar().as_int()), matches!(op, Op::AtomicExchange | Op::AtomicLoad | Op::AtomicStore));
        let is_twin = |twin: &&Op| twin.row().spirv == op.row().spirv && matches!(twin.row().form, Form::Image(_));
        let twin = Op::ALL.iter().find(is_twin).filter(|_| ty == bits || ty == Type::F32 && only_moves);
        let twin = *twin.ok_or_else(|| unsupported!("{op} on an image of {ty}"))?;
        if self.decorations.of(id).has(spirv::Decoration::NonUniform) {
            self.flags |= Flags::NON_UNIFORM;
        }
        let mut request = self.texel_request(twin, image, coordinate)?;
        if request.image.multisampled {
            request.add(Operand::Sample, self.index(sample)?);
        }
        for (operand, &value) in [Operand::Data, Operand::Comparator].into_iter().zip(data) {
            request.add(operand, self.builder().bitcast(bits, value));
        }
        self.qualify_image(request.vars.0, None, is_volatile);
        if op == Op::AtomicStore {
            return Ok(self.submit(&request, Type::VOID));
        }
        let old = self.submit(&request, bits);
        Ok(self.builder().bitcast(ty, old))
    }

    fn query(&mut self, inst: &Instruction, op: Op) -> Result<Value> {
        let (mut request, result) = (self.request(op, inst.word(2)?)?, self.result_type(inst)?);
        ensure!(result.scalar().is_int(), "a query does not give {result}");
        if op == Op::ImageSize && request.image.has_levels() {
            request.add(Operand::Level, self.index(inst.word(3)?)?);
        }
        let answer = self.submit(&request, if op == Op::ImageSize { request.image.size_type() } else { Type::I32 });
        Ok(self.resize(answer, result.scalar(), false))
    }

    /// Reads a mask of image operands, and the ids that follow in the order of its bits.
    fn add_optional_operands(&mut self, request: &mut Request, words: &[u32]) -> Result<()> {
        let Some((&mask, ids)) = words.split_first() else { return Ok(()) };
        let mask = Mask::from_bits(mask).ok_or_else(|| unsupported!("the image operands {mask:#x}"))?;
        let (mut ids, spatial) = (ids.iter().copied(), request.image.spatial_lanes());
        let mut next = || ids.next().ok_or_else(|| malformed!("an image operand is missing"));
        for bit in mask.iter() {
            match bit {
                Mask::BIAS => request.add(Operand::Bias, self.floats(next()?, 1)?),
                Mask::LOD if request.filters() => request.add(Operand::Level, self.floats(next()?, 1)?),
                Mask::LOD => request.add(Operand::Level, self.index(next()?)?),
                Mask::GRAD => {
                    request.add(Operand::GradientX, self.floats(next()?, spatial)?);
                    request.add(Operand::GradientY, self.floats(next()?, spatial)?);
                }
                Mask::CONST_OFFSET | Mask::OFFSET => self.add_offset(request, next()?)?,
                Mask::CONST_OFFSETS => self.add_four_offsets(request, next()?)?,
                Mask::SAMPLE => request.add(Operand::Sample, self.index(next()?)?),
                Mask::MIN_LOD => request.add(Operand::MinLevel, self.floats(next()?, 1)?),
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => {
                    let visibility = self.visibility(next()?)?;
                    self.qualify_image(request.vars.0, Some(visibility), false);
                }
                Mask::NON_PRIVATE_TEXEL => self.qualify_image(request.vars.0, Some(Visibility::NonPrivate), false),
                Mask::VOLATILE_TEXEL => self.qualify_image(request.vars.0, None, true),
                // The emitter says the same by the image's type.
                Mask::SIGN_EXTEND if request.image.texel_kind == TexelKind::Signed => {}
                Mask::ZERO_EXTEND if request.image.texel_kind == TexelKind::Unsigned => {}
                // It only advises the caches.
                Mask::NONTEMPORAL => {}
                other => return Err(unsupported!("the image operand {other:?}")),
            }
        }
        Ok(())
    }

    /// As for a buffer, one access that asks for coherence gets it for all.
    pub fn qualify_image(&mut self, var: Var, wanted: Option<Visibility>, is_volatile: bool) {
        if let VariableKind::Image(Image { usage: ImageUse::Storage { coherent, volatile, .. }, visibility, .. }) =
            &mut self.program.variables[var].kind
        {
            widen_coherence(coherent, visibility, wanted);
            *volatile |= is_volatile;
        }
    }

    fn add_offset(&mut self, request: &mut Request, id: u32) -> Result<()> {
        ensure!(request.get(Operand::Offset).is_none(), "an image operation has two offsets");
        let offset = self.integers(id, request.image.spatial_lanes())?;
        let is_constant = self.scope.func.is_constant(offset);
        if request.filters() || is_constant && request.image.has_levels() {
            request.add(Operand::Offset, offset);
        } else if let Some(coordinate) = request.get(Operand::Coordinate) {
            let mut b = self.builder();
            let mut lanes = b.lanes(offset);
            lanes.resize(b.ty(*coordinate).lanes() as usize, b.word(0));
            let offset = b.construct(&lanes);
            *coordinate = b.op(Op::IAdd, &[*coordinate, offset]);
        }
        Ok(())
    }

    fn add_four_offsets(&mut self, request: &mut Request, id: u32) -> Result<()> {
        let object = self.object(id)?;
        let offsets = self.leaves(object)?;
        let lanes = offsets.iter().flat_map(|&offset| self.scope.func.args(offset));
        self.refuse_specialised(lanes.copied().find_map(|lane| self.spec_of(lane)), "one of a gather's four offsets")?;
        let is_offset = |&offset: &Value| {
            self.scope.func.is_constant(offset) && self.ty(offset).lanes() == 2 && self.ty(offset).scalar().is_int()
        };
        ensure!(offsets.len() == 4 && offsets.iter().all(is_offset), "%{id} is not four constant offsets");
        let offsets: Values = offsets.into_iter().map(|offset| self.resize(offset, Scalar::I32, true)).collect();
        let mut b = self.builder();
        for (axis, operand) in [(0, Operand::OffsetsX), (1, Operand::OffsetsY)] {
            let lanes: Values = offsets.iter().map(|&offset| b.extract(offset, axis)).collect();
            request.add(operand, b.construct(&lanes));
        }
        Ok(())
    }
}
