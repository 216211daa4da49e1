//! What info.json says of a guest's texture, beyond the place of its handle.

use serde::Serialize;
use shadewright_recompiler::DescriptorInfo;
use shadewright_recompiler::front::maxwell::{ComposedHandle, Resource, Resources, TextureType};
use shadewright_recompiler::ir::TexelKind;

#[derive(Serialize)]
pub struct TextureInfo {
    /// For a descriptor that no place in a bank names.
    #[serde(skip_serializing_if = "Option::is_none")]
    holds: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    handle: Option<ComposedHandle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    view: Option<View>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale_offset: Option<u32>,
    /// Of the buffer of scales.
    #[serde(skip_serializing_if = "Option::is_none")]
    scales_bytes: Option<u32>,
}

/// In the words of a runtime file.
#[derive(Serialize)]
struct View {
    #[serde(rename = "type")]
    ty: String,
    texels: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'static str>,
}

impl View {
    fn new(ty: TextureType) -> Self {
        let (samples, layers) = (if ty.multisampled { "_ms" } else { "" }, if ty.arrayed { "_array" } else { "" });
        let texels = match ty.texel_kind {
            TexelKind::Float => "float",
            TexelKind::Signed => "signed",
            TexelKind::Unsigned => "unsigned",
        };
        Self { ty: format!("{}{samples}{layers}", ty.dim), texels, format: ty.format.map(|format| format.name()) }
    }
}

impl TextureInfo {
    pub fn new(descriptor: &DescriptorInfo, resources: &Resources) -> Self {
        let resource = resources.of(descriptor);
        let (holds, handle, ty) = match resource {
            Some(Resource::TextureView { handle, ty } | Resource::ImageView { handle, ty }) => {
                (None, Some(handle), Some(ty))
            }
            Some(Resource::TexturePool(ty) | Resource::ImagePool(ty)) => (Some("texture_pool"), None, Some(ty)),
            Some(Resource::SamplerPool) => (Some("sampler_pool"), None, None),
            Some(Resource::Scales) => (Some("scales"), None, None),
            _ => (None, None, None),
        };
        let scales_bytes = (resource == Some(Resource::Scales)).then(|| resources.scales_bytes());
        Self { holds, handle, view: ty.map(View::new), scale_offset: resources.scale_offset(descriptor), scales_bytes }
    }
}
