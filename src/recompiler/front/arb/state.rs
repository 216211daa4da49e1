//! The OpenGL state that an ARB program can bind, one vector at a time.

use crate::front::assembly::names;
use std::fmt;

/// One vector of OpenGL's state. It is displayed as a program spells it in full, such as `state.light[0].half`.
/// The specifications say what the four lanes of each hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum State {
    /// `state.material.FACE.PROPERTY`
    Material(Face, MaterialProperty),
    /// `state.light[n].PROPERTY`
    Light(u8, LightProperty),
    /// `state.lightmodel.ambient`
    LightModelAmbient,
    /// `state.lightmodel.FACE.scenecolor`
    SceneColor(Face),
    /// `state.lightprod[n].FACE.PROPERTY`, which is ambient, diffuse or specular.
    LightProduct(u8, Face, MaterialProperty),
    /// `state.texgen[n].eye.s`, with 0 to 3 for s, t, r and q.
    TexGenEye(u8, u8),
    /// `state.texgen[n].object.s`, likewise.
    TexGenObject(u8, u8),
    /// `state.texenv[n].color`
    TexEnvColor(u8),
    /// `state.fog.color`
    FogColor,
    /// `state.fog.params`
    FogParams,
    /// `state.clip[n].plane`
    ClipPlane(u8),
    /// `state.point.size`
    PointSize,
    /// `state.point.attenuation`
    PointAttenuation,
    /// `state.depth.range`
    DepthRange,
    /// `state.matrix.MATRIX.FORM.row[n]`
    MatrixRow(Matrix, MatrixForm, u8),
    /// No program can name it: (0, the height of the framebuffer, 0, 0), for `ARB_fragment_coord_origin_upper_left`.
    /// It is displayed as `state.framebuffer.height`.
    FramebufferHeight,
}

names! {
    /// A side of a polygon.
    Face { Front = "front", Back = "back", }
}

names! {
    /// A part of a material.
    MaterialProperty {
        Ambient = "ambient", Diffuse = "diffuse", Specular = "specular", Emission = "emission", Shininess = "shininess",
    }
}

names! {
    /// A part of a light.
    LightProperty {
        Ambient = "ambient", Diffuse = "diffuse", Specular = "specular", Position = "position",
        Attenuation = "attenuation", SpotDirection = "spot.direction", Half = "half",
    }
}

/// One of OpenGL's matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Matrix {
    /// `modelview[n]`
    ModelView(u8),
    /// `projection`
    Projection,
    /// `mvp`
    Mvp,
    /// `texture[n]`
    Texture(u8),
    /// `palette[n]`
    Palette(u8),
    /// `program[n]`
    Program(u8),
}

/// What is done to a matrix before its row is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum MatrixForm {
    /// Nothing.
    Plain,
    /// `inverse`
    Inverse,
    /// `transpose`
    Transpose,
    /// `invtrans`
    InverseTranspose,
}

pub(super) const PLANES: [&str; 4] = ["s", "t", "r", "q"];

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plane = |index: u8| PLANES.get(usize::from(index)).unwrap_or(&"?");
        f.write_str("state.")?;
        match *self {
            Self::Material(face, property) => write!(f, "material.{}.{}", face.name(), property.name()),
            Self::Light(n, property) => write!(f, "light[{n}].{}", property.name()),
            Self::LightModelAmbient => f.write_str("lightmodel.ambient"),
            Self::SceneColor(face) => write!(f, "lightmodel.{}.scenecolor", face.name()),
            Self::LightProduct(n, face, property) => write!(f, "lightprod[{n}].{}.{}", face.name(), property.name()),
            Self::TexGenEye(n, index) => write!(f, "texgen[{n}].eye.{}", plane(index)),
            Self::TexGenObject(n, index) => write!(f, "texgen[{n}].object.{}", plane(index)),
            Self::TexEnvColor(n) => write!(f, "texenv[{n}].color"),
            Self::FogColor => f.write_str("fog.color"),
            Self::FogParams => f.write_str("fog.params"),
            Self::ClipPlane(n) => write!(f, "clip[{n}].plane"),
            Self::PointSize => f.write_str("point.size"),
            Self::PointAttenuation => f.write_str("point.attenuation"),
            Self::DepthRange => f.write_str("depth.range"),
            Self::MatrixRow(matrix, form, row) => write!(f, "matrix.{matrix}{}.row[{row}]", form.suffix()),
            Self::FramebufferHeight => f.write_str("framebuffer.height"),
        }
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ModelView(n) => write!(f, "modelview[{n}]"),
            Self::Projection => f.write_str("projection"),
            Self::Mvp => f.write_str("mvp"),
            Self::Texture(n) => write!(f, "texture[{n}]"),
            Self::Palette(n) => write!(f, "palette[{n}]"),
            Self::Program(n) => write!(f, "program[{n}]"),
        }
    }
}

impl MatrixForm {
    fn suffix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Inverse => ".inverse",
            Self::Transpose => ".transpose",
            Self::InverseTranspose => ".invtrans",
        }
    }
}
