//! The inputs and outputs of an entry point: each a variable, or a member of a block.

use super::access::{Index, Place};
use super::layout::Number;
use super::view::{Global, Operands, View};
use rspirv::dr::Instruction;
use shadewright_vocabulary::{Shape, Slot};
use smallvec::SmallVec;
use spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass, Word};

#[derive(Clone)]
pub struct Port<'a> {
    pub variable: Global<'a>,
    pub member: Option<u32>,
    pub is_output: bool,
    pub builtin: Option<BuiltIn>,
    pub slot: Option<Slot>,
    pub patch: bool,
    /// The array over vertices, which `ty` is without.
    pub vertices: Option<&'a Instruction>,
    pub ty: Word,
    /// `None` for a struct, and where a specialisation constant decides.
    pub shape: Option<Shape>,
    pub stream: u32,
    pub xfb_buffer: Option<u32>,
    pub xfb_stride: Option<u32>,
    /// `None` too in an array of blocks, whose elements go to different buffers.
    pub xfb_offset: Option<u32>,
    pub viewport_relative: bool,
    route: Route,
}

/// The indices that lead from a variable to a port's type. `None` stands for any.
type Route = SmallVec<[Option<u32>; 4]>;

impl<'a> Port<'a> {
    pub fn gather(view: &View<'a>, model: ExecutionModel, variable: Global<'a>, ports: &mut Vec<Self>) {
        if !matches!(variable.class, StorageClass::Input | StorageClass::Output) {
            return;
        }
        let element = view.without_arrays(variable.pointee);
        let block = view
            .defined_by(element, Op::TypeStruct)
            .filter(|_| view.has((element, None), Decoration::Block) || view.builtin((element, Some(0))).is_some());
        let vertices = view.arrays(variable.pointee).next().filter(|_| is_per_vertex(view, model, variable, element));
        let arrays = view.arrays(variable.pointee).count();
        let port = |member: Option<u32>, ty: Word, arrays: usize| {
            let targets = [member.map(|member| (element, Some(member))), Some((variable.id, None))];
            let number = |decoration| targets.iter().flatten().find_map(|&target| view.number(target, decoration));
            let has = |decoration| targets.iter().flatten().any(|&target| view.has(target, decoration));
            let component = number(Decoration::Component).unwrap_or(0);
            Self {
                variable,
                member,
                is_output: variable.class == StorageClass::Output,
                builtin: targets.iter().flatten().find_map(|&target| view.builtin(target)),
                slot: number(Decoration::Location).map(|location| Slot { location, component }),
                patch: has(Decoration::Patch),
                vertices,
                ty,
                shape: shape_of(view, ty),
                stream: number(Decoration::Stream).unwrap_or(0),
                xfb_buffer: number(Decoration::XfbBuffer),
                xfb_stride: number(Decoration::XfbStride),
                xfb_offset: number(Decoration::Offset).filter(|_| member.is_none() || arrays == 0),
                viewport_relative: has(Decoration::ViewportRelativeNV),
                route: std::iter::repeat_n(None, arrays).chain(member.map(Some)).collect(),
            }
        };
        match (block, vertices) {
            (Some(block), _) => ports.extend(block.ids_from(0).zip(0..).map(|(ty, at)| port(Some(at), ty, arrays))),
            (None, Some(array)) => ports.push(port(None, array.id(0), 1)),
            (None, None) => ports.push(port(None, variable.pointee, 0)),
        }
    }

    /// The same ports with each struct, and each array of structs or blocks, taken apart. Each has its own location.
    pub fn leaves(view: &View<'a>, ports: &[Self]) -> Vec<Self> {
        let mut leaves = Vec::new();
        for ports in ports.chunk_by(|one, other| one.variable.id == other.variable.id) {
            let first = &ports[0];
            let ty = first.vertices.map_or(first.variable.pointee, |vertices| vertices.id(0));
            let route = first.vertices.map(|_| None).into_iter().collect();
            let (mut location, members) = (first.slot.map_or(0, |slot| slot.location), first.member.map(|_| ports));
            Self { ty, route, ..first.clone() }.split(view, members, &mut location, &mut leaves);
        }
        leaves
    }

    /// `members` are those of the block, until the way leads into it.
    fn split(self, view: &View<'a>, members: Option<&[Self]>, location: &mut u32, leaves: &mut Vec<Self>) {
        let has_struct = view.defined_by(view.without_arrays(self.ty), Op::TypeStruct).is_some();
        let Some(ty) = view.definition(self.ty).filter(|_| has_struct) else {
            let (shape, slot) = (shape_of(view, self.ty), self.slot.map(|slot| Slot { location: *location, ..slot }));
            *location = location.saturating_add(shape.as_ref().map_or(0, Shape::locations));
            return leaves.push(Self { shape, slot, ..self });
        };
        let route = |index| self.route.iter().copied().chain([Some(index)]).collect();
        if ty.op() != Op::TypeStruct {
            for index in 0..view.length(ty).unwrap_or(0).min(Slot::LOCATIONS) {
                Self { ty: ty.id(0), route: route(index), ..self.clone() }.split(view, members, location, leaves);
            }
            return;
        }
        for (member_type, index) in ty.ids_from(0).zip(0..) {
            *location = view.number((self.ty, Some(index)), Decoration::Location).unwrap_or(*location);
            let member = members.and_then(|members| members.get(index as usize)).unwrap_or(&self);
            Self { ty: member_type, route: route(index), ..member.clone() }.split(view, None, location, leaves);
        }
    }

    /// Whether its variable, or the member of a block that it is or lies in, has the decoration.
    pub fn has(&self, view: &View<'_>, decoration: Decoration) -> bool {
        view.has((self.variable.id, None), decoration)
            || self.member.is_some() && view.has((view.without_arrays(self.variable.pointee), self.member), decoration)
    }

    /// Whether an access to `place` touches this. One to a whole block touches every member.
    pub fn is_within(&self, place: &Place) -> bool {
        place.variable == self.variable.id
            && self.route.iter().zip(&place.path).all(|steps| match steps {
                (Some(own), Index::Constant(index)) => own == index,
                _ => true,
            })
    }

    /// The indices of `place` that choose within `ty`.
    pub fn inner_path<'p>(&self, place: &'p Place) -> &'p [Index] {
        place.path.get(self.route.len()..).unwrap_or_default()
    }

    pub fn is_captured(&self) -> bool {
        self.is_output && self.xfb_buffer.is_some() && self.xfb_offset.is_some()
    }

    /// The length of the outermost array, or 0.
    pub fn length(&self) -> u32 {
        self.shape.as_ref().and_then(|shape| shape.dims.first().copied()).unwrap_or(0)
    }
}

impl std::fmt::Display for Port<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} %{}", if self.is_output { "output" } else { "input" }, self.variable.id)?;
        match (self.builtin, self.member, self.slot) {
            (Some(builtin), ..) => write!(f, " ({builtin:?})"),
            (_, Some(member), _) => write!(f, " (member {member})"),
            (.., Some(slot)) => write!(f, " (location {}, component {})", slot.location, slot.component),
            _ => Ok(()),
        }
    }
}

fn is_per_vertex(view: &View<'_>, model: ExecutionModel, variable: Global<'_>, element: Word) -> bool {
    use BuiltIn::{ClipDistance, CullDistance, PointSize, Position};
    let target = (variable.id, None);
    let is_input = variable.class == StorageClass::Input;
    let stage_has_them = match model {
        ExecutionModel::TessellationControl => true,
        ExecutionModel::TessellationEvaluation | ExecutionModel::Geometry => is_input,
        ExecutionModel::MeshEXT | ExecutionModel::MeshNV => !is_input,
        _ => view.has(target, Decoration::PerVertexKHR),
    };
    stage_has_them
        && !view.has(target, Decoration::Patch)
        && !view.has((element, Some(0)), Decoration::Patch)
        && matches!(view.builtin(target), None | Some(Position | PointSize | ClipDistance | CullDistance))
}

fn shape_of(view: &View<'_>, ty: Word) -> Option<Shape> {
    let mut dims = view.arrays(ty).map(|array| view.length(array)).collect::<Option<SmallVec<_>>>()?;
    let mut inner = view.definition(view.without_arrays(ty))?;
    let matrix = inner.op() == Op::TypeMatrix;
    if matrix {
        dims.push(inner.literal(1)?);
        inner = view.definition(inner.id(0))?;
    }
    let mut lanes = 1;
    if inner.op() == Op::TypeVector {
        lanes = inner.literal(1)?;
        inner = view.definition(inner.id(0))?;
    }
    let Number { scalar, signed } = Number::of(inner)?;
    Some(Shape { scalar, signed, lanes, dims, matrix })
}

/// The 32-bit components that each scalar of `shape` takes, in order, by Vulkan's rules for assigning locations.
pub fn components(shape: &Shape, first: Slot) -> impl Iterator<Item = SmallVec<[Slot; 2]>> + use<> {
    let width = if shape.scalar.bits() == 64 { 2 } else { 1 };
    let lanes = shape.lanes;
    let locations = if lanes * width > 4 { 2 } else { 1 };
    (0..shape.vectors()).flat_map(move |vector| {
        (0..lanes).map(move |lane| {
            let start = first.component + lane * width;
            let location = first.location + vector * locations;
            (start..start + width).map(|at| Slot { location: location + at / 4, component: at % 4 }).collect()
        })
    })
}

/// Our name for a built-in.
pub fn builtin_name(builtin: BuiltIn) -> Option<shadewright_vocabulary::BuiltIn> {
    macro_rules! table {
        ($($same:ident)*; $($theirs:ident $ours:ident,)*) => {
            match builtin {
                $(BuiltIn::$same => Some(shadewright_vocabulary::BuiltIn::$same),)*
                $(BuiltIn::$theirs => Some(shadewright_vocabulary::BuiltIn::$ours),)*
                _ => None,
            }
        };
    }
    table! {
        Position PointSize ClipDistance CullDistance Layer ViewportIndex PrimitiveId VertexIndex InstanceIndex
        BaseVertex BaseInstance DrawIndex ViewIndex InvocationId TessLevelOuter TessLevelInner TessCoord FragCoord
        PointCoord FrontFacing HelperInvocation SampleId SamplePosition SampleMask FragDepth NumWorkgroups WorkgroupId
        LocalInvocationId GlobalInvocationId LocalInvocationIndex NumSubgroups SubgroupId SubgroupSize SubgroupEqMask
        SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask DeviceIndex;
        ViewportMaskNV ViewportMask, PatchVertices InputVertices, ShadingRateKHR ShadingRate, FragSizeEXT FragSize,
        PrimitiveShadingRateKHR PrimitiveShadingRate, FragStencilRefEXT FragStencilRef,
        BaryCoordKHR BaryCoord, BaryCoordNoPerspKHR BaryCoordNoPerspective,
        SubgroupLocalInvocationId SubgroupInvocationId,
    }
}
