//! Binds a translation's textures and storage images as a host would: by what its resources say, and by the words in
//! the banks. Each variable gets an image of its own, so a lookup through the wrong one gives other texels.

use super::Program;
use shadewright_recompiler::Profile;
use shadewright_recompiler::front::maxwell::{BankPlace, ComposedHandle, HandleWord, Resource, TextureType};
use shadewright_recompiler::ir::{self, Dim, Image, ImageOperand, ImageUse, Op, Var};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::{BufferInput, ImageInput, Inputs, Words};

/// What a directive lists.
pub(super) struct BoundImage {
    pub place: BankPlace,
    pub ty: TextureType,
    pub is_storage: bool,
    /// An image of the guest's size that no variable has. It also stands in for a view that the translation lacks.
    pub unbound: String,
    pub views: Vec<View>,
    /// The translation indexes a pool, so a handle in a register may not have a view.
    pub may_be_pooled: bool,
}

/// A variable that sees a listed image, or an element of one.
pub(super) struct View {
    pub route: Route,
    /// As the variable declares it.
    pub ty: TextureType,
    pub name: String,
    pub scale: f32,
    pub ways: Ways,
}

pub(super) enum Route {
    /// With its value, and its place if it is one whole word.
    Handle(u32, Option<BankPlace>),
    /// With the label of the pool of samplers.
    Pool { element: u32, samplers: String },
}

/// How a translation does what it may do in several ways. All are right, but the model of filtering is a hash of the
/// operands, and gives them different results.
#[derive(Clone, Copy)]
pub(super) struct Ways {
    pub gathers: Gathers,
    /// A gather's offsets are added to its coordinates.
    pub moves_gathers: bool,
    /// A lookup with offsets may have gradients in place of an implicit level.
    pub takes_gradients: bool,
}

/// With an offset for each texel.
#[derive(Clone, Copy)]
pub(super) enum Gathers {
    Whole,
    Apart,
    Mixed,
}

impl Ways {
    pub const UNKNOWN: Self = Self { gathers: Gathers::Mixed, moves_gathers: false, takes_gradients: false };

    fn of(ir: &ir::Program, var: Var, profile: &Profile) -> Self {
        let has = |op: Op, operands: &[ImageOperand]| {
            let insts = ir.functions.items().iter().flat_map(|func| func.instructions().map(|value| func.inst(value)));
            let mut accesses = insts.filter(|inst| inst.op == op).map(|inst| inst.image_access());
            accesses.any(|access| access.image == var && operands.iter().all(|&it| access.operands.has(it)))
        };
        let gathers = match [ImageOperand::OffsetsX, ImageOperand::Offset].map(|it| has(Op::Gather, &[it])) {
            [true, true] => Gathers::Mixed,
            [true, false] => Gathers::Whole,
            [false, _] => Gathers::Apart,
        };
        let moves_gathers = !profile.has(Feature::GatherExtended);
        let takes_gradients = (moves_gathers || !profile.has(Feature::VariableOffsets))
            && has(Op::SampleLevel, &[ImageOperand::GradientX, ImageOperand::Offset]);
        Self { gathers, moves_gathers, takes_gradients }
    }
}

fn handle_of(resource: Resource) -> Option<ComposedHandle> {
    Some(match resource {
        Resource::Texture { handle, sampler: None } | Resource::Image(handle) => ComposedHandle::at(handle),
        Resource::Texture { handle, sampler: Some(sampler) } => {
            ComposedHandle { words: [handle, sampler].map(HandleWord::whole), constant: 0 }
        }
        Resource::TextureView { handle, .. } | Resource::ImageView { handle, .. } => handle,
        _ => return None,
    })
}

fn declared_type(image: &Image) -> TextureType {
    let format = if let ImageUse::Storage { format, .. } = image.usage { format } else { None };
    let (multisampled, texel_kind) = (image.multisampled, image.texel_kind);
    TextureType { multisampled, texel_kind, format, ..TextureType::new(image.dim, image.arrayed) }
}

pub(super) fn shape(ty: TextureType) -> (Dim, bool, bool) {
    (ty.dim, ty.arrayed, ty.multisampled)
}

struct Binder<'a> {
    inputs: &'a mut Inputs,
    program: &'a Program,
    ir: &'a ir::Program,
    profile: &'a Profile,
    images: Vec<BoundImage>,
}

/// `variables` are in the order of the translation's resources.
pub(super) fn supply(
    inputs: &mut Inputs,
    program: &Program,
    (ir, variables): (&ir::Program, &[(Var, Resource)]),
    profile: &Profile,
) -> Vec<BoundImage> {
    let find = |wanted| variables.iter().find(|&&(_, resource)| resource == wanted).map(|it| ir.variables.label(it.0));
    let is_pool = |resource| matches!(resource, Resource::TexturePool(_) | Resource::ImagePool(_));
    let mut binder = Binder { inputs, program, ir, profile, images: Vec::new() };
    binder.list(variables.iter().any(|&(_, resource)| is_pool(resource)));
    let mut scales = vec![program.texture_host.scale.unwrap_or(1.0)];
    for &(var, resource) in variables {
        if is_pool(resource) {
            binder.bind_pool(var, &find(Resource::SamplerPool).unwrap_or_default());
        }
        scales.push(handle_of(resource).and_then(|handle| binder.bind(var, handle)).unwrap_or(1.0));
    }
    if let Some(name) = find(Resource::Scales) {
        scales.resize(scales.len().next_multiple_of(4), 1.0);
        let words = Words(scales.into_iter().map(f32::to_bits).collect());
        binder.inputs.buffers.push(BufferInput { stage: ir.stage, name, element: 0, address: None, words });
    }
    binder.images
}

impl Binder<'_> {
    fn list(&mut self, may_be_pooled: bool) {
        let binary = &self.program.binary;
        for (types, is_storage) in [(&binary.textures, false), (&binary.images, true)] {
            for &(place, ty) in types {
                if self.images.iter().all(|image| (image.place, image.is_storage) != (place, is_storage)) {
                    let unbound =
                        format!("unbound_{}_{:x}", if is_storage { "image" } else { "texture" }, place.offset);
                    self.inputs.images.push(self.input(unbound.clone(), ty, is_storage, place));
                    self.images.push(BoundImage { place, ty, is_storage, unbound, views: Vec::new(), may_be_pooled });
                }
            }
        }
    }

    /// The position of what is listed at a place, or else under an index.
    fn find(&self, place: Option<BankPlace>, handle: u32, is_storage: bool) -> Option<usize> {
        let index = handle & ComposedHandle::TEXTURE_BITS;
        let has_index = |place| index != 0 && self.program.bank_word(place) & ComposedHandle::TEXTURE_BITS == index;
        let position = |is_it: &dyn Fn(BankPlace) -> bool| {
            self.images.iter().position(|image| image.is_storage == is_storage && is_it(image.place))
        };
        position(&|own| Some(own) == place).or_else(|| position(&has_index))
    }

    /// Gives the scale of the image that the variable gets, if the handle names one that is listed.
    fn bind(&mut self, var: Var, handle: ComposedHandle) -> Option<f32> {
        let image = self.ir.variables[var].kind.image()?;
        let value = handle.value(|place| self.program.bank_word(place));
        let whole = Some(handle.words[0].place).filter(|&place| handle == ComposedHandle::at(place));
        // A query sees a storage image as a texture.
        let position = self.find(whole, value, image.is_storage()).or_else(|| self.find(whole, value, true))?;
        let (BoundImage { place, ty: listed, is_storage, .. }, ty) = (&self.images[position], declared_type(image));
        let stated = self.program.texture_host.image_scales.iter().find(|it| (it.0, it.1) == (*place, *is_storage));
        let scale = stated.filter(|_| shape(*listed) == shape(ty)).map_or(1.0, |&(.., scale)| scale);
        let name = self.ir.variables.label(var);
        let mut input = self.input(name.clone(), ty, *is_storage, *place);
        input.size[..2].iter_mut().for_each(|length| *length = (*length as f32 * scale) as u32);
        self.inputs.images.push(input);
        if image.is_storage() == *is_storage {
            let ways = Ways::of(self.ir, var, self.profile);
            self.images[position].views.push(View { route: Route::Handle(value, whole), ty, name, scale, ways });
        }
        Some(scale)
    }

    fn bind_pool(&mut self, var: Var, samplers: &str) {
        let image = self.ir.variables[var].kind.image().expect("a pool of images");
        let (name, ty, is_storage) = (self.ir.variables.label(var), declared_type(image), image.is_storage());
        let ways = Ways::of(self.ir, var, self.profile);
        for element in 0..self.program.binary.pool_sizes.textures {
            let listed = self.find(None, element, is_storage).filter(|&it| shape(self.images[it].ty) == shape(ty));
            let place = listed.map_or(BankPlace { bank: 0, offset: 0 }, |it| self.images[it].place);
            self.inputs.images.push(ImageInput { element, ..self.input(name.clone(), ty, is_storage, place) });
            if let Some(position) = listed {
                let route = Route::Pool { element, samplers: samplers.to_owned() };
                self.images[position].views.push(View { route, ty, name: name.clone(), scale: 1.0, ways });
            }
        }
    }

    /// No two sides are alike but a cube's, so that a swap shows. A storage image's samples depend on its place.
    fn input(&self, name: String, ty: TextureType, is_storage: bool, place: BankPlace) -> ImageInput {
        let (size, faces) = match ty.dim {
            Dim::D1 | Dim::Buffer => ([5, 1, 1], 1),
            Dim::D2 => ([5, 4, 1], 1),
            Dim::D3 => ([3, 5, 4], 1),
            Dim::Cube => ([4, 4, 1], 6),
        };
        let samples = if is_storage { [4, 2, 8, 16][place.offset as usize / 4 % 4] } else { 4 };
        ImageInput {
            stage: self.ir.stage,
            name,
            element: 0,
            size,
            layers: faces * if ty.arrayed { 2 } else { 1 },
            levels: if is_storage || ty.multisampled || ty.dim == Dim::Buffer { 1 } else { 3 },
            samples: if ty.multisampled { samples } else { 1 },
            format: ty.format.filter(|_| is_storage),
            texels: Words::default(),
        }
    }
}
