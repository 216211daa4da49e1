//! Images and samplers: their declarations, and the operations on them.

use super::memory::{Pointer, View};
use super::{Id, Writer};
use crate::Error;
use crate::ir::{
    Dim, Flags, Format, Function, Image, ImageAccess, ImageForm, ImageOperand, ImageUse, Mapping, Scalar, TexelKind,
    Type, Value, Var,
};
use crate::target::Feature;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, ImageOperands, Op, StorageClass};

const OFFSET_PAIR: Type = Type::new(Scalar::I32, 2);

/// The image operation that is being written.
#[derive(Clone, Copy)]
struct Operation<'a> {
    func: &'a Function,
    value: Value,
    form: ImageForm,
    var: Var,
    image: &'a Image,
    flags: Flags,
}

impl Operation<'_> {
    fn get(&self, operand: ImageOperand) -> Option<Value> {
        self.func.image_operand(self.value, operand)
    }

    fn has(&self, operand: ImageOperand) -> bool {
        self.get(operand).is_some()
    }

    fn is_signed(&self) -> bool {
        self.image.texel_kind == TexelKind::Signed
    }
}

impl Writer<'_> {
    pub(super) fn image_view(&mut self, var: Var) -> View {
        if self.e.variables[var].views[0].id == 0 {
            let ty = self.handle_type(var);
            let id = self.declare_descriptor(var, StorageClass::UniformConstant, ty);
            self.e.variables[var].views[0] = View { id, pointer: self.pointer(StorageClass::UniformConstant, ty) };
            let image = self.program.variables[var].kind.image();
            if image.is_some_and(|image| image.relaxed) {
                self.decorate(id, Decoration::RelaxedPrecision, &[]);
            }
            match image.map(|image| image.usage) {
                Some(ImageUse::InputAttachment { index }) => {
                    self.decorate(id, Decoration::InputAttachmentIndex, &[index])
                }
                Some(ImageUse::Storage { coherent, volatile, .. }) => {
                    let is_alone = !self.program.variables[var].kind.is_aliased();
                    let qualifiers = [
                        (
                            Decoration::NonWritable,
                            !self.usage.var(var).written && is_alone || self.only_reads_outside_compute(),
                        ),
                        (Decoration::NonReadable, !self.usage.var(var).read && is_alone),
                        (Decoration::Coherent, coherent && !self.has_memory_model()),
                        (Decoration::Volatile, volatile && !self.has_memory_model()),
                    ];
                    for (decoration, _) in qualifiers.into_iter().filter(|&(_, applies)| applies) {
                        self.decorate(id, decoration, &[]);
                    }
                }
                _ => {}
            }
        }
        self.e.variables[var].views[0]
    }

    /// The type of what a load from the variable gives.
    fn handle_type(&mut self, var: Var) -> Id {
        let Some(image) = self.program.variables[var].kind.image() else {
            return self.shared_type(Op::TypeSampler, &[]);
        };
        let ty = self.image_type(image);
        if image.usage == ImageUse::Combined { self.shared_type(Op::TypeSampledImage, &[ty]) } else { ty }
    }

    fn image_type(&mut self, image: &Image) -> Id {
        let (sampled, format) = match image.usage {
            ImageUse::Combined | ImageUse::Texture => (1, None),
            ImageUse::Storage { format, .. } => (2, format),
            ImageUse::InputAttachment { .. } => (2, None),
        };
        let dim = match image.dim {
            _ if matches!(image.usage, ImageUse::InputAttachment { .. }) => spirv::Dim::DimSubpassData,
            Dim::D1 => spirv::Dim::Dim1D,
            Dim::D2 => spirv::Dim::Dim2D,
            Dim::D3 => spirv::Dim::Dim3D,
            Dim::Cube => spirv::Dim::DimCube,
            Dim::Buffer => spirv::Dim::DimBuffer,
        };
        let scalar = self.ty_with_sign(image.texel_type().element(), image.texel_kind == TexelKind::Signed);
        let [depth, arrayed, multisampled] = [image.depth, image.arrayed, image.multisampled].map(u32::from);
        let format_word = format.map_or(spirv::ImageFormat::Unknown, Format::spirv) as u32;
        self.interned(
            Op::TypeImage,
            &[scalar, dim as u32, depth | arrayed << 1 | multisampled << 2, sampled, format_word],
            |w| {
                w.require_for_image(image, format);
                w.new_type(Op::TypeImage, &[scalar, dim as u32, depth, arrayed, multisampled, sampled, format_word])
            },
        )
    }

    fn require_for_image(&mut self, image: &Image, format: Option<Format>) {
        use {Capability as C, Format as F};
        let is_storage = image.is_storage();
        let by_use = |storage, sampled| if is_storage { storage } else { sampled };
        let is_basic = format.is_none_or(|format| {
            matches!(format, F::Rgba32f | F::Rgba16f | F::R32f | F::Rgba8 | F::Rgba8Snorm)
                || matches!(format, F::Rgba32i | F::Rgba16i | F::Rgba8i | F::R32i)
                || matches!(format, F::Rgba32ui | F::Rgba16ui | F::Rgba8ui | F::R32ui)
                || format.is_wide()
        });
        let needs = [
            (by_use(C::Image1D, C::Sampled1D), image.dim == Dim::D1),
            (by_use(C::ImageBuffer, C::SampledBuffer), image.dim == Dim::Buffer),
            (by_use(C::ImageCubeArray, C::SampledCubeArray), image.dim == Dim::Cube && image.arrayed),
            (C::StorageImageMultisample, is_storage && image.multisampled),
            (C::ImageMSArray, is_storage && image.multisampled && image.arrayed),
            (C::StorageImageExtendedFormats, !is_basic),
            (C::Int64ImageEXT, image.wide),
            (C::InputAttachment, matches!(image.usage, ImageUse::InputAttachment { .. })),
        ];
        needs.into_iter().filter(|&(_, applies)| applies).for_each(|(capability, _)| self.require(capability));
    }

    pub(super) fn image_operation(&mut self, func: &Function, value: Value, form: ImageForm) -> Id {
        let inst = func.inst(value);
        let var = inst.image_access().image;
        let image = self.program.variables[var].kind.image().expect("an image");
        let operation = Operation { func, value, form, var, image, flags: inst.flags };
        let op = match (form, inst.op.row().spirv, operation.has(ImageOperand::Reference)) {
            (_, Mapping::Core(op), _) if form.is_atomic() => return self.image_atomic(operation, op),
            (_, Mapping::Core(op), _) => op,
            (ImageForm::SampleImplicit, _, false) => Op::ImageSampleImplicitLod,
            (ImageForm::SampleImplicit, _, true) => Op::ImageSampleDrefImplicitLod,
            (ImageForm::SampleExplicit, _, false) => Op::ImageSampleExplicitLod,
            (ImageForm::SampleExplicit, _, true) => Op::ImageSampleDrefExplicitLod,
            (ImageForm::Gather, _, false) => Op::ImageGather,
            (ImageForm::Gather, _, true) => Op::ImageDrefGather,
            _ if image.has_levels() => Op::ImageQuerySizeLod,
            _ => Op::ImageQuerySize,
        };
        let is_query = matches!(form, ImageForm::Size | ImageForm::Levels | ImageForm::Samples | ImageForm::QueryLevel);
        let has_no_format = matches!(image.usage, ImageUse::Storage { format: None, .. });
        match form {
            _ if is_query => self.require(Capability::ImageQuery),
            ImageForm::Load if has_no_format => self.require(Capability::StorageImageReadWithoutFormat),
            ImageForm::Store if has_no_format => self.require(Capability::StorageImageWriteWithoutFormat),
            _ => {}
        }

        if inst.image_access().residency {
            return self.residency(operation, op);
        } else if form == ImageForm::Store {
            let words = self.image_operands(operation);
            self.e.code.put_parts(op, &[], &words[..]);
            return 0;
        }
        let (result, texel) = (self.ty(inst.ty), self.ty_with_sign(inst.ty, operation.is_signed() && !is_query));
        let id = match self.pair_just_read(operation) {
            Some(pair) => self.value(Op::CompositeExtract, texel, &[pair, 1]),
            None => {
                let words = self.image_operands(operation);
                self.value(op, texel, &words[..])
            }
        };
        self.cast(id, texel, result)
    }

    fn residency(&mut self, operation: Operation, op: Op) -> Id {
        self.require(Capability::SparseResidency);
        let (op, texel) = match op {
            Op::ImageSampleImplicitLod => (Op::ImageSparseSampleImplicitLod, operation.image.texel_type()),
            Op::ImageSampleExplicitLod => (Op::ImageSparseSampleExplicitLod, operation.image.texel_type()),
            Op::ImageSampleDrefImplicitLod => (Op::ImageSparseSampleDrefImplicitLod, Type::F32),
            Op::ImageSampleDrefExplicitLod => (Op::ImageSparseSampleDrefExplicitLod, Type::F32),
            Op::ImageGather => (Op::ImageSparseGather, operation.image.texel_type()),
            Op::ImageDrefGather => (Op::ImageSparseDrefGather, operation.image.texel_type()),
            Op::ImageFetch => (Op::ImageSparseFetch, operation.image.texel_type()),
            _ => (Op::ImageSparseRead, operation.image.texel_type()),
        };
        let members = [self.ty(Type::I32), self.ty_with_sign(texel, operation.is_signed())];
        let (pair_type, words) = (self.shared_type(Op::TypeStruct, &members), self.image_operands(operation));
        let pair = self.value(op, pair_type, &words[..]);
        let code = self.value(Op::CompositeExtract, members[0], &[pair, 0]);
        self.e.function.sparse_lookup = Some((operation.value, pair, self.e.code.len()));
        code
    }

    /// What the instruction before gave, if that asked for the residency of this very lookup.
    fn pair_just_read(&self, Operation { func, value, .. }: Operation) -> Option<Id> {
        let (query, pair, end) = self.e.function.sparse_lookup?;
        let access = ImageAccess { residency: true, ..func.inst(value).image_access() };
        let is_same = func.op(query) == func.op(value)
            && func.inst(query).image_access() == access
            && func.args(query) == func.args(value);
        (is_same && end == self.e.code.len()).then_some(pair)
    }

    fn image_operands(&mut self, operation: Operation) -> SmallVec<[u32; 12]> {
        let Operation { func, form, image, .. } = operation;
        let mut words = SmallVec::new();
        words.push(self.image_handle(operation));
        if matches!(image.usage, ImageUse::InputAttachment { .. }) {
            words.push(self.constant(OFFSET_PAIR, true, &[0; 2]));
        }
        let fixed = [ImageOperand::Coordinate, ImageOperand::Reference]
            .into_iter()
            .filter_map(|operand| operation.get(operand));
        words.extend(fixed.map(|value| self.operand(func, value)));
        match form {
            ImageForm::Gather if !operation.has(ImageOperand::Reference) => {
                words.push(self.word(func.inst(operation.value).image_access().component.into()));
            }
            ImageForm::Store => words.push(self.texel_operand(operation, ImageOperand::Data)),
            ImageForm::Size => {
                words.extend(operation.get(ImageOperand::Level).map(|level| self.operand(func, level)));
                return words;
            }
            _ => {}
        }

        let mask_at = words.len();
        let mut mask = ImageOperands::empty();
        for operand in func.inst(operation.value).image_access().operands.iter() {
            if let Some((bit, id)) = self.optional_operand(operation, operand) {
                mask |= bit;
                words.push(id);
            }
        }
        if let (ImageUse::Storage { coherent, volatile, .. }, ImageForm::Load | ImageForm::Store) = (image.usage, form)
            && self.has_memory_model()
        {
            mask.set(ImageOperands::NON_PRIVATE_TEXEL, coherent);
            mask.set(ImageOperands::VOLATILE_TEXEL, volatile);
            if let Some(scope) = coherent.then(|| self.visibility_scope(image.visibility)).flatten() {
                let is_load = form == ImageForm::Load;
                mask |= if is_load { ImageOperands::MAKE_TEXEL_VISIBLE } else { ImageOperands::MAKE_TEXEL_AVAILABLE };
                words.push(scope);
            }
        }
        if !mask.is_empty() {
            words.insert(mask_at, mask.bits());
        }
        words
    }

    /// The IR has these in the order of their bits, which is SPIR-V's.
    fn optional_operand(&mut self, operation: Operation, operand: ImageOperand) -> Option<(ImageOperands, Id)> {
        let (func, value) = (operation.func, operation.get(operand)?);
        if operation.form == ImageForm::Gather && matches!(operand, ImageOperand::Bias | ImageOperand::Level) {
            self.require(Capability::ImageGatherBiasLodAMD);
        }
        let bit = match operand {
            ImageOperand::Bias => ImageOperands::BIAS,
            ImageOperand::Level => ImageOperands::LOD,
            ImageOperand::GradientX | ImageOperand::GradientY => ImageOperands::GRAD,
            ImageOperand::Sample => ImageOperands::SAMPLE,
            ImageOperand::MinLevel => {
                self.require(Capability::MinLod);
                ImageOperands::MIN_LOD
            }
            ImageOperand::Offset => {
                if let Some(bits) = func.lane_bits(value) {
                    return Some((ImageOperands::CONST_OFFSET, self.constant(func.ty(value), true, &bits)));
                } else if let Some(constant) = self.specialised_operand(func, value) {
                    return Some((ImageOperands::CONST_OFFSET, constant));
                }
                if operation.form != ImageForm::Gather && !self.profile.has(Feature::VariableOffsets) {
                    let purpose = "sampling with an offset that is not constant";
                    self.refuse(Error::MissingFeature { feature: Feature::VariableOffsets, purpose });
                }
                self.require(Capability::ImageGatherExtended);
                return Some((ImageOperands::OFFSET, self.operand_as(func, value, Scalar::I32, true)));
            }
            ImageOperand::OffsetsX => {
                self.require(Capability::ImageGatherExtended);
                let (xs, ys) = (func.lane_bits(value)?, func.lane_bits(operation.get(ImageOperand::OffsetsY)?)?);
                let offsets = [0, 1, 2, 3].map(|texel| self.constant(OFFSET_PAIR, true, &[xs[texel], ys[texel]]));
                let pair = self.ty_with_sign(OFFSET_PAIR, true);
                let array = self.array(pair, 4);
                return Some((
                    ImageOperands::CONST_OFFSETS,
                    self.shared_constant(Op::ConstantComposite, array, &offsets),
                ));
            }
            _ => return None,
        };
        Some((bit, self.operand(func, value)))
    }

    fn operand_as(&mut self, func: &Function, value: Value, scalar: Scalar, signed: bool) -> Id {
        let (id, ty) = (self.operand(func, value), func.ty(value));
        let (from, to) = (self.ty(ty), self.ty_with_sign(ty.with_scalar(scalar), signed));
        self.cast(id, from, to)
    }

    /// An operand in the image's own type, or 0 if there is none.
    fn texel_operand(&mut self, operation: Operation, operand: ImageOperand) -> Id {
        let (scalar, signed) = (operation.image.texel_type().scalar(), operation.is_signed());
        operation.get(operand).map_or(0, |value| self.operand_as(operation.func, value, scalar, signed))
    }

    fn descriptor_pointer(&mut self, operation: Operation, var: Var, element: Option<Value>) -> Id {
        let view = self.image_view(var);
        let Some(element) = element else { return view.id };
        let index = self.descriptor_element(operation.func, var, element, operation.flags);
        let pointer = self.value(Op::AccessChain, view.pointer, &[view.id, index]);
        self.mark_non_uniform(pointer, operation.func, Some(element), operation.flags);
        pointer
    }

    fn load_descriptor(&mut self, operation: Operation, var: Var, element: Option<Value>) -> Id {
        let (pointer, ty) = (self.descriptor_pointer(operation, var, element), self.handle_type(var));
        let handle = self.value(Op::Load, ty, &[pointer]);
        self.mark_non_uniform(handle, operation.func, element, operation.flags);
        handle
    }

    /// With a sampler for an operation that filters, and without one for the others.
    fn image_handle(&mut self, operation: Operation) -> Id {
        let Operation { func, image, flags, .. } = operation;
        let (element, sampler_element) =
            (operation.get(ImageOperand::Element), operation.get(ImageOperand::SamplerElement));
        let (loaded, image_type) = (self.load_descriptor(operation, operation.var, element), self.image_type(image));
        let handle = match func.inst(operation.value).image_access().sampler {
            Some(sampler) => {
                let sampler = self.load_descriptor(operation, sampler, sampler_element);
                let ty = self.shared_type(Op::TypeSampledImage, &[image_type]);
                self.value(Op::SampledImage, ty, &[loaded, sampler])
            }
            None if image.usage == ImageUse::Combined && !operation.form.filters() => {
                self.value(Op::Image, image_type, &[loaded])
            }
            None => return loaded,
        };
        self.mark_non_uniform(
            handle,
            func,
            element.filter(|&element| !func.is_constant(element)).or(sampler_element),
            flags,
        );
        handle
    }

    fn image_atomic(&mut self, operation: Operation, op: Op) -> Id {
        let (func, element) = (operation.func, operation.get(ImageOperand::Element));
        let image = self.descriptor_pointer(operation, operation.var, element);
        let [coordinate, sample] =
            [ImageOperand::Coordinate, ImageOperand::Sample].map(|operand| match operation.get(operand) {
                Some(value) => self.operand(func, value),
                None => self.word(0),
            });
        let pointee = self.ty_with_sign(operation.image.texel_type().element(), operation.is_signed());
        let pointer_type = self.pointer(StorageClass::Image, pointee);
        let id = self.value(Op::ImageTexelPointer, pointer_type, &[image, coordinate, sample]);
        self.mark_non_uniform(id, func, element, operation.flags);
        let data = [ImageOperand::Data, ImageOperand::Comparator].map(|operand| self.texel_operand(operation, operand));
        self.require_for_atomic(op, operation.image.atomic_type().scalar());
        let kind = &self.program.variables[operation.var].kind;
        let old = self.atomic(op, kind, operation.flags, Pointer { id, pointee }, data);
        let result = if op == Op::AtomicStore { pointee } else { self.ty(operation.image.atomic_type()) };
        self.cast(old, pointee, result)
    }
}
