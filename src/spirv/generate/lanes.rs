//! Atomics, and operations across the lanes of a subgroup or a quad.

use super::memory::Place;
use super::types::Number;
use super::{Generator, ratios};
use shadewright_vocabulary::{Scalar, Stage};
use spirv::{MemorySemantics as Semantics, Scope};

const SCANS: [&str; 3] = ["Reduce", "InclusiveScan", "ExclusiveScan"];

impl Generator {
    /// On a scalar of the invocation's own, so that the order of invocations does not show.
    pub fn atomic(&mut self) {
        if self.stage != Stage::Compute {
            return self.atomic_load();
        }
        let number = self.any_number(|scalar| matches!(scalar, Scalar::I32 | Scalar::I64));
        if number.scalar == Scalar::I64 {
            self.module.require(&["Int64Atomics"]);
        }
        let (ty, is_shared) = (self.scalar(number), self.lanes <= 8 && self.dice.chance(ratios::SHARED_ATOMIC));
        let place = if is_shared { self.workgroup_elements(&ty) } else { self.own_elements("counter", &ty, false) };
        let class = if is_shared { Semantics::WORKGROUP_MEMORY } else { Semantics::UNIFORM_MEMORY };
        let ops = [
            "Load",
            "Load",
            "Store",
            "Store",
            "IIncrement",
            "IDecrement",
            "ISub",
            "CompareExchange",
            "Exchange",
            "SMin",
            "Xor",
        ];
        let op = self.dice.pick(&ops);
        let order = match op {
            _ if self.dice.chance(ratios::RELAXED_ATOMIC) => Semantics::empty(),
            "Load" => class | Semantics::ACQUIRE,
            "Store" => class | Semantics::RELEASE,
            _ => class | Semantics::ACQUIRE_RELEASE,
        };
        let data = match op {
            "Load" | "IIncrement" | "IDecrement" => String::new(),
            "CompareExchange" => {
                let expected =
                    if self.dice.chance(ratios::EXPECTED_VALUE) { self.load(&place) } else { self.value(&ty) };
                format!("{} {} {expected}", self.word(0), self.value(&ty))
            }
            _ => self.value(&ty).id,
        };
        let scope = self.wide_scope();
        let operands =
            format!("{} {} {} {data}", self.pointer_to(&place), self.word(scope as u32), self.word(order.bits()));
        match op {
            "Store" => self.effect(format_args!("AtomicStore {operands}")),
            _ => self.give(&format!("Atomic{op}"), &ty, operands),
        }
        if is_shared {
            let after = self.load(&place);
            self.observe(&after);
        }
    }

    /// From a buffer that nothing writes, which a stage may do on a host that allows it no stores.
    fn atomic_load(&mut self) {
        let ty = self.scalar(Number::U32);
        let (block, member) = self.block(&ty);
        let place = Place { base: self.read_only_buffer(&block), class: "StorageBuffer", path: vec![member], ty };
        let scope = if self.module.has_vulkan_memory_model { Scope::QueueFamily } else { Scope::Device };
        let operands = format!("{} {} {}", self.pointer_to(&place), self.word(scope as u32), self.word(0));
        self.give("AtomicLoad", &place.ty, operands);
    }

    pub fn subgroup(&mut self) {
        let number = if self.dice.chance(ratios::BOOLEAN_LANES) { Number::BOOL } else { self.any_number(|_| true) };
        let lanes = self.dice.pick(&[1, 1, 2, 3]);
        let (ty, truth, word) = (self.vector(number, lanes), self.scalar(Number::BOOL), self.scalar(Number::U32));
        let (op, ty, operands) = match self.dice.below(20) {
            0 => ("Elect", truth, String::new()),
            1 | 2 => ("AllEqual", truth, self.values(&ty, 1)),
            3 => ("BroadcastFirst", ty.clone(), self.values(&ty, 1)),
            4..8 => {
                let moves = ["Broadcast", "ShuffleXor", "ShuffleUp", "ShuffleDown", "QuadBroadcast", "QuadSwap"];
                let (op, operand) = (self.dice.pick(&moves), self.dice.below(3));
                (op, ty.clone(), format!("{} {}", self.value(&ty), self.word(operand)))
            }
            8 => ("InverseBallot", truth, self.ballot()),
            9 => (
                "BallotBitExtract",
                truth,
                format!("{} {}", self.ballot(), self.varying(self.inputs.draw.subgroup_size)),
            ),
            10 | 11 => ("BallotBitCount", word, format!("{} {}", self.dice.pick(&SCANS), self.ballot())),
            12 => (self.dice.pick(&["BallotFindLSB", "BallotFindMSB"]), word, self.ballot()),
            _ => {
                let op = self.dice.pick::<&str>(match number.scalar {
                    Scalar::Bool => &["LogicalAnd", "LogicalOr", "LogicalXor"],
                    scalar if scalar.is_float() => &["FAdd", "FMul", "FMin", "FMax"],
                    _ if number.signed => &["IAdd", "IMul", "SMin", "SMax", "BitwiseAnd"],
                    _ => &["IAdd", "UMin", "UMax", "BitwiseOr", "BitwiseXor"],
                });
                let (value, cluster) = (self.value(&ty), self.dice.pick(&[1, 2, 2, 4]));
                let operands = match self
                    .dice
                    .maybe(ratios::UNCLUSTERED, &["Reduce", "InclusiveScan", "ExclusiveScan", "ExclusiveScan"])
                {
                    Some(scan) => format!("{scan} {value}"),
                    None => format!("ClusteredReduce {value} {}", self.word(cluster)),
                };
                (op, ty, operands)
            }
        };
        // With no more capabilities than it needs, a module shows a compiler that needs others.
        self.module.require(&[match op {
            "Elect" => "GroupNonUniform",
            "AllEqual" => "GroupNonUniformVote",
            "ShuffleXor" => "GroupNonUniformShuffle",
            "ShuffleUp" | "ShuffleDown" => "GroupNonUniformShuffleRelative",
            "QuadBroadcast" | "QuadSwap" => "GroupNonUniformQuad",
            _ if op.contains("Ballot") || op.contains("Broadcast") => "GroupNonUniformBallot",
            _ if operands.starts_with("Clustered") => "GroupNonUniformClustered",
            _ => "GroupNonUniformArithmetic",
        }]);
        let scope = self.word(Scope::Subgroup as u32);
        self.give(&format!("GroupNonUniform{op}"), &ty, format_args!("{scope} {operands}"));
    }

    /// The same for all lanes, and with bits beyond the subgroup at times.
    fn ballot(&mut self) -> String {
        if self.dice.chance(ratios::CONSTANT_BALLOT) {
            let words = [0, 0, u64::MAX, self.dice.bits(), self.dice.bits(), 1 << self.dice.below(32)];
            return self.lanes_among(Number::U32, 4, &words).id;
        }
        self.module.require(&["GroupNonUniformBallot"]);
        let (ty, scope, vote) = (self.vector(Number::U32, 4), self.word(Scope::Subgroup as u32), self.condition());
        self.op("GroupNonUniformBallot", &ty, format_args!("{scope} {vote}")).id
    }

    /// A derivative, or in a fragment shader also a value from another lane of the quad.
    pub fn quad(&mut self) {
        let lanes = self.dice.range(1..=4);
        let ty = self.vector(Number::F32, lanes);
        let value = if self.stage == Stage::Compute {
            self.group_lanes_in_quads();
            self.own_operand(&ty)
        } else {
            let Some(input) = self.input(&ty) else { return };
            self.load(&input)
        };
        if self.stage == Stage::Fragment && self.dice.chance(ratios::QUAD_OPERATION) {
            self.module.require(&["GroupNonUniformQuad"]);
            let (op, which) = (self.dice.pick(&["Broadcast", "Swap"]), self.dice.below(3));
            let operands = format!("{} {value} {}", self.word(Scope::Subgroup as u32), self.word(which));
            return self.give(&format!("GroupNonUniformQuad{op}"), &ty, operands);
        }
        let op = self.dice.pick(&["Fwidth", "FwidthFine", "FwidthCoarse", "DPdyCoarse", "DPdxFine"]);
        if op != "Fwidth" {
            self.module.require(&["DerivativeControl"]);
        }
        self.give(op, &ty, value);
    }

    fn group_lanes_in_quads(&mut self) {
        let groupings = [
            ("ComputeDerivativeGroupQuadsKHR", "DerivativeGroupQuadsKHR"),
            ("ComputeDerivativeGroupLinearKHR", "DerivativeGroupLinearKHR"),
        ];
        if !groupings.iter().any(|(capability, _)| self.module.requires(capability)) {
            let (capability, mode) = self.dice.pick(&groupings);
            self.module.require(&[capability]);
            self.module.extend_with("SPV_KHR_compute_shader_derivatives");
            self.module.mode("ExecutionMode", mode);
        }
    }
}
