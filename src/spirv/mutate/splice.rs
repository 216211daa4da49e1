//! Calls code from another seed or from the generator, on the module's own values.

use super::editor::Editor;
use super::import::Importer;
use super::ratios;
use crate::dice::{RECORD, Records};
use crate::generate::{self, Device, Options};
use crate::module::{Operands, Parsed, View, code_of};
use crate::text::{Numbering, assemble};
use shadewright_vocabulary::{Scalar, Stage};
use spirv::{Op, StorageClass, Word};

impl Editor {
    /// A compute shader of a few statements, in numbers that this module has.
    pub fn generated_donor(&mut self) -> Option<Parsed> {
        let lacking = Scalar::ALL.iter().filter(|&&scalar| !self.computes_with(scalar));
        let device = Device {
            minor: self.minor_version().into(),
            subgroup_size: 8,
            has_geometry: false,
            has_tessellation: false,
            has_trinary_min_max: false,
            lacking_scalars: lacking.map(|&scalar| 1 << scalar as u32).sum(),
        };
        let options =
            Options { stage: Some(Stage::Compute), device: Some(device), without: u32::MAX, ..Options::default() };
        let records = 1 + self.dice.range(1..=ratios::MOST_GENERATED_STATEMENTS) as usize;
        let bytes: Vec<_> = (0..records * RECORD).map(|_| self.dice.bits() as u8).collect();
        let generated = generate::generate(&mut Records::new(&bytes), options);
        Parsed::from_words(&assemble(&generated.assembly, generated.minor, Numbering::Afresh).ok()?).ok()
    }

    /// `value`, changed by what one of the donor's functions computes.
    pub fn splice(&mut self, donor: &Parsed, mut value: Word) -> Option<Word> {
        let view = View::new(donor.module());
        let functions = view.module.functions.iter();
        let small = functions.filter(|function| code_of(function).count() <= ratios::MOST_SPLICED_INSTRUCTIONS);
        let head = self.dice.among(small)?.def.as_ref()?;
        let mut importer = Importer::new(self, &view);
        let (function, signature) = (importer.copy(head.result_id?)?, importer.copy(head.id(1))?);
        let (mut read, mut written) = (importer.variables, importer.written);
        let types: Vec<_> = self.global(signature)?.ids_from(0).collect();

        read.retain(|variable| !written.contains(variable));
        self.dice.shuffle(&mut read);
        for variable in read.into_iter().take(ratios::CONNECTED_VARIABLES) {
            let (pointer, ty) = self.any_scalar_in(variable)?;
            let fed = self.feed(ty)?;
            self.effect(Op::Store, &[pointer, fed]);
        }
        let mut operands = vec![function];
        for &parameter in &types[1..] {
            let argument = self.argument(parameter)?;
            written.extend(self.pointee(argument).map(|_| argument));
            operands.push(argument);
        }
        let result = self.value(Op::FunctionCall, types[0], &operands);

        if self.is_data(types[0]) {
            let scalar = self.any_scalar_of(result);
            value = self.blend(value, scalar)?;
        }
        self.dice.shuffle(&mut written);
        for variable in written.into_iter().take(ratios::CONNECTED_VARIABLES) {
            let (pointer, ty) = self.any_scalar_in(variable)?;
            let scalar = self.value(Op::Load, ty, &[pointer]);
            value = self.blend(value, scalar)?;
        }
        Some(value)
    }

    /// A pointer, and the type of the scalar that it points to.
    fn any_scalar_in(&mut self, variable: Word) -> Option<(Word, Word)> {
        let (path, ty) = self.path_to_scalar(self.pointee(variable)?.1);
        Some((self.pointer_into(variable, &path, ty)?, ty))
    }

    /// A scalar made of an earlier value. An integer may become an index, so it is 0 or 1.
    fn feed(&mut self, ty: Word) -> Option<Word> {
        let Some(source) = self.scalar_in_scope() else { return Some(self.tame_constant(ty)) };
        let value = self.convert(source, ty)?;
        if !self.numbers(ty)?.scalar.is_int() {
            return Some(value);
        }
        let one = self.splat(ty, 1);
        Some(self.value(Op::BitwiseAnd, ty, &[value, one]))
    }

    fn argument(&mut self, ty: Word) -> Option<Word> {
        if self.is_data(ty) {
            let (rest, (path, scalar)) = (self.tame_constant(ty), self.path_to_scalar(ty));
            let fed = self.feed(scalar)?;
            return Some(self.with_part(rest, &path, fed));
        }
        let pointee = self.global(ty)?.id(1);
        let is_local = self.pointer_type(StorageClass::Function, pointee) == ty;
        let class = if is_local { StorageClass::Function } else { StorageClass::Private };
        let (variable, value) = (self.variable(class, pointee, None), self.argument(pointee)?);
        self.effect(Op::Store, &[variable, value]);
        Some(variable)
    }
}
