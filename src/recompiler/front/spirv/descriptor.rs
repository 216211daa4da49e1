//! Buffers, push constants, images and samplers.

use super::decoration::Decorations;
use super::error::{Result, ensure, malformed, unsupported};
use super::limits;
use super::memory::widen_coherence;
use super::reader::Instruction;
use super::translator::Translator;
use super::types::{Kind, Ty};
use crate::ir::text::is_identifier;
use crate::ir::{
    Binding, Buffer, Count, Descriptor, Dim, Format, Image, ImageUse, Scalar, TexelKind, Var, VariableKind, Visibility,
};
use spirv::{Decoration, ImageFormat, StorageClass};
use std::sync::Arc;

impl Translator<'_> {
    /// What the variable `id`, of a storage class that the host fills, becomes.
    pub fn resource(&self, id: u32, ty: Ty, class: StorageClass) -> Result<VariableKind> {
        match class {
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {}
            StorageClass::PushConstant => {
                let start = self.types.members(ty).iter().filter_map(|member| member.offset).min().unwrap_or(0);
                return Ok(VariableKind::PushConstants { start: start & !3, end: self.block_size(ty)? });
            }
            class => return Err(unsupported!("storage class {class:?}")),
        }
        let decorations = self.decorations.of(id);
        let (ty, count, specialised_count) = match self.types[ty].kind {
            Kind::Array { element, length, specialised, .. } => {
                (element, length.map_or(Count::Unbounded, Count::Array), specialised)
            }
            _ => (ty, Count::Single, None),
        };
        let binding = decorations.get(Decoration::Binding).ok_or_else(|| malformed!("a descriptor has no Binding"))?;
        let set = decorations.get(Decoration::DescriptorSet).unwrap_or(0);
        let descriptor = Descriptor { binding: Some(Binding { set, binding }), count, specialised_count };
        let info = &self.types[ty];
        match (info.kind, class == StorageClass::UniformConstant) {
            (Kind::Sampler, true) => Ok(VariableKind::Sampler(descriptor)),
            (Kind::Image { declaration, combined }, true) => {
                let inst = Instruction::at(self.words, declaration as usize)?;
                let image = self.image(&inst, combined, descriptor, decorations);
                image.map(VariableKind::Image).map_err(|error| error.at(inst.offset))
            }
            (Kind::Struct { id, .. }, false) => {
                let buffer = Buffer { descriptor, ..Buffer::new(self.block_size(ty)?) };
                if class == StorageClass::Uniform && !self.decorations.of(id).has(Decoration::BufferBlock) {
                    return Ok(VariableKind::Uniform(buffer));
                }
                let coherent = info.coherent || decorations.has(Decoration::Coherent);
                let volatile = info.volatile || decorations.has(Decoration::Volatile);
                let aliased = decorations.has(Decoration::Aliased);
                Ok(VariableKind::Storage(Buffer { coherent, volatile, aliased, ..buffer }))
            }
            (Kind::Array { .. }, _) => Err(unsupported!("an array of arrays of descriptors")),
            _ => Err(malformed!("a variable of the storage class {class:?} cannot have this type")),
        }
    }

    fn block_size(&self, ty: Ty) -> Result<u32> {
        ensure!(matches!(self.types[ty].kind, Kind::Struct { .. }), "a block is not a struct");
        limits::BUFFER_BYTES.check(self.types[ty].bytes)?;
        Ok((self.types[ty].bytes as u32).next_multiple_of(4))
    }

    fn image(
        &self,
        inst: &Instruction,
        combined: bool,
        descriptor: Descriptor,
        decorations: &Decorations,
    ) -> Result<Image> {
        let [_, sampled_type, _, depth, arrayed, multisampled, sampled] = inst.words()?;
        let source_dim = inst.enumerant(2, "image dimension", spirv::Dim::from_u32)?;
        let dim = match source_dim {
            spirv::Dim::Dim1D => Dim::D1,
            spirv::Dim::Dim2D | spirv::Dim::DimSubpassData => Dim::D2,
            spirv::Dim::Dim3D => Dim::D3,
            spirv::Dim::DimCube => Dim::Cube,
            spirv::Dim::DimBuffer => Dim::Buffer,
            other => return Err(unsupported!("image dimension {other:?}")),
        };
        let texel = &self.types[self.types.get(sampled_type)?];
        let mut texel_kind = match texel.kind {
            Kind::Scalar { scalar: Scalar::F32, .. } => TexelKind::Float,
            Kind::Scalar { scalar: Scalar::I32 | Scalar::I64, signed: true } => TexelKind::Signed,
            Kind::Scalar { scalar: Scalar::I32 | Scalar::I64, signed: false } => TexelKind::Unsigned,
            _ => return Err(unsupported!("an image whose texels are neither 32-bit numbers nor 64-bit integers")),
        };
        let usage = if source_dim == spirv::Dim::DimSubpassData {
            let index = decorations.get(Decoration::InputAttachmentIndex);
            ImageUse::InputAttachment {
                index: index.ok_or_else(|| unsupported!("an input attachment without an index"))?,
            }
        } else if sampled == 2 {
            let format = storage_format(inst)?;
            // Vulkan takes the sign of a texel from its format.
            let formatted = format.map_or(texel_kind, Format::texel_kind);
            ensure!(formatted.scalar() == texel_kind.scalar(), "an image's format does not fit its texels");
            texel_kind = formatted;
            let (coherent, volatile) = (decorations.has(Decoration::Coherent), decorations.has(Decoration::Volatile));
            ImageUse::Storage { format, coherent, volatile }
        } else if combined && dim != Dim::Buffer {
            ImageUse::Combined
        } else {
            ImageUse::Texture
        };
        Ok(Image {
            descriptor,
            usage,
            dim,
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            depth: depth == 1,
            texel_kind,
            aliased: matches!(usage, ImageUse::Storage { .. }) && decorations.has(Decoration::Aliased),
            visibility: Visibility::default(),
            wide: texel.has_64_bits,
            relaxed: decorations.has(Decoration::RelaxedPrecision),
        })
    }

    /// Declares the resource behind the variable `id`, which holds a `ty`, or finds the one that it aliases.
    pub fn declare_resource(&mut self, id: u32, ty: Ty, kind: VariableKind) -> Result<Var> {
        let block = match self.types[ty].kind {
            Kind::Array { element, .. } if !kind.is_addressed() => element,
            _ => ty,
        };
        let layout = kind.is_byte_addressed().then(|| self.block_layout(block)).flatten();
        let (binding, mut alias_of) = (kind.descriptor().and_then(|descriptor| descriptor.binding), None);
        for &var in self.roots.bindings.get(&binding).filter(|_| !kind.is_addressed()).into_iter().flatten() {
            self.budget.spend(1)?;
            let known = &mut self.program.variables[var];
            if absorb(&mut known.kind, &kind) {
                alias_of = Some(var);
                // Push constants cannot be declared twice.
                known.layout.take_if(|own| binding.is_none() && layout != Some(*own));
                if known.layout == layout || binding.is_none() {
                    return Ok(var);
                }
                break;
            }
        }
        let is_bound = !kind.is_addressed() && alias_of.is_none();
        let var = self.declare_variable(kind)?;
        (self.program.variables[var].layout, self.program.variables[var].alias_of) = (layout, alias_of);
        if is_bound {
            self.roots.bindings.entry(binding).or_default().push(var);
            self.program.variables[var].name =
                self.name_of(id).filter(|name| self.roots.names.insert(Arc::clone(name)));
        }
        Ok(var)
    }

    /// Gives all declarations of one buffer what any of them has.
    pub fn finish_aliases(&mut self) {
        let variables = &mut self.program.variables;
        let aliases: Vec<(Var, Var)> = variables.iter().filter_map(|(var, it)| Some((var, it.alias_of?))).collect();
        for &(alias, principal) in &aliases {
            let kind = variables[alias].kind.clone();
            absorb(&mut variables[principal].kind, &kind);
        }
        for (alias, principal) in aliases {
            variables[alias].kind = variables[principal].kind.clone();
        }
    }

    /// The `OpName` of `id`, if the IR can spell it.
    pub fn name_of(&self, id: u32) -> Option<Arc<str>> {
        let (name, _) = Instruction::at(self.words, *self.declarations.names.get(id)? as usize).ok()?.string(1).ok()?;
        Some(name.as_str()).filter(|name| is_identifier(name)).map(Arc::from)
    }
}

fn storage_format(inst: &Instruction) -> Result<Option<Format>> {
    match inst.enumerant(7, "image format", ImageFormat::from_u32)? {
        ImageFormat::Unknown => Ok(None),
        source => {
            let format = Format::ALL.iter().copied().find(|format| format.spirv() == source);
            format.map(Some).ok_or_else(|| unsupported!("image format {source:?}"))
        }
    }
}

/// Widens `known` to stand for `alias` too, if one variable can.
fn absorb(known: &mut VariableKind, alias: &VariableKind) -> bool {
    match (known, alias) {
        (VariableKind::Uniform(known), VariableKind::Uniform(alias))
        | (VariableKind::Storage(known), VariableKind::Storage(alias)) => {
            known.descriptor.count = match (known.descriptor.count, alias.descriptor.count) {
                _ if known.descriptor.specialised_count != alias.descriptor.specialised_count => return false,
                (Count::Single, Count::Single) => Count::Single,
                (Count::Single, _) | (_, Count::Single) => return false,
                (Count::Array(known), Count::Array(alias)) => Count::Array(known.max(alias)),
                _ => Count::Unbounded,
            };
            known.size = known.size.max(alias.size);
            widen_coherence(&mut known.coherent, &mut known.visibility, alias.coherent.then_some(alias.visibility));
            known.volatile |= alias.volatile;
            known.aliased |= alias.aliased;
            true
        }
        (VariableKind::PushConstants { start, end }, &VariableKind::PushConstants { start: from, end: to }) => {
            (*start, *end) = (from.min(*start), to.max(*end));
            true
        }
        (known, alias) => known == alias,
    }
}
