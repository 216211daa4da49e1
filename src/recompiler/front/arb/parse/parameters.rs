//! Constants, `program.*` and `state.*`, alone and in `PARAM` arrays.

use super::{Parser, Symbol, limits};
use crate::front::arb::state::PLANES;
use crate::front::arb::syntax::{LightProperty, MaterialProperty, Matrix, MatrixForm, Parameter, State};
use crate::front::assembly::Outcome;
use smallvec::{SmallVec, smallvec};
use std::ops::RangeInclusive;

type Parameters = SmallVec<[Parameter; 4]>;

impl Parser<'_> {
    /// What follows `PARAM name`.
    pub fn parameter_definition(&mut self) -> Outcome<Symbol> {
        if !self.cursor.eat(b'[') {
            self.cursor.expect(b'=')?;
            return self.parameter().map(Symbol::Parameter);
        }
        let at = self.cursor.at();
        let has_size = self.cursor.peek() != b']';
        let size = has_size.then(|| self.cursor.number_below(limits::ELEMENTS + 1, "an array's size")).transpose()?;
        b"]={".iter().try_for_each(|&sign| self.cursor.expect(sign))?;
        let mut elements = Vec::new();
        while elements.is_empty() || self.cursor.eat(b',') {
            let at = self.cursor.at();
            elements.extend(self.parameters()?);
            at.check_limit(self.elements + elements.len(), limits::ELEMENTS as usize, "elements of arrays")?;
        }
        self.cursor.expect(b'}')?;
        if let Some(size) = size.filter(|&size| size as usize != elements.len()) {
            return Err(at.illegal(format!("the array has the size {size}, and is given {}", elements.len())));
        }
        self.elements += elements.len();
        self.program.arrays.push(elements);
        Ok(Symbol::Array(self.program.arrays.len() as u32 - 1))
    }

    pub fn is_at_parameter(&self) -> bool {
        matches!(self.cursor.peek(), b'{' | b'.' | b'0'..=b'9')
            || matches!(self.cursor.peek_word(), "program" | "state")
    }

    pub fn parameter(&mut self) -> Outcome<Parameter> {
        let at = self.cursor.at();
        match self.parameters()?[..] {
            [only] => Ok(only),
            _ => Err(at.illegal("only an array can be bound to several vectors")),
        }
    }

    fn parameters(&mut self) -> Outcome<Parameters> {
        if self.cursor.eat_word("state") {
            self.state()
        } else if self.cursor.eat_word("program") {
            let bank = self.require_member("`env` or `local`", |word| match word {
                "env" => Some(Parameter::Env as fn(u32) -> Parameter),
                "local" => Some(Parameter::Local),
                _ => None,
            })?;
            Ok(self.range(limits::PARAMETERS, "a parameter's number")?.map(bank).collect())
        } else if self.cursor.eat(b'{') {
            let mut lanes = [self.signed_number()?, 0.0, 0.0, 1.0];
            for lane in &mut lanes[1..] {
                if self.cursor.eat(b',') {
                    *lane = self.signed_number()?;
                }
            }
            self.cursor.expect(b'}')?;
            Ok(smallvec![Parameter::Constant(lanes)])
        } else {
            Ok(smallvec![Parameter::Constant([self.signed_number()?; 4])])
        }
    }

    /// Passes any sign, and says whether it was a minus.
    pub fn sign(&mut self) -> bool {
        !self.cursor.eat(b'+') && self.cursor.eat(b'-')
    }

    fn signed_number(&mut self) -> Outcome<f32> {
        let (is_negative, text) = (self.sign(), self.cursor.peek_decimal());
        let size: f32 = text.parse().map_err(|_| self.cursor.expected("a number"))?;
        self.cursor.advance(text.len());
        Ok(if is_negative { -size } else { size })
    }

    /// `[n]` or `[first..last]`
    fn range(&mut self, end: u32, what: &str) -> Outcome<RangeInclusive<u32>> {
        self.cursor.expect(b'[')?;
        let (at, first) = (self.cursor.at(), self.cursor.number_below(end, what)?);
        let last = if self.cursor.eat_signs("..") { self.cursor.number_below(end, what)? } else { first };
        self.cursor.expect(b']')?;
        if last < first { Err(at.illegal("the range ends before it starts")) } else { Ok(first..=last) }
    }

    /// One of the `.word`s in `choices`.
    fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Outcome<T> {
        self.cursor.expect(b'.')?;
        let chosen = self.cursor.take(|word| choices.iter().find(|(name, _)| *name == word));
        chosen.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let names: Vec<String> = choices.iter().map(|(name, _)| format!("`{name}`")).collect();
            self.cursor.expected(&names.join(" or "))
        })
    }

    fn state(&mut self) -> Outcome<Parameters> {
        self.cursor.expect(b'.')?;
        let start = self.cursor;
        let state = match (self.cursor.require("a kind of state", Some)?, self.is_vertex()) {
            ("matrix", _) => return self.matrix_rows(),
            ("material", _) => {
                State::Material(self.face(), self.require_member("a material's property", MaterialProperty::from_name)?)
            }
            ("light", _) => State::Light(self.light()?, self.light_property()?),
            ("lightmodel", _) if self.has_member("ambient") => State::LightModelAmbient,
            ("lightmodel", _) => {
                let face = self.face();
                self.choice(&[("scenecolor", State::SceneColor(face))])?
            }
            ("lightprod", _) => {
                use MaterialProperty::{Ambient, Diffuse, Specular};
                let choices = [Ambient, Diffuse, Specular].map(|property| (property.name(), property));
                State::LightProduct(self.light()?, self.face(), self.choice(&choices)?)
            }
            ("fog", _) => self.choice(&[("color", State::FogColor), ("params", State::FogParams)])?,
            ("texgen", true) => {
                let (unit, is_eye) = (self.coordinate_set()? as u8, self.choice(&[("eye", true), ("object", false)])?);
                let plane = self.choice(&[0, 1, 2, 3].map(|plane: u8| (PLANES[usize::from(plane)], plane)))?;
                if is_eye { State::TexGenEye(unit, plane) } else { State::TexGenObject(unit, plane) }
            }
            ("clip", true) => {
                let plane = self.index(limits::CLIP_PLANES, "a clip plane")? as u8;
                self.choice(&[("plane", State::ClipPlane(plane))])?
            }
            ("point", true) => self.choice(&[("size", State::PointSize), ("attenuation", State::PointAttenuation)])?,
            ("texenv", false) => {
                let unit = self.optional_index(limits::COORDINATES, "a texture unit")? as u8;
                self.choice(&[("color", State::TexEnvColor(unit))])?
            }
            ("depth", false) => self.choice(&[("range", State::DepthRange)])?,
            _ => return Err(start.expected("a kind of state that this kind of program has")),
        };
        Ok(smallvec![Parameter::State(state)])
    }

    fn light(&mut self) -> Outcome<u8> {
        Ok(self.index(limits::LIGHTS, "a light")? as u8)
    }

    fn light_property(&mut self) -> Outcome<LightProperty> {
        if self.has_member("spot") {
            return self.choice(&[("direction", LightProperty::SpotDirection)]);
        }
        self.require_member("a light's property", LightProperty::from_name)
    }

    fn matrix_rows(&mut self) -> Outcome<Parameters> {
        const NUMBER: &str = "a matrix's number";
        self.cursor.expect(b'.')?;
        let start = self.cursor;
        let matrix = match self.cursor.require("a matrix", Some)? {
            "modelview" => Matrix::ModelView(self.optional_index(limits::MATRICES, NUMBER)? as u8),
            "projection" => Matrix::Projection,
            "mvp" => Matrix::Mvp,
            "texture" => Matrix::Texture(self.coordinate_set()? as u8),
            "palette" => Matrix::Palette(self.index(limits::MATRICES, NUMBER)? as u8),
            "program" => Matrix::Program(self.index(limits::MATRICES, NUMBER)? as u8),
            _ => return Err(start.expected("a matrix")),
        };
        let form = self.member(|word| match word {
            "inverse" => Some(MatrixForm::Inverse),
            "transpose" => Some(MatrixForm::Transpose),
            "invtrans" => Some(MatrixForm::InverseTranspose),
            _ => None,
        });
        let rows = if self.has_member("row") { self.range(4, "a row")? } else { 0..=3 };
        let form = form.unwrap_or(MatrixForm::Plain);
        Ok(rows.map(|row| Parameter::State(State::MatrixRow(matrix, form, row as u8))).collect())
    }
}
