//! Specialisation constants and layouts, both ways. Each has a line, which starts with its number: `S0` or `T0`.

use super::constant::{parse_lane, print_lane};
use super::lexer::{Cursor, Kind, Parsed};
use super::qualifiers::{Qualifiers, print_flag, print_optional, print_unless};
use crate::ir::{Layout, LayoutData, Length, Op, Program, Scalar, Spec, SpecConstant, SpecOrigin};
use smallvec::SmallVec;
use std::fmt::{self, Write};

pub fn print(out: &mut impl Write, program: &Program) -> fmt::Result {
    for (spec, constant) in program.spec_constants.iter() {
        write!(out, "{spec:?} = spec {} ", constant.scalar)?;
        print_constant(out, constant)?;
        out.write_char('\n')?;
    }
    for (layout, data) in program.layouts.iter() {
        write!(out, "{layout:?} = layout ")?;
        print_layout(out, data)?;
        out.write_char('\n')?;
    }
    Ok(())
}

fn print_constant(out: &mut impl Write, constant: &SpecConstant) -> fmt::Result {
    print_lane(out, constant.scalar, constant.default)?;
    match &constant.origin {
        SpecOrigin::Fixed => Ok(()),
        SpecOrigin::Chosen { id, signed, name } => {
            write!(out, " id={id}")?;
            print_flag(out, "signed", *signed)?;
            print_optional(out, "name", name.as_deref())
        }
        SpecOrigin::Derived(op, operands) => {
            write!(out, " = {op}")?;
            operands.iter().try_for_each(|operand| write!(out, " {operand:?}"))
        }
    }
}

fn print_layout(out: &mut impl Write, data: &LayoutData) -> fmt::Result {
    match data {
        LayoutData::Value(ty) => write!(out, "{ty}"),
        LayoutData::Matrix { ty, stride, row_major } => {
            write!(out, "{ty} stride={stride}")?;
            print_flag(out, "row_major", *row_major)
        }
        LayoutData::Attribute => out.write_str("attribute"),
        LayoutData::Array { element, length, stride } => {
            match length {
                Length::Fixed(length) => write!(out, "{element:?}[{length}]"),
                Length::Specialised(spec) => write!(out, "{element:?}[{spec:?}]"),
                Length::Unbounded => write!(out, "{element:?}[]"),
            }?;
            print_unless(out, "stride", *stride, 0)
        }
        LayoutData::Struct { members, is_block } => {
            let members: Vec<_> = members.iter().map(|(offset, member)| format!("{offset}: {member:?}")).collect();
            write!(out, "{{{}}}", members.join(", "))?;
            print_flag(out, "block", *is_block)
        }
    }
}

/// Reads the lines of both tables, if there are any.
pub fn parse(cursor: &mut Cursor<'_>, program: &mut Program) -> Parsed<()> {
    while cursor.peek().kind == Kind::Word && cursor.peek_at(1).is("=") {
        let name = cursor.take();
        cursor.expect("=")?;
        let position = match cursor.take().one_of(&["spec", "layout"])? {
            "spec" => format!("{:?}", program.spec_constants.push(parse_constant(cursor)?)),
            _ => format!("{:?}", program.layouts.push(parse_layout(cursor)?)),
        };
        if !name.is(&position) {
            return Err(name.unexpected(&format!("its position (`{position}`)")));
        }
        cursor.end_line()?;
    }
    Ok(())
}

fn parse_constant(cursor: &mut Cursor<'_>) -> Parsed<SpecConstant> {
    let scalar = cursor.take().one_of(Scalar::ALL)?;
    let default = parse_lane(cursor.take(), scalar)?;
    if cursor.accept("=") {
        let word = cursor.take();
        let op = Op::from_name(word.text).ok_or_else(|| word.unexpected("an operation"))?;
        let mut operands = SmallVec::new();
        while !cursor.at_line_end() {
            operands.push(Spec(cursor.take().numbered('S')?));
        }
        return Ok(SpecConstant { scalar, default, origin: SpecOrigin::Derived(op, operands) });
    }
    let mut given = Qualifiers::parse(cursor)?;
    let origin = match given.number("id")? {
        None => SpecOrigin::Fixed,
        Some(id) => {
            let name = given.value("name")?.map(|name| name.text.into());
            SpecOrigin::Chosen { id, signed: given.flag("signed")?, name }
        }
    };
    given.finish().map(|()| SpecConstant { scalar, default, origin })
}

fn parse_layout(cursor: &mut Cursor<'_>) -> Parsed<LayoutData> {
    let first = cursor.take();
    let mut data = match first.as_type() {
        Some(ty) if ty.is_matrix() => LayoutData::Matrix { ty, stride: 0, row_major: false },
        Some(ty) => LayoutData::Value(ty),
        None if first.is("attribute") => LayoutData::Attribute,
        None if first.is("{") => LayoutData::Struct { members: parse_members(cursor)?.into(), is_block: false },
        None => LayoutData::Array { element: Layout(first.numbered('T')?), length: parse_length(cursor)?, stride: 0 },
    };
    let mut given = Qualifiers::parse(cursor)?;
    match &mut data {
        LayoutData::Matrix { stride, row_major, .. } => {
            (*stride, *row_major) = (given.required("stride")?.number()?, given.flag("row_major")?);
        }
        LayoutData::Array { stride, .. } => *stride = given.number("stride")?.unwrap_or(0),
        LayoutData::Struct { is_block, .. } => *is_block = given.flag("block")?,
        LayoutData::Value(_) | LayoutData::Attribute => {}
    }
    given.finish().map(|()| data)
}

fn parse_members(cursor: &mut Cursor<'_>) -> Parsed<Vec<(u32, Layout)>> {
    let mut members = Vec::new();
    while !cursor.accept("}") {
        if !members.is_empty() {
            cursor.expect(",")?;
        }
        let offset = cursor.take().number()?;
        cursor.expect(":")?;
        members.push((offset, Layout(cursor.take().numbered('T')?)));
    }
    Ok(members)
}

fn parse_length(cursor: &mut Cursor<'_>) -> Parsed<Length> {
    cursor.expect("[")?;
    if cursor.accept("]") {
        return Ok(Length::Unbounded);
    }
    let token = cursor.take();
    let length = match token.text.starts_with('S') {
        true => Length::Specialised(Spec(token.numbered('S')?)),
        false => Length::Fixed(token.number()?),
    };
    cursor.expect("]").map(|()| length)
}
