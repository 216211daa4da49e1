//! The names of the optimiser's rewrite rules, so that a campaign can say which of them it has tested.

use shadewright_vocabulary::named_enum;

named_enum! {
    /// One kind of change that an optimisation makes.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    #[doc(hidden)]
    pub enum Rewrite {
        FoldConstants = "fold.constants",
        FoldComposed = "fold.by_definition",
        FoldIndex = "fold.index",
        IntTwice = "int.applied_twice",
        IntAbsOfAbs = "int.abs_of_abs",
        IntResizeTwice = "int.resized_twice",
        IntIdempotent = "int.idempotent",
        IntWithItself = "int.with_itself",
        IntZeroMinus = "int.zero_minus",
        IntIdentity = "int.identity",
        IntAbsorb = "int.absorbing_constant",
        IntCompareWithZero = "int.unsigned_against_zero",
        IntNeedlessBound = "int.needless_bound",
        IntCompareByRange = "int.compared_by_range",
        IntMergeConstants = "int.merged_constants",
        IntMergeShifts = "int.merged_shifts",
        IntSubAsAdd = "int.sub_as_add",
        IntXorAsNot = "int.xor_as_not",
        IntMulAsNeg = "int.mul_as_neg",
        IntMulAsShift = "int.mul_as_shift",
        IntDivAsShift = "int.div_as_shift",
        IntRemAsMask = "int.rem_as_mask",
        IntCompareSelect = "int.compared_select",
        FloatIdentity = "float.identity",
        FloatMinusOne = "float.by_minus_one",
        FloatAddNegated = "float.negated_addend",
        FloatNegTwice = "float.negated_twice",
        FloatAbsOfAbs = "float.abs_of_abs",
        FloatAbsOfNeg = "float.abs_of_neg",
        FloatIdempotent = "float.idempotent",
        FloatRoundTwice = "float.rounded_twice",
        BoolIdentity = "bool.identity",
        BoolAbsorb = "bool.absorbing_constant",
        BoolCompareAsNot = "bool.comparison_as_not",
        BoolWithItself = "bool.with_itself",
        BoolNotTwice = "bool.negated_twice",
        BoolOpposite = "bool.opposite_comparison",
        SelectKnown = "select.known_condition",
        SelectNegated = "select.negated_condition",
        SelectEqualArms = "select.equal_arms",
        SelectAsCondition = "select.as_condition",
        VectorExtract = "vector.extract_of_construct",
        VectorRebuilt = "vector.rebuilt",
        VectorFromSources = "vector.from_sources",
        VectorKnownLane = "vector.known_lane",
        VectorBitcastTwice = "vector.bitcast_twice",
        MatrixColumn = "matrix.column_of_columns",
        MatrixRebuilt = "matrix.rebuilt",
        BranchSkipEmpty = "branch.past_empty_block",
        BranchKnown = "branch.known_condition",
        BranchOneTarget = "branch.one_target",
        BranchNegated = "branch.negated_condition",
        SwitchKnown = "switch.known_selector",
        SwitchOneTarget = "switch.one_target",
        SwitchCaseAsDefault = "switch.case_as_default",
        BlockForwardParams = "block.single_valued_parameter",
        BlockJoin = "block.joined",
        DeadInstructions = "dead.instruction",
        DeadParams = "dead.parameter",
        DeadLoop = "dead.loop",
        CommonSubexpression = "cse.repeated_expression",
        InlineCalls = "inline.call",
        PromoteLocals = "ssa.local",
        FillTables = "tables.filled_once",
    }
}

const _: () = assert!(Rewrite::ALL.len() <= u128::BITS as usize);

impl Rewrite {
    /// This rule alone, or none.
    pub(super) fn when(self, is_applied: bool) -> Rewrites {
        Rewrites(u128::from(is_applied) << self as u32)
    }
}

/// A set of rules. An optimisation that gives an empty one has changed nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Rewrites(u128);

impl Rewrites {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Rewrite> {
        Rewrite::ALL.iter().copied().filter(move |&rule| self.0 >> rule as u32 & 1 == 1)
    }

    pub(super) fn without(self, rule: Rewrite) -> Self {
        Self(self.0 & !rule.when(true).0)
    }

    pub(super) fn insert(&mut self, rule: Rewrite) {
        *self |= rule.when(true);
    }
}

impl std::ops::BitOr for Rewrites {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Rewrites {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
