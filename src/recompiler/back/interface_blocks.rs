//! The blocks and structs in which a source declared its inputs and outputs, so that it links as it did.

use super::attributes::Target;
use super::{Id, Writer};
use crate::ir::{Attribute, Layout, LayoutData, Layouts, Length, Role, Shape, Var, VariableKind};
use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

type Members<'a> = SmallVec<[(Var, &'a Attribute); 8]>;

/// A struct, and the position of a member.
type Holder = (Layout, u32);

/// An interface variable that can be declared whole.
struct Whole<'a> {
    layouts: &'a Layouts,
    /// The attributes that the layout has yet to reach.
    remaining: &'a [(Var, &'a Attribute)],
    /// The struct, if that is a block.
    block: Option<Layout>,
    /// Only then can members have locations of their own.
    is_lone_block: bool,
    /// The first attribute in each member of the block, or in the whole struct.
    leaders: SmallVec<[&'a Attribute; 8]>,
    shapes: SmallVec<[(Layout, &'a Shape); 8]>,
    next_location: Option<u32>,
    /// Some attribute has another precision than its leader, so the members that hold them must say which is relaxed.
    has_mixed_precision: bool,
    /// Each innermost member of a struct, and whether all the attributes there are relaxed.
    holders: SmallVec<[(Holder, bool); 8]>,
}

impl<'a> Whole<'a> {
    fn of(layouts: &'a Layouts, root: Layout, members: &'a [(Var, &'a Attribute)]) -> Option<Self> {
        let mut innermost = root;
        while let LayoutData::Array { element, .. } = layouts[innermost] {
            innermost = element;
        }
        let LayoutData::Struct { is_block, .. } = layouts[innermost] else { return None };
        let (block, is_lone_block) = (is_block.then_some(innermost), is_block && innermost == root);
        let (leaders, shapes, holders, next_location, has_mixed_precision) = Default::default();
        let mut whole = Self {
            layouts,
            remaining: members,
            block,
            is_lone_block,
            leaders,
            shapes,
            next_location,
            has_mixed_precision,
            holders,
        };
        whole.visit(root, (root, 0), 0, false)?;

        let first = members.first()?.1;
        let capture = members.iter().find_map(|(_, member)| member.capture).map(|it| (it.buffer, it.stride));
        let agrees = |(position, (_, member)): (u32, &(Var, &Attribute))| {
            member.member.is_some_and(|own| own.position == position)
                && (member.per_vertex, member.patch, member.stream) == (first.per_vertex, first.patch, first.stream)
                && member.capture.is_none_or(|own| Some((own.buffer, own.stride)) == capture)
                && matches!(member.role, Role::Generic(_)) == matches!(first.role, Role::Generic(_))
        };
        (whole.remaining.is_empty() && (0..).zip(members).all(agrees)).then_some(whole)
    }

    /// `None` if the attributes do not make up the layout. A direct one is a member of a lone block.
    fn visit(&mut self, layout: Layout, holder: Holder, leader: usize, is_direct: bool) -> Option<()> {
        match self.layouts[layout] {
            LayoutData::Attribute => {
                self.note_precision(holder, leader)?;
                self.visit_attribute(layout, leader, is_direct)
            }
            LayoutData::Array { element, length: Length::Fixed(length), .. } => {
                (0..length).try_for_each(|_| self.visit(element, holder, leader, false))
            }
            LayoutData::Struct { ref members, .. } if !members.is_empty() => {
                let is_block = Some(layout) == self.block;
                members.iter().enumerate().try_for_each(|(nth, &(_, member))| {
                    self.next_location.take_if(|_| is_block && self.is_lone_block);
                    let leader = if is_block { nth } else { leader };
                    self.visit(member, (layout, nth as u32), leader, is_block && self.is_lone_block)
                })
            }
            _ => None,
        }
    }

    fn note_precision(&mut self, holder: Holder, leader: usize) -> Option<()> {
        let is_relaxed = self.remaining.first()?.1.relaxed;
        self.has_mixed_precision |= self.leaders.get(leader).is_some_and(|leader| leader.relaxed != is_relaxed);
        match self.holders.iter_mut().find(|(known, _)| *known == holder) {
            Some((_, are_all_relaxed)) => *are_all_relaxed &= is_relaxed,
            None => self.holders.push((holder, is_relaxed)),
        }
        Some(())
    }

    /// What is said of the variable or the block's member that `leader` starts.
    fn qualifiers_of(&self, leader: &Attribute) -> Attribute {
        Attribute { relaxed: leader.relaxed && !self.has_mixed_precision, ..leader.clone() }
    }

    fn visit_attribute(&mut self, layout: Layout, leader: usize, is_direct: bool) -> Option<()> {
        let attribute = self.remaining.split_off_first()?.1;
        if leader == self.leaders.len() {
            self.leaders.push(attribute);
        }
        let qualifiers = |it: &Attribute| (it.interpolation, it.sampling, it.invariant);
        let is_placed = match attribute.role {
            Role::BuiltIn(builtin) => is_direct && builtin.belongs_to_vertex(),
            Role::Generic(slot) => {
                let expected = self.next_location.replace(slot.location + attribute.shape.locations());
                expected.is_none_or(|expected| expected == slot.location) && (is_direct || slot.component == 0)
            }
        };
        let earlier = self.shapes.iter().find(|&&(other, _)| other == layout).map(|&(_, shape)| shape);
        self.shapes.extend(earlier.is_none().then_some((layout, &attribute.shape)));
        let fits = earlier.is_none_or(|shape| *shape == attribute.shape)
            && qualifiers(attribute) == qualifiers(self.leaders[leader])
            && (is_direct || attribute.capture.is_none())
            && attribute.blend_index == 0;
        (is_placed && fits).then_some(())
    }
}

impl<'a> Writer<'a> {
    /// The variable that an attribute is a member of, if it is whole.
    pub(super) fn source_block(&mut self, var: Var, class: StorageClass, attribute: &Attribute) -> Option<Id> {
        let root = attribute.member?.of;
        if self.e.variables[var].path.is_some() {
            return Some(self.e.variables[var].block).filter(|&id| id != 0);
        }
        let members = self.members_of(root, class);
        members.iter().for_each(|&(member, _)| self.e.variables[member].path = Some([0; 2]));
        let whole = Whole::of(&self.program.layouts, root, &members)?;
        let (first, mut remaining) = (members[0].1, &members[..]);
        let element = self.interface_type(root, &mut remaining, &mut SmallVec::new(), var);
        let ty = self.per_vertex(class, first, element);
        let id = self.global(class, ty, None);
        if !whole.is_lone_block {
            self.decorate_role(Target::Variable(id), first.role);
        }
        if let Some(block) = whole.block {
            let block = self.interface_struct(block, var, &[]);
            self.decorate(block, Decoration::Block, &[]);
            for (member, leader) in (0..).zip(&whole.leaders) {
                if whole.is_lone_block {
                    self.decorate_role(Target::Member(block, member), leader.role);
                }
                self.qualify(Target::Member(block, member), class, &whole.qualifiers_of(leader));
            }
            let is_of_vertices = first.per_vertex && self.program.stage == crate::ir::Stage::Fragment;
            for (applies, decoration) in [(first.patch, Decoration::Patch), (is_of_vertices, Decoration::PerVertexKHR)]
            {
                if applies {
                    self.decorate(id, decoration, &[]);
                }
            }
        } else {
            self.qualify(Target::Variable(id), class, &whole.qualifiers_of(first));
        }
        for &((layout, member), _) in
            whole.holders.iter().filter(|&&(_, is_relaxed)| is_relaxed && whole.has_mixed_precision)
        {
            let holder = self.interface_struct(layout, var, &[]);
            self.decorate_member(holder, member, Decoration::RelaxedPrecision, &[]);
        }
        self.decorate_destination(id, first.stream, members.iter().find_map(|(_, member)| member.capture));
        for &(member, attribute) in &members {
            self.e.variables[member].block = id;
            if matches!(attribute.role, Role::Generic(_)) {
                self.require_for_attribute(attribute);
            }
        }
        Some(id)
    }

    fn members_of(&self, root: Layout, class: StorageClass) -> Members<'a> {
        let member = |(var, variable): (Var, &'a crate::ir::Variable)| match (&variable.kind, class) {
            (VariableKind::Input(it), StorageClass::Input) | (VariableKind::Output(it), StorageClass::Output) => {
                it.member.is_some_and(|member| member.of == root).then_some((var, it))
            }
            _ => None,
        };
        let mut members: Members = self.program.variables.iter().filter_map(member).collect();
        members.sort_unstable_by_key(|(_, attribute)| attribute.member.map(|member| member.position));
        members
    }

    /// Each variable, named by one of its members, has struct types of its own.
    fn interface_struct(&mut self, layout: Layout, owner: Var, members: &[Id]) -> Id {
        self.interned(Op::TypeStruct, &[0, layout.0, owner.0], |w| w.new_type(Op::TypeStruct, members))
    }

    /// Notes the path to each attribute on the way.
    fn interface_type(
        &mut self,
        layout: Layout,
        remaining: &mut &[(Var, &Attribute)],
        path: &mut SmallVec<[u32; 8]>,
        owner: Var,
    ) -> Id {
        let mut visit = |w: &mut Self, index: u32, part: Layout| {
            path.push(index);
            let ty = w.interface_type(part, remaining, path, owner);
            path.pop();
            ty
        };
        match self.program.layouts[layout] {
            LayoutData::Array { element, length: Length::Fixed(length), .. } => {
                let element = (0..length).fold(0, |_, index| visit(self, index, element));
                self.array(element, length)
            }
            LayoutData::Struct { ref members, .. } => {
                let types: SmallVec<[Id; 8]> = (0..).zip(&**members).map(|(nth, it)| visit(self, nth, it.1)).collect();
                self.interface_struct(layout, owner, &types)
            }
            _ => {
                let &(var, attribute) = remaining.split_off_first().expect("the whole has been checked");
                let start = self.e.member_paths.len() as u32;
                self.e.member_paths.extend_from_slice(path);
                self.e.variables[var].path = Some([start, start + path.len() as u32]);
                self.shape_type(&attribute.shape)
            }
        }
    }
}
