//! Instructions that only compute. Those that the emitter writes too are left to round trips.

use super::types::{Home, Number, Shape, Ty};
use super::values::{Value, list};
use super::{Generator, ratios};
use shadewright_vocabulary::Scalar;
use std::fmt::Display;

/// With how many operands each takes, all of the result's type.
const OF_FLOATS: [(&str, usize); 9] = [
    ("Round", 1),
    ("FSign", 1),
    ("Normalize", 1),
    ("Step", 2),
    ("Reflect", 2),
    ("FMix", 3),
    ("NClamp", 3),
    ("SmoothStep", 3),
    ("FaceForward", 3),
];

/// The formats of `Pack` and `Unpack`, with their lanes.
const PACKED: [(&str, u32); 4] = [("Snorm4x8", 4), ("Unorm4x8", 4), ("Snorm2x16", 2), ("Unorm2x16", 2)];

impl Generator {
    fn any_vector(&mut self, accepts: fn(Scalar) -> bool) -> (Number, u32, Ty) {
        let (number, lanes) = (self.any_number(accepts), self.dice.range(1..=4));
        (number, lanes, self.vector(number, lanes))
    }

    pub fn glsl(&mut self, name: impl Display, ty: &Ty, operands: impl Display) -> Value {
        let set = self.module.import("GLSL.std.450");
        self.op("ExtInst", ty, format_args!("{set} {name} {operands}"))
    }

    /// With `count` operands of one type.
    fn glsl_of(&mut self, name: impl Display, result: &Ty, operand: &Ty, count: usize) -> Value {
        let operands = self.values(operand, count);
        self.glsl(name, result, operands)
    }

    pub fn extended(&mut self) {
        let (number, lanes, ty) = self.any_vector(Scalar::is_float);
        let scalar = self.scalar(number);
        let is_compute = self.is_compute();
        let value = match self.dice.below(if is_compute { 24 } else { 12 }) {
            0..9 => {
                let (name, count) = self.dice.pick(&OF_FLOATS);
                self.glsl_of(name, &ty, &ty, count)
            }
            9 => self.glsl_of("Length", &scalar, &ty, 1),
            10 => self.glsl_of("Distance", &scalar, &ty, 2),
            11 => {
                let ty = self.vector(number, 3);
                self.glsl_of("Cross", &ty, &ty, 2)
            }
            12 => {
                let ((.., ty), name) =
                    (self.any_vector(|it| it == Scalar::F32), self.dice.pick(&["Radians", "Degrees"]));
                self.glsl_of(name, &ty, &ty, 1)
            }
            13 => {
                let (.., ty) = self.any_vector(Scalar::is_int);
                self.glsl_of("SSign", &ty, &ty, 1)
            }
            14 => {
                let ratios = [0.25, 0.75, 1.5].map(|ratio| number.scalar.float_bits(ratio));
                let operands = format!("{} {}", self.values(&ty, 2), self.lanes_among(number, 1, &ratios));
                self.glsl("Refract", &ty, operands)
            }
            15 | 16 => self.scaled(number, lanes, &ty),
            17..20 => return self.split(lanes, &ty),
            20 | 21 => self.packing(),
            _ if self.device.is_some_and(|device| !device.has_trinary_min_max) => self.packing(),
            _ => self.trinary(),
        };
        self.result(value);
    }

    fn scaled(&mut self, number: Number, lanes: u32, ty: &Ty) -> Value {
        let exponent = Number { signed: true, ..self.any_number(Scalar::is_int) };
        let most = match number.scalar {
            Scalar::F16 => 15,
            Scalar::F32 => 127,
            _ => 1023,
        };
        // A power above `most + 1` is undefined, whatever it scales.
        let powers =
            [0, 1, -1, 5, -6, most - 7, 8 - most, most, most + 1, -most, -most - 3, -2 * most].map(|it| it as u64);
        let operands = format!("{} {}", self.value(ty), self.lanes_among(exponent, lanes, &powers));
        self.glsl("Ldexp", ty, operands)
    }

    /// `Modf` and `Frexp`, into a struct or through a pointer.
    fn split(&mut self, lanes: u32, ty: &Ty) {
        let name = self.dice.pick(&["Modf", "Frexp"]);
        let second = if name == "Modf" { ty.clone() } else { self.vector(Number::I32, lanes) };
        let whole = self.value(ty);
        if self.dice.chance(ratios::STRUCT_RESULT) {
            let pair = self.structure(&[ty.clone(), second], Home::Local);
            let both = self.glsl(format_args!("{name}Struct"), &pair, whole);
            return self.result(both);
        }
        let place = self.own_variable(&second);
        let first = self.glsl(name, ty, format_args!("{whole} {}", place.base));
        for part in [first, self.load(&place)] {
            self.result(part);
        }
    }

    fn packing(&mut self) -> Value {
        let (format, unpacked, packed) = match self.dice.maybe(ratios::NORMALISED_PACKING, &PACKED) {
            Some((format, lanes)) => (format, self.vector(Number::F32, lanes), self.scalar(Number::U32)),
            None => ("Double2x32", self.vector(Number::U32, 2), self.scalar(Number::of(Scalar::F64))),
        };
        if self.dice.chance(ratios::PACK) {
            self.glsl_of(format_args!("Pack{format}"), &packed, &unpacked, 1)
        } else {
            self.glsl_of(format_args!("Unpack{format}"), &unpacked, &packed, 1)
        }
    }

    fn trinary(&mut self) -> Value {
        const SET: &str = "SPV_AMD_shader_trinary_minmax";
        self.module.extend_with(SET);
        let ((number, _, ty), set) = (self.any_vector(|_| true), self.module.import(SET));
        let kind = if number.scalar.is_float() { "F" } else { self.dice.pick(&["U", "S"]) };
        let (name, operands) = (self.dice.pick(&["Min", "Max", "Mid"]), self.values(&ty, 3));
        self.op("ExtInst", &ty, format_args!("{set} {kind}{name}3AMD {operands}"))
    }

    pub fn linear_algebra(&mut self) {
        let number = self.any_number(Scalar::is_float);
        let [rows, inner, columns] = [(); 3].map(|()| self.dice.range(2..=4));
        // Shapes are rows and columns, and a scalar or a vector has one column.
        let (op, result, factors): (_, _, &[_]) = match self.dice.below(11) {
            0 => ("Transpose", (columns, rows), &[(rows, columns)]),
            1 => ("OuterProduct", (rows, columns), &[(rows, 1), (columns, 1)]),
            2 => ("VectorTimesScalar", (rows, 1), &[(rows, 1), (1, 1)]),
            3 => ("MatrixTimesScalar", (rows, columns), &[(rows, columns), (1, 1)]),
            4 => ("VectorTimesMatrix", (columns, 1), &[(rows, 1), (rows, columns)]),
            5 => ("MatrixTimesVector", (rows, 1), &[(rows, columns), (columns, 1)]),
            6 => ("MatrixTimesMatrix", (rows, columns), &[(rows, inner), (inner, columns)]),
            7 | 8 => ("Determinant", (1, 1), &[(rows, rows)]),
            _ => ("MatrixInverse", (rows, rows), &[(rows, rows)]),
        };
        let mut of_shape = |&(rows, columns): &(u32, u32)| {
            if columns == 1 { self.vector(number, rows) } else { self.matrix(number, rows, columns) }
        };
        let (ty, factors): (_, Vec<_>) = (of_shape(&result), factors.iter().map(of_shape).collect());
        let operands = list(&factors.iter().map(|ty| self.value(ty)).collect::<Vec<_>>());
        let is_extended = matches!(op, "Determinant" | "MatrixInverse");
        let value = if is_extended { self.glsl(op, &ty, operands) } else { self.op(op, &ty, operands) };
        self.result(value);
    }

    /// Core instructions with operands of mixed types, or with two results.
    pub fn core(&mut self) {
        let (number, lanes, ty) = self.any_vector(Scalar::is_int);
        let (other, bits) = (self.any_number(Scalar::is_int), u64::from(number.scalar.bits()));
        let (op, ty, operands) = match self.dice.below(8) {
            0 | 1 => {
                let half = self.vector(Number::of(number.scalar), lanes);
                let op = self.dice.pick(&["IAddCarry", "ISubBorrow", "UMulExtended", "SMulExtended"]);
                (op, self.structure(&[half.clone(), half.clone()], Home::Local), self.values(&half, 2))
            }
            2 => {
                let op = self.dice.pick(&["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]);
                let operands = format!("{} {}", self.value(&ty), self.lanes_among(other, lanes, &[0, 1, 3, bits - 1]));
                (op, ty, operands)
            }
            3 if other.scalar != number.scalar => {
                let op = if other.signed { "SConvert" } else { self.dice.pick(&["UConvert", "SConvert"]) };
                (op, self.vector(other, lanes), self.values(&ty, 1))
            }
            3 | 4 => {
                let words = self.vector(Number::U32, lanes);
                ("BitCount", self.vector(other, lanes), self.values(&words, 1))
            }
            5 => {
                let ty = self.vector(Number::I32, lanes);
                let field = [(); 2].map(|()| self.lanes_among(other, 1, &[0, 1, 7, 16]));
                let operands = format!("{} {}", self.value(&ty), list(&field));
                (self.dice.pick(&["BitFieldSExtract", "BitFieldUExtract"]), ty, operands)
            }
            _ => {
                let ty = self.vector(Number::F32, lanes);
                let operand = self.values(&ty, 1);
                ("QuantizeToF16", ty, operand)
            }
        };
        self.give(op, &ty, operands);
    }

    pub fn dot_product(&mut self) {
        self.module.require(&["DotProduct"]);
        self.module.extend_before(6, "SPV_KHR_integer_dot_product");
        let (op, signs) = self.dice.pick(&[("SDot", [true, true]), ("UDot", [false, false]), ("SUDot", [true, false])]);
        let ty = self.scalar(Number { signed: signs[0], ..Number::U32 });
        let (scalar, lanes) = match self.dice.chance(ratios::PACKED_DOT_PRODUCT) {
            true => (Scalar::I32, 1),
            false => (self.any_number(|it| it.is_int() && it != Scalar::I64).scalar, self.dice.range(2..=4)),
        };
        self.module.require(&[match (scalar, lanes) {
            (_, 1) => "DotProductInput4x8BitPacked",
            (Scalar::I8, 4) => "DotProductInput4x8Bit",
            _ => "DotProductInputAll",
        }]);
        let factors = signs.map(|signed| {
            let factor = self.vector(Number { scalar, signed: signed && lanes > 1 }, lanes);
            self.value(&factor)
        });
        let (factors, format) = (list(&factors), if lanes == 1 { "PackedVectorFormat4x8Bit" } else { "" });
        // Only the last addition saturates, and for an earlier one to overflow is undefined.
        if (lanes == 1 || scalar == Scalar::I8) && self.dice.chance(ratios::SATURATING_DOT_PRODUCT) {
            let start = self.lanes_among(
                Number { signed: signs[0], ..Number::U32 },
                1,
                &[0, 0x7fff_fff0, 0x8000_0010, 0xffff_fff0],
            );
            self.give(&format!("{op}AccSat"), &ty, format_args!("{factors} {start} {format}"));
        } else {
            self.give(op, &ty, format_args!("{factors} {format}"));
        }
    }

    pub fn composite(&mut self) {
        let home = self.dice.pick(&[Home::Local, Home::Buffer]);
        let ty = self.any_type(home);
        let whole = self.value(&ty);
        match (&ty.shape, self.dice.below(8)) {
            (&Shape::Vector(ref lane, lanes), 0..3) => self.rearrange(&whole, lane, lanes),
            (_, 0..3) if ty.count() > 0 => {
                let (part, path) = self.any_path(&ty);
                self.give("CompositeExtract", &part, format_args!("{whole} {path}"));
            }
            (_, 3..6) if ty.count() > 0 => {
                let (part, path) = self.any_path(&ty);
                let part = self.value(&part);
                self.give("CompositeInsert", &ty, format_args!("{part} {whole} {path}"));
            }
            (_, 6) if self.module.minor >= 4 => {
                let (condition, other) = (self.condition(), self.value(&ty));
                self.give("Select", &ty, format_args!("{condition} {whole} {other}"));
            }
            _ => self.give("CopyObject", &ty, whole),
        }
    }

    fn rearrange(&mut self, vector: &Value, lane: &Ty, lanes: u32) {
        let Shape::Scalar(number) = lane.shape else { return };
        let (other_lanes, count) = (self.dice.range(2..=4), self.dice.range(2..=4));
        match self.dice.below(4) {
            0 => {
                let index = self.varying(lanes);
                let index = self.retyped(index);
                self.give("VectorExtractDynamic", lane, format_args!("{vector} {index}"));
            }
            1 if lanes < 4 => {
                let (longer, mut parts) = (self.vector(number, lanes + 1), [vector.clone(), self.value(lane)]);
                self.dice.shuffle(&mut parts);
                self.give("CompositeConstruct", &longer, list(&parts));
            }
            _ => {
                let (other, ty) = (self.vector(number, other_lanes), self.vector(number, count));
                let sources: Vec<_> = (0..count).map(|_| self.dice.below(lanes + other_lanes)).collect();
                let other = self.value(&other);
                self.give("VectorShuffle", &ty, format_args!("{vector} {other} {}", list(&sources)));
            }
        }
    }
}
