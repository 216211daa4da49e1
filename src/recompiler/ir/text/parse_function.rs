//! Reads a function: its blocks, their terminators, and the names that may be used before they are defined.

use super::lexer::{Cursor, Kind, Parsed, Token};
use super::parse_declaration::VariableNames;
use super::qualifiers::Qualifiers;
use super::{Sites, constant, is_identifier, is_numbered_function};
use crate::ir::verifier::Site;
use crate::ir::{
    Block, Edge, Func, Function, Handle, LoopHint, Merge, Scalar, Terminator, Type, Value, Values, Variables,
};
use rustc_hash::FxHashMap;

/// The functions of a stage with their result types, gathered first so that calls can come before them.
pub struct Callees<'a>(FxHashMap<&'a str, (Func, Type)>);

impl<'a> Callees<'a> {
    pub fn scan(cursor: &Cursor<'a>) -> Parsed<Self> {
        let lines = cursor.lines().take_while(|line| !line[0].is("stage") || is_label(line));
        let mut headers: Vec<_> = lines.filter(|line| line[0].is("fn") && line.len() > 1 && !is_label(line)).collect();
        headers.sort_by_key(|header| !header[1].is("main"));
        let mut callees = FxHashMap::default();
        for (index, header) in headers.into_iter().enumerate() {
            let result = header.windows(2).find(|pair| pair[0].is("->")).and_then(|pair| pair[1].as_type());
            if callees.insert(header[1].text, (Func::new(index), result.unwrap_or(Type::VOID))).is_some() {
                return Err(header[1].fault(format!("the function `{}` is defined twice", header[1].text)));
            }
        }
        Ok(Self(callees))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, name: Token<'_>) -> Parsed<(Func, Type)> {
        self.0.get(name.text).copied().ok_or_else(|| name.unexpected("the name of a function"))
    }
}

fn is_label(line: &[Token<'_>]) -> bool {
    line[0].kind == Kind::Word && line[line.len() - 1].is(":")
}

pub struct FunctionParser<'a, 'p> {
    pub cursor: &'p mut Cursor<'a>,
    pub variables: &'p Variables,
    pub variable_names: &'p VariableNames<'a>,
    pub callees: &'p Callees<'a>,
    pub func: Function,
    handle: Func,
    sites: &'p mut Sites,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
    /// Uses that came before their definition. Until the function ends, the nth stands as the value `!n`.
    forward: Vec<Token<'a>>,
}

impl<'a, 'p> FunctionParser<'a, 'p> {
    pub fn parse(
        cursor: &'p mut Cursor<'a>,
        variables: &'p Variables,
        variable_names: &'p VariableNames<'a>,
        callees: &'p Callees<'a>,
        sites: &'p mut Sites,
    ) -> Parsed<(Func, Function)> {
        cursor.expect("fn")?;
        let name = cursor.take();
        if !is_identifier(name.text) {
            return Err(name.unexpected("the name of a function"));
        }
        let (handle, result) = callees.find(name)?;
        let mut func = Function::new(result);
        func.name = (!name.is("main") && !is_numbered_function(name.text)).then(|| name.text.into());
        sites.push((Site::Function(handle), name.offset));
        let (blocks, values, forward) = Default::default();
        let mut parser =
            Self { cursor, variables, variable_names, callees, func, handle, sites, blocks, values, forward };
        parser.signature()?;
        parser.scan_labels()?;
        for block in parser.func.blocks.handles() {
            parser.block(block)?;
        }
        parser.cursor.expect("}")?;
        parser.cursor.end_line()?;
        parser.resolve_forward_uses()?;
        Ok((handle, parser.func))
    }

    fn signature(&mut self) -> Parsed<()> {
        self.cursor.expect("(")?;
        self.parameters(Function::ENTRY)?;
        if self.cursor.accept("->") {
            self.cursor.take_type()?;
        }
        self.cursor.expect("{")?;
        self.cursor.end_line()
    }

    /// Makes the blocks, in the order of their labels. The entry needs none.
    fn scan_labels(&mut self) -> Parsed<()> {
        let lines = self.cursor.lines().take_while(|line| is_label(line) || !line[0].is("}") && !line[0].is("fn"));
        for (position, line) in lines.enumerate().filter(|(_, line)| is_label(line)) {
            let block = if position == 0 { Function::ENTRY } else { self.func.add_block() };
            if self.blocks.insert(line[0].text, block).is_some() {
                return Err(line[0].fault(format!("the block `{}` is defined twice", line[0].text)));
            }
        }
        Ok(())
    }

    /// Reads what follows a `(`, up to and with the `)`.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.cursor.accept(")") {
            return Ok(());
        }
        item(self)?;
        while self.cursor.accept(",") {
            item(self)?;
        }
        self.cursor.expect(")")
    }

    fn parameters(&mut self, block: Block) -> Parsed<()> {
        self.list(|parser| {
            let name = parser.cursor.take_kind(Kind::Value, "a parameter such as `%x: i32`")?;
            parser.cursor.expect(":")?;
            let param = parser.func.add_param(block, parser.cursor.take_type()?);
            parser.sites.push((Site::Value(parser.handle, param), name.offset));
            parser.define(name, param)
        })
    }

    fn at_label(&self) -> bool {
        self.cursor.lines().next().is_some_and(is_label)
    }

    fn label(&mut self, block: Block) -> Parsed<()> {
        let name = self.cursor.take();
        if self.cursor.accept("(") {
            if block == Function::ENTRY {
                return Err(name.fault("the first block takes the function's parameters, and has none of its own"));
            }
            self.parameters(block)?;
        }
        self.cursor.expect(":")?;
        self.cursor.end_line()
    }

    fn block(&mut self, block: Block) -> Parsed<()> {
        if self.at_label() {
            self.label(block)?;
        } else if block != Function::ENTRY {
            return Err(self.cursor.peek().unexpected("a label after the terminator"));
        }
        loop {
            let first = self.cursor.peek();
            if first.is("}") || first.kind == Kind::End || self.at_label() {
                return Err(first.unexpected("a terminator such as `return` or `jump`"));
            } else if let Some(terminator) = self.terminator()? {
                self.func.blocks[block].terminator = terminator;
                self.sites.push((Site::Terminator(self.handle, block), first.offset));
                return self.cursor.end_line();
            } else if let Some(merge) = self.merge()? {
                if std::mem::replace(&mut self.func.blocks[block].merge, merge) != Merge::None {
                    return Err(first.fault("the block already has a merge point"));
                }
            } else if self.cursor.accept("loop_control") {
                self.func.blocks[block].loop_hints = self.loop_hints()?;
            } else if self.cursor.accept("selection_control") {
                self.func.blocks[block].flatten =
                    Some(self.cursor.take().one_of(&["flatten", "dont_flatten"])? == "flatten");
            } else {
                let value = self.instruction()?;
                self.func.blocks[block].body.push(value);
                self.sites.push((Site::Value(self.handle, value), first.offset));
            }
            self.cursor.end_line()?;
        }
    }

    fn merge(&mut self) -> Parsed<Option<Merge>> {
        Ok(if self.cursor.accept("selection_merge") {
            Some(Merge::Selection(self.block_name()?))
        } else if self.cursor.accept("loop_merge") {
            let exit = self.block_name()?;
            Some(Merge::Loop { exit, latch: self.cursor.accept(",").then(|| self.block_name()).transpose()? })
        } else {
            None
        })
    }

    fn loop_hints(&mut self) -> Parsed<Vec<(LoopHint, u32)>> {
        let (mut given, mut hints) = (Qualifiers::parse(self.cursor)?, Vec::new());
        for &hint in LoopHint::ALL {
            let count =
                if hint.has_count() { given.number(hint.name())? } else { given.flag(hint.name())?.then_some(0) };
            hints.extend(count.map(|count| (hint, count)));
        }
        given.finish().map(|()| hints)
    }

    fn terminator(&mut self) -> Parsed<Option<Terminator>> {
        Ok(Some(if self.cursor.accept("unreachable") {
            Terminator::Unreachable
        } else if self.cursor.accept("discard") {
            Terminator::Discard
        } else if self.cursor.accept("terminate") {
            Terminator::Terminate
        } else if self.cursor.accept("return") {
            Terminator::Return((!self.cursor.at_line_end()).then(|| self.value()).transpose()?)
        } else if self.cursor.accept("jump") {
            Terminator::Jump(self.edge()?)
        } else if self.cursor.accept("branch") {
            Terminator::Branch { condition: self.value()?, edges: [self.next_edge()?, self.next_edge()?] }
        } else if self.cursor.accept("switch") {
            self.switch()?
        } else {
            return Ok(None);
        }))
    }

    fn switch(&mut self) -> Parsed<Terminator> {
        let selector = self.value()?;
        let (mut cases, mut edges) = (Vec::new(), vec![self.next_edge()?]);
        while self.cursor.accept(",") {
            cases.push(constant::parse_lane(self.cursor.take(), Scalar::I32)? as u32);
            self.cursor.expect(":")?;
            edges.push(self.edge()?);
        }
        Ok(Terminator::Switch { selector, cases, edges })
    }

    fn block_name(&mut self) -> Parsed<Block> {
        let name = self.cursor.take_kind(Kind::Word, "the name of a block")?;
        self.blocks.get(name.text).copied().ok_or_else(|| name.fault(format!("there is no block `{}`", name.text)))
    }

    fn next_edge(&mut self) -> Parsed<Edge> {
        self.cursor.expect(",")?;
        self.edge()
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let target = self.block_name()?;
        let args = if self.cursor.accept("(") { self.arguments()? } else { Values::new() };
        Ok(Edge { target, args })
    }

    /// Reads the values after a `(`, and the `)`.
    pub fn arguments(&mut self) -> Parsed<Values> {
        let mut args = Values::new();
        self.list(|parser| parser.value().map(|value| args.push(value)))?;
        Ok(args)
    }

    pub fn value(&mut self) -> Parsed<Value> {
        if self.cursor.peek().kind != Kind::Value {
            let (ty, lanes) = constant::parse(self.cursor)?;
            return Ok(self.func.constant_of_lanes(ty, &lanes));
        }
        let name = self.cursor.take();
        Ok(self.values.get(name.text).copied().unwrap_or_else(|| {
            self.forward.push(name);
            Value(!(self.forward.len() as u32 - 1))
        }))
    }

    /// `None` for a value that is defined further down.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        (value.index() < self.func.value_count()).then(|| self.func.ty(value))
    }

    /// The first of `values` that has not been defined yet.
    pub fn first_forward_use(&self, values: &[Value]) -> Option<Token<'a>> {
        values.iter().find_map(|value| self.forward.get(!value.0 as usize)).copied()
    }

    pub fn define(&mut self, name: Token<'a>, value: Value) -> Parsed<()> {
        match self.values.insert(name.text, value) {
            Some(_) => Err(name.fault(format!("`{}` is defined twice", name.text))),
            None => Ok(()),
        }
    }

    fn resolve_forward_uses(&mut self) -> Parsed<()> {
        let find = |name: &Token<'a>| {
            self.values.get(name.text).copied().ok_or_else(|| name.fault(format!("`{}` is never defined", name.text)))
        };
        let defined = self.forward.iter().map(find).collect::<Parsed<Vec<_>>>()?;
        let resolve = |value: Value| defined.get(!value.0 as usize).copied().unwrap_or(value);
        for value in (0..self.func.value_count()).map(Value::new) {
            for arg in self.func.args_mut(value) {
                *arg = resolve(*arg);
            }
        }
        for block in self.func.blocks.items_mut() {
            block.terminator.map_uses(resolve);
        }
        Ok(())
    }
}
