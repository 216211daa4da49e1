//! The names by which inputs refer to a stage's resources.

use crate::module::{Descriptor, View};
use shadewright_vocabulary::{Binding, DescriptorKind, suggestion};

/// The name of whatever is bound there, in any module.
pub fn binding_name(set: u32, binding: u32) -> String {
    format!("set{set}_binding{binding}")
}

/// The name of a buffer that has an address and no binding.
pub fn address_name(address: u64) -> String {
    format!("address_{address:x}")
}

/// A sampler may share its binding with a texture.
pub(crate) fn sampler_name(Binding { set, binding }: Binding) -> String {
    format!("{}_sampler", binding_name(set, binding))
}

fn binding_in(name: &str) -> Option<Binding> {
    let (set, binding) = name.strip_prefix("set")?.split_once("_binding")?;
    let (set, binding) = (set.parse().ok()?, binding.parse().ok()?);
    (binding_name(set, binding) == name).then_some(Binding { set, binding })
}

/// The variables of one module that descriptors stand behind.
pub(crate) struct Directory {
    pub variables: Vec<Listed>,
}

pub(crate) struct Listed {
    pub binding: Binding,
    pub is_sampler: bool,
    pub name: Option<String>,
    pub block: Option<String>,
}

impl Directory {
    pub fn new(view: &View<'_>) -> Self {
        let listed = |descriptor: Descriptor<'_>| {
            let is_buffer = matches!(descriptor.kind, DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer);
            let block = view.name((view.without_arrays(descriptor.variable.pointee), None)).filter(|_| is_buffer);
            Listed {
                binding: descriptor.binding,
                is_sampler: descriptor.kind == DescriptorKind::Sampler,
                name: view.name((descriptor.variable.id, None)).map(str::to_owned),
                block: block.map(str::to_owned),
            }
        };
        Self { variables: view.globals().filter_map(|global| Descriptor::new(view, global)).map(listed).collect() }
    }

    fn resources(&self) -> impl Iterator<Item = &Listed> {
        self.variables.iter().filter(|listed| !listed.is_sampler)
    }

    /// Several only for a block that several variables have.
    pub fn bindings_of(&self, name: &str) -> Vec<Binding> {
        let by_binding = binding_in(name).filter(|&binding| self.resources().any(|it| it.binding == binding));
        let by_variable = || self.resources().find(|it| it.name.as_deref() == Some(name)).map(|it| it.binding);
        if let Some(binding) = by_binding.or_else(by_variable) {
            return vec![binding];
        }
        let by_block = self.resources().filter(|it| it.block.as_deref() == Some(name));
        let mut bindings: Vec<_> = by_block.map(|it| it.binding).collect();
        bindings.sort_unstable();
        bindings.dedup();
        bindings
    }

    pub fn has(&self, name: &str) -> bool {
        !self.bindings_of(name).is_empty()
    }

    /// Whether it is a variable's name, and one that the IR's variable could have too.
    pub fn is_plain_name(&self, name: &str) -> bool {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && self.resources().any(|it| it.name.as_deref() == Some(name))
    }

    /// What a reader knows the resource at a binding as.
    pub fn title(&self, binding: Binding) -> String {
        let own =
            self.resources().filter(|it| it.binding == binding).find_map(|it| it.name.clone().or(it.block.clone()));
        own.unwrap_or_else(|| binding_name(binding.set, binding.binding))
    }
}

/// Says that none of these modules has a resource of this name, and what they have.
pub(super) fn unknown(directories: &[&Directory], name: &str) -> String {
    const MOST_LISTED: usize = 12;
    let all = || directories.iter().flat_map(|directory| directory.resources());
    let hint = suggestion(name, all().flat_map(|it| [&it.name, &it.block]).flatten().map(String::as_str));
    let missing = match binding_in(name) {
        Some(Binding { set, binding }) => format!("no buffer or image at set {set}, binding {binding}"),
        None if hint.is_empty() => format!("no buffer or image `{name}`"),
        None => return format!("no buffer or image `{name}`{hint}"),
    };
    let describe = |it: &Listed| {
        let name = it.name.as_ref().or(it.block.as_ref()).map(|name| format!("`{name}` at ")).unwrap_or_default();
        format!("{name}set {}, binding {}", it.binding.set, it.binding.binding)
    };
    let mut present: Vec<_> = all().take(MOST_LISTED).map(describe).collect();
    if all().count() > MOST_LISTED {
        present.push("more".to_owned());
    }
    if present.is_empty() { missing } else { format!("{missing} (there is {})", present.join(" and ")) }
}
