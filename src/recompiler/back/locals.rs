//! Local and workgroup variables: arrays of scalars, or of the vectors by which they are accessed.

use super::memory::{Number, Pointer, View};
use super::{Id, Writer};
use crate::Error;
use crate::ir::{Array, Function, Place, Scalar, Type, Var, VariableKind};
use spirv::{Op, StorageClass};

/// What one instruction can list.
const MAX_CONSTITUENTS: usize = 65_532;

impl Writer<'_> {
    /// The lanes of each element.
    #[inline]
    pub(super) fn element_lanes(&self, var: Var, array: &Array) -> u32 {
        self.usage.var(var).vector_lanes().filter(|&lanes| array.length.is_multiple_of(lanes)).unwrap_or(1)
    }

    /// `ty` is a scalar or a whole element.
    pub(super) fn array_pointer(&mut self, func: &Function, place: Place, array: &Array, ty: Type) -> Pointer {
        let (var, pointee) = (place.access.var, self.ty(ty));
        let lanes = self.element_lanes(var, array);
        if self.e.variables[var].views[0].id == 0 {
            self.e.variables[var].views[0] = self.declare_array(var, array, lanes);
        }
        let view = self.e.variables[var].views[0];
        let is_one_element = array.length == lanes && array.specialised_length.is_none();
        if is_one_element && ty.lanes() == lanes {
            return Pointer { id: view.id, pointee };
        }
        let (element, lane) = if u32::from(place.access.stride).is_multiple_of(lanes) && !is_one_element {
            (self.position(func, place, 0, lanes), Number::Known(place.access.offset % lanes))
        } else {
            let scalar = self.position(func, place, 0, 1);
            if is_one_element { (Number::Known(0), scalar) } else { self.divide(scalar, lanes) }
        };
        let id = if ty.lanes() == lanes {
            let chain = [view.id, self.index(element)];
            self.shared_value(Op::AccessChain, view.pointer, &chain)
        } else {
            let (pointer, lane) = (self.pointer(self.e.variables[var].class, pointee), self.index(lane));
            let chain = if is_one_element { &[view.id, lane][..] } else { &[view.id, self.index(element), lane] };
            self.shared_value(Op::AccessChain, pointer, chain)
        };
        Pointer { id, pointee }
    }

    fn declare_array(&mut self, var: Var, array: &Array, lanes: u32) -> View {
        let class = match self.program.variables[var].kind {
            VariableKind::Workgroup(_) => StorageClass::Workgroup,
            _ if self.usage.var(var).named_outside_main => StorageClass::Private,
            _ => StorageClass::Function,
        };
        self.e.variables[var].class = class;
        let element_type = Type::new(array.scalar, lanes);
        let element = self.ty(element_type);
        let ty = match array.specialised_length {
            Some(spec) => {
                let scalars = self.spec_constant(spec);
                let length = self.elements_for(scalars, lanes);
                self.array_with_length(element, length)
            }
            None if array.length == lanes => element,
            None => self.array(element, array.length / lanes),
        };
        let initialiser = match &self.program.variables[var].contents {
            Some(contents) => Some(self.contents(ty, element_type, contents)),
            None => array.zeroed.then(|| self.shared_constant(Op::ConstantNull, ty, &[])),
        };
        let id = if class == StorageClass::Function {
            let (pointer, id) = (self.pointer(class, ty), self.id());
            self.e.locals.put_parts(Op::Variable, &[pointer, id, class as u32], initialiser.as_slice());
            id
        } else {
            self.global(class, ty, initialiser)
        };
        View { id, pointer: self.pointer(class, element) }
    }

    /// The constant that counts the vectors which hold so many scalars.
    fn elements_for(&mut self, scalars: Id, lanes: u32) -> Id {
        if lanes == 1 {
            return scalars;
        }
        let [spare, divisor] = [lanes - 1, lanes].map(|word| self.word(word));
        let rounded = self.spec_operation(Op::IAdd, Scalar::I32, &[scalars, spare]);
        self.spec_operation(Op::UDiv, Scalar::I32, &[rounded, divisor])
    }

    fn contents(&mut self, ty: Id, element: Type, bits: &[u64]) -> Id {
        let elements = || bits.chunks(element.lanes() as usize);
        if elements().len() == 1 {
            return self.constant(element, false, bits);
        } else if elements().len() > MAX_CONSTITUENTS {
            self.refuse(Error::TooLarge { what: "elements in the contents of a local", limit: MAX_CONSTITUENTS });
            return 0;
        }
        // All are declared first, so that the second round only finds them.
        elements().for_each(|lanes| _ = self.constant(element, false, lanes));
        let (id, start) = (self.id(), self.e.globals.open(Op::ConstantComposite));
        self.e.globals.extend([ty, id]);
        for lanes in elements() {
            let constituent = self.constant(element, false, lanes);
            self.e.globals.push(constituent);
        }
        self.e.globals.close(start);
        id
    }
}
