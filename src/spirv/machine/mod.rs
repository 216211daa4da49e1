//! What the ways to run a case share: its inputs, the models of memory and sampling, the code that feeds each stage
//! from the one before, and the comparison of results.
//!
//! An [`Executor`] is one stage. It is handed a [`Group`] of lanes at a time, pulls their inputs from it, works on the
//! [`Resources`], and fills a [`GroupOutput`]. It applies pipeline state itself, so nothing here knows any but the draw.

mod buffer;
mod cell;
mod compare;
mod executor;
mod fixed_function;
mod group;
mod image;
mod inputs;
mod lookup;
mod noise;
mod order;
mod pipeline;
mod residency;
mod resources;
mod stop;

pub use buffer::Buffer;
pub use cell::{Cell, Slack, State};
pub use compare::{
    Comparison, Counts, Holder, Mismatch, Site, compare, compare_specified, compare_written, differ, wrong_values,
};
pub use executor::{Captured, Emission, Executor, GroupOutput, LaneOutput, Modes, Port, Varyings, Vertex};
pub use fixed_function::{
    Assembly, Drawn, Encoding, FRAME, FRAME_LAYERS, Fragment, Latitude, Primitive, channel_widths, nearest_texels,
    vertices_per_primitive,
};
pub use group::{Group, SamplePoint, vertex_attribute};
pub use image::{Image, TexelAddress};
pub use inputs::{AttributeInput, BufferInput, ConstantInput, Draw, ImageInput, Inputs, Words};
pub use lookup::{Lookup, LookupKind, LookupOperand, SamplerId};
pub use order::{Doubt, Invocation, Order, Spot, Touch};
pub use pipeline::{Outcome, StageOutcome, run_pipeline};
pub use residency::is_resident;
pub use resources::{ResourceKey, Resources};
pub use stop::{Reason, Stop, Undefined};

/// Plain names, which are all that this module and the evaluator take from the IR.
pub use shadewright_vocabulary::{
    BuiltIn, DepthHint, Dim, Format, InputTopology, Interlock, OutputTopology, Stage, TessPrimitive, TessSpacing,
    TexelKind,
};
