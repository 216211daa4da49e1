//! The text of a module, section by section, and of the function that is being written.

use super::Generator;
use super::memory::Place;
use super::routine::Scope;
use super::types::Ty;
use super::values::Value;
use std::collections::BTreeSet;
use std::fmt::Display;

#[derive(Default)]
pub(super) struct Module {
    /// Of SPIR-V.
    pub minor: u32,
    capabilities: BTreeSet<&'static str>,
    extensions: BTreeSet<&'static str>,
    imports: BTreeSet<&'static str>,
    interface: String,
    modes: String,
    /// And what says where the module came from.
    pub strings: String,
    pub names: String,
    pub decorations: String,
    pub declarations: String,
    pub functions: Vec<String>,
    /// Types and constants, whose ids spell what they are.
    declared: BTreeSet<String>,
    next_id: u32,
    next_binding: u32,
    /// The set and the binding of the latest descriptor.
    last_place: [u32; 2],
    pub has_push_constants: bool,
    pub has_device_addresses: bool,
    pub has_vulkan_memory_model: bool,
}

#[derive(Default)]
pub(super) struct Function {
    entry: String,
    variables: String,
    pub code: String,
    /// The label of the block in hand.
    pub block: String,
    /// Those that dominate the end of the code.
    pub values: Vec<Value>,
    pub places: Vec<Place>,
    /// A small integer that differs between invocations.
    pub lane: String,
    pub scope: Scope,
    /// The block in hand has its terminator. Only routines keep track of that.
    pub has_ended: bool,
    /// The function's own comes first.
    pub debug_scopes: Vec<String>,
    pub debug_declarations: String,
}

impl Module {
    pub fn new(minor: u32) -> Self {
        Self { minor, capabilities: ["Shader"].into(), ..Self::default() }
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.next_id += 1;
        format!("%{stem}{}", self.next_id)
    }

    /// They leave gaps, as those of real shaders do.
    pub fn next_spec_id(&self) -> u32 {
        self.next_id
    }

    pub fn require(&mut self, capabilities: &[&'static str]) {
        self.capabilities.extend(capabilities);
    }

    pub fn extend_with(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    /// For an extension that is core from that minor version on.
    pub fn extend_before(&mut self, minor: u32, extension: &'static str) {
        if self.minor < minor {
            self.extend_with(extension);
        }
    }

    pub fn requires(&self, capability: &str) -> bool {
        self.capabilities.contains(capability)
    }

    pub fn use_vulkan_memory_model(&mut self) {
        self.require(&["VulkanMemoryModel"]);
        self.extend_before(5, "SPV_KHR_vulkan_memory_model");
        self.has_vulkan_memory_model = true;
    }

    /// The id of a set of extended instructions.
    pub fn import(&mut self, set: &'static str) -> String {
        self.imports.insert(set);
        import_id(set)
    }

    pub fn mode(&mut self, op: &str, mode: impl Display) {
        self.modes += &format!("Op{op} %main {mode}\n");
    }

    pub fn decorate(&mut self, id: impl Display, decoration: impl Display) {
        self.decorations += &format!("OpDecorate {id} {decoration}\n");
    }

    pub fn decorate_member(&mut self, id: impl Display, member: usize, decoration: impl Display) {
        self.decorations += &format!("OpMemberDecorate {id} {member} {decoration}\n");
    }

    /// Does nothing if `id` is declared already.
    pub fn declare(&mut self, id: String, definition: impl Display) -> String {
        if self.declared.insert(id.clone()) {
            self.declarations += &format!("{id} = Op{definition}\n");
        }
        id
    }

    pub fn is_declared(&self, id: &str) -> bool {
        self.declared.contains(id)
    }

    pub fn string(&mut self, text: &str) -> String {
        let letters: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
        let id = format!("%string_{letters}");
        if self.declared.insert(id.clone()) {
            self.strings += &format!("{id} = OpString \"{text}\"\n");
        }
        id
    }

    pub fn declare_fresh(&mut self, stem: &str, definition: impl Display) -> String {
        let id = self.fresh(stem);
        self.declare(id, definition)
    }

    pub fn void(&mut self) -> String {
        self.declare("%void".to_owned(), "TypeVoid")
    }

    pub fn signature(&mut self, result: &str, params: &[String]) -> String {
        let id = format!("%fn{}", format!("{result}{}", params.concat()).replace('%', "_"));
        self.declare(id, format!("TypeFunction {result} {}", params.join(" ")).trim_end())
    }

    pub fn pointer(&mut self, class: &str, pointee: impl Display) -> String {
        let pointee = pointee.to_string();
        self.declare(format!("%{class}_{}", &pointee[1..]), format_args!("TypePointer {class} {pointee}"))
    }

    pub fn global(&mut self, stem: &str, class: &str, pointee: impl Display, initialiser: Option<&Value>) -> String {
        let (ty, initialiser) = (self.pointer(class, pointee), initialiser.map_or("", |value| &value.id));
        let id = self.declare_fresh(stem, format!("Variable {ty} {class} {initialiser}").trim_end());
        if self.minor >= 4 || matches!(class, "Input" | "Output") {
            self.interface += &format!(" {id}");
        }
        id
    }

    /// A variable with a binding. The inputs know it by its id without the `%`.
    pub fn descriptor(&mut self, stem: &str, class: &str, pointee: impl Display) -> String {
        self.last_place = [self.next_id % 2, self.next_binding];
        self.next_binding += 1;
        self.second_declaration(stem, class, pointee)
    }

    /// A variable at the binding of the latest descriptor.
    pub fn second_declaration(&mut self, stem: &str, class: &str, pointee: impl Display) -> String {
        let (id, [set, binding]) = (self.global(stem, class, pointee, None), self.last_place);
        self.names += &format!("OpName {id} \"{}\"\n", &id[1..]);
        self.decorate(&id, format_args!("DescriptorSet {set}"));
        self.decorate(&id, format_args!("Binding {binding}"));
        id
    }

    pub fn text(&self, model: &str) -> String {
        let Self { interface, modes, strings, names, decorations, declarations, .. } = self;
        let functions = self.functions.concat();
        let capabilities = self.capabilities.iter().map(|name| format!("OpCapability {name}\n"));
        let extensions = self.extensions.iter().map(|name| format!("OpExtension \"{name}\"\n"));
        let imports = self.imports.iter().map(|set| format!("{} = OpExtInstImport \"{set}\"\n", import_id(set)));
        let preamble: String = capabilities.chain(extensions).chain(imports).collect();
        let addressing = if self.has_device_addresses { "PhysicalStorageBuffer64" } else { "Logical" };
        let memory = if self.has_vulkan_memory_model { "Vulkan" } else { "GLSL450" };
        format!(
            "{preamble}OpMemoryModel {addressing} {memory}\nOpEntryPoint {model} %main \"main\"{interface}\n\
             {modes}{strings}{names}{decorations}{declarations}{functions}"
        )
    }
}

fn import_id(set: &str) -> String {
    format!("%{}", set.replace('.', "_"))
}

impl Generator {
    /// Gives the function that was being written.
    pub fn begin_function(&mut self) -> Function {
        let entry = self.module.fresh("entry");
        let function = Function { block: entry.clone(), entry, ..Function::default() };
        let outer = std::mem::replace(&mut self.function, function);
        self.function.lane = self.load_lane();
        self.describe_function();
        outer
    }

    /// Adds the function in hand to the module, and goes on with `outer`. Each parameter is an id and its type.
    pub fn end_function(&mut self, outer: Function, id: &str, result: &str, control: &str, parameters: &[[String; 2]]) {
        let types: Vec<_> = parameters.iter().map(|[_, ty]| ty.clone()).collect();
        let signature = self.module.signature(result, &types);
        let parameters: String =
            parameters.iter().map(|[id, ty]| format!("{id} = OpFunctionParameter {ty}\n")).collect();
        let code = self.annotated_code(id);
        let Function { entry, variables, .. } = std::mem::replace(&mut self.function, outer);
        self.module.functions.push(format!(
            "{id} = OpFunction {result} {control} {signature}\n{parameters}{entry} = OpLabel\n{variables}{code}OpFunctionEnd\n"
        ));
    }

    pub fn local(&mut self, initialiser: &Value) -> String {
        let (id, ty) = (self.module.fresh("local"), self.module.pointer("Function", &initialiser.ty));
        self.function.variables += &format!("{id} = OpVariable {ty} Function {initialiser}\n");
        id
    }

    /// One without an initialiser, which must be written before it is read.
    pub fn blank_local(&mut self, ty: impl Display) -> String {
        let (id, ty) = (self.module.fresh("local"), self.module.pointer("Function", ty));
        self.function.variables += &format!("{id} = OpVariable {ty} Function\n");
        id
    }

    /// An instruction without a result.
    pub fn effect(&mut self, instruction: impl Display) {
        self.function.code += &format!("Op{instruction}\n");
    }

    pub fn define(&mut self, id: &str, instruction: impl Display) {
        self.function.code += &format!("{id} = Op{instruction}\n");
    }

    /// An instruction whose result is no data, such as a pointer.
    pub fn handle(&mut self, op: &str, ty: impl Display, operands: impl Display) -> String {
        let id = self.module.fresh("v");
        self.define(&id, format!("{op} {ty} {operands}").trim_end());
        id
    }

    pub fn op(&mut self, op: &str, ty: &Ty, operands: impl Display) -> Value {
        Value { id: self.handle(op, ty, operands), ty: ty.clone() }
    }

    pub fn label(&mut self, label: &str) {
        self.define(label, "Label");
        label.clone_into(&mut self.function.block);
        self.function.has_ended = false;
    }
}
