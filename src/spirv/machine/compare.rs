//! Whether one run gave what another says it must.

use super::{
    Buffer, BuiltIn, Captured, Cell, Emission, Image, LaneOutput, Modes, Outcome, Port, Resources, Stage, StageOutcome,
    State, Varyings, Vertex,
};
use std::fmt::{self, Arguments, Display};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// The first, in pipeline order and then in memory. The counts stop there.
    pub mismatch: Option<Mismatch>,
    /// Scalars of outputs and captures, and words of buffers and images.
    pub compared: u64,
    /// Those that may be anything.
    pub skipped: u64,
    /// The same scalars, by `Stage as usize`. A buffer or an image counts for the stage that binds it.
    pub by_stage: [Counts; 6],
    /// Where the mismatch is, if it is one of values.
    pub site: Option<Site>,
    /// From [`compare_written`]: the scalars that the shaders wrote, with each discarded fragment as one. An estimate
    /// that is too vague to say much counts as skipped here.
    pub written: Counts,
    /// How long the expected run was, in steps of all lanes. Only the comparison of two modules fills it in.
    pub work: u64,
}

/// A scalar on which two runs differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub holder: Holder,
    pub width: u32,
    pub expected: Cell,
    pub actual: Cell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Output(Port),
    Capture,
    /// By its index in the [`Resources`].
    Buffer {
        index: usize,
        byte: u64,
    },
    Image {
        index: usize,
    },
}

/// How closely expected scalars were pinned down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Counts {
    pub exact: u64,
    /// Within a range, or any NaN.
    pub ranged: u64,
    pub skipped: u64,
}

impl Counts {
    pub fn compared(self) -> u64 {
        self.exact + self.ranged
    }

    pub fn record(&mut self, expected: Cell) {
        match expected.state() {
            State::Known => self.exact += 1,
            State::AnyNan | State::Range => self.ranged += 1,
            _ => self.skipped += 1,
        }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.exact += other.exact;
        self.ranged += other.ranged;
        self.skipped += other.skipped;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mismatch {
    pub stage: Stage,
    /// For signatures, so free of numbers and labels: `output`, `position`, `buffer-poison`, `discard` and the like.
    pub kind: String,
    pub place: String,
    pub expected: String,
    pub actual: String,
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: expected {}, but got {}", self.stage, self.place, self.expected, self.actual)
    }
}

/// Compares two runs of the same inputs.
///
/// An expected cell that is unspecified or undefined allows anything, an unspecified NaN needs a NaN, a range
/// needs a float within it, and any other needs the same bits.
/// Outputs that only `actual` has are ignored, but clip and cull distances that either lacks are 0.
pub fn compare(expected: &Outcome, actual: &Outcome) -> Comparison {
    Comparer::run(expected, actual, None, None)
}

/// As [`compare`], but skips what `actual` leaves unspecified. What it leaves undefined is still a mismatch.
pub fn compare_specified(expected: &Outcome, actual: &Outcome) -> Comparison {
    Comparer::run(expected, actual, Some(State::Unspecified), None)
}

/// As [`compare`] or, if `excuses_unspecified`, as [`compare_specified`]. It also counts what was written, which in
/// memory is what differs from `start`.
pub fn compare_written(
    expected: &Outcome,
    actual: &Outcome,
    start: &Resources,
    excuses_unspecified: bool,
) -> Comparison {
    Comparer::run(expected, actual, excuses_unspecified.then_some(State::Unspecified), Some(start))
}

/// Whether two runs differ in something that both specify.
pub fn differ(a: &Outcome, b: &Outcome) -> bool {
    Comparer::run(a, b, Some(State::Poison), None).mismatch.is_some()
}

/// Each scalar that [`compare_specified`] would object to, and not only the first. A difference of another kind, such
/// as a missing vertex, ends the list.
pub fn wrong_values(expected: &Outcome, actual: &Outcome) -> Vec<Mismatch> {
    let mut comparer = Comparer::new(expected, Some(State::Unspecified), None);
    comparer.wrong_values = Some(Vec::new());
    let last = comparer.outcome(expected, actual).err().map(|mismatch| *mismatch);
    comparer.wrong_values.into_iter().flatten().chain(last).collect()
}

type Agreement = Result<(), Box<Mismatch>>;

struct Comparer<'a> {
    start: Option<&'a Resources>,
    /// The actual run may leave things open too, up to this state.
    excused: Option<State>,
    stage: Stage,
    counts: Comparison,
    /// With a list, a wrong value goes there and does not end the comparison.
    wrong_values: Option<Vec<Mismatch>>,
}

impl<'a> Comparer<'a> {
    fn new(expected: &Outcome, excused: Option<State>, start: Option<&'a Resources>) -> Self {
        let stage = expected.stages.first().map_or(Stage::Compute, |stage| stage.modes.stage);
        Self { start, excused, stage, counts: Comparison::default(), wrong_values: None }
    }

    fn run(expected: &Outcome, actual: &Outcome, excused: Option<State>, start: Option<&'a Resources>) -> Comparison {
        let mut comparer = Self::new(expected, excused, start);
        let mismatch = comparer.outcome(expected, actual).err().map(|mismatch| *mismatch);
        Comparison { mismatch, ..comparer.counts }
    }

    fn outcome(&mut self, expected: &Outcome, actual: &Outcome) -> Agreement {
        self.equal("stages", format_args!("number of stages"), expected.stages.len(), actual.stages.len())?;
        let is_fixed = |stage: Stage| stage != Stage::Fragment || !expected.is_undrawn();
        let mut stages = expected.stages.iter().zip(&actual.stages).filter(|(stage, _)| is_fixed(stage.modes.stage));
        stages.try_for_each(|(expected, actual)| self.stage(expected, actual))?;
        self.resources(&expected.resources, &actual.resources, is_fixed)
    }

    fn stage(&mut self, expected: &StageOutcome, actual: &StageOutcome) -> Agreement {
        self.stage = expected.modes.stage;
        self.modes(expected, &actual.modes)?;
        self.equal("groups", format_args!("number of groups"), expected.groups.len(), actual.groups.len())?;
        for (group, (expected, actual)) in expected.groups.iter().zip(&actual.groups).enumerate() {
            self.varyings(format_args!("patch {group}"), &expected.patch, &actual.patch)?;
            for (lane, (expected, actual)) in expected.lanes.iter().zip(&actual.lanes).enumerate() {
                self.lane(format_args!("group {group} lane {lane}"), expected, actual)?;
            }
        }
        Ok(())
    }

    fn modes(&self, expected: &StageOutcome, actual: &Modes) -> Agreement {
        macro_rules! same {
            ($($mode:ident)*) => {
                $(self.equal("mode", format_args!("mode {}", stringify!($mode)), expected.modes.$mode, actual.$mode)?;)*
            };
        }
        same!(stage workgroup_size output_vertices tess_primitive tess_spacing tess_clockwise tess_point_mode);
        same!(input_topology output_topology invocations early_fragment_tests interlock);
        if expected.modes.depth_hint != actual.depth_hint && specifies(expected, BuiltIn::FragDepth) {
            same!(depth_hint);
        }
        if expected.modes.layer_viewport_relative != actual.layer_viewport_relative
            && specifies(expected, BuiltIn::Layer)
        {
            same!(layer_viewport_relative);
        }
        Ok(())
    }

    fn lane(&mut self, place: Arguments<'_>, expected: &LaneOutput, actual: &LaneOutput) -> Agreement {
        self.equal("discard", format_args!("{place} discarded"), expected.discarded, actual.discarded)?;
        self.counts.written.exact += u64::from(expected.discarded);
        self.vertex(place, 0, &expected.vertex, &actual.vertex)?;
        for stream in 0..4 {
            let (mut expected, mut actual) = (on_stream(expected, stream), on_stream(actual, stream));
            for step in 0.. {
                match (expected.next(), actual.next()) {
                    (None, None) => break,
                    (Some(None), Some(None)) => {}
                    (Some(Some(expected)), Some(Some(actual))) => {
                        self.vertex(format_args!("{place} stream {stream} step {step}"), stream, expected, actual)?;
                    }
                    (expected, actual) => {
                        let (expected, actual) = (describe_step(expected), describe_step(actual));
                        return self.fail(
                            "emission",
                            format_args!("{place} stream {stream} step {step}"),
                            expected,
                            actual,
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn vertex(&mut self, place: Arguments<'_>, stream: u32, expected: &Vertex, actual: &Vertex) -> Agreement {
        if stream == 0 {
            self.varyings(place, &expected.varyings, &actual.varyings)?;
        }
        self.captures(place, &expected.captures, &actual.captures)
    }

    fn varyings(&mut self, place: Arguments<'_>, expected: &Varyings, actual: &Varyings) -> Agreement {
        let is_distance = |port| matches!(port, Port::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance, _));
        let extra_distances = actual.iter().filter(|&(port, ..)| is_distance(port) && expected.get(port).is_none());
        for (port, width, cell) in expected.iter().chain(extra_distances.map(|(port, ..)| (port, 32, Cell::word(0)))) {
            let kind = if let Port::BuiltIn(builtin, _) = port { builtin.name() } else { "output" };
            let found = match actual.get(port) {
                Some((actual_width, found)) if actual_width == width || !cell.is_specified() => found,
                Some((other, _)) => {
                    return self.fail("output-width", format_args!("{place} {port} bits"), width, other);
                }
                None if is_distance(port) => Cell::word(0),
                None => Cell::UNDEFINED,
            };
            let site = Site { holder: Holder::Output(port), width, expected: cell, actual: found };
            self.cell(kind, format_args!("{place} {port}"), site)?;
        }
        let mut surplus = actual.iter().filter(|&(port, ..)| expected.get(port).is_none());
        match surplus.find(|&(port, _, cell)| overrides_fixed_function(port, cell)) {
            Some((port @ Port::BuiltIn(builtin, _), _, cell)) => {
                self.fail(builtin.name(), format_args!("{place} {port}"), "no write", cell)
            }
            _ => Ok(()),
        }
    }

    fn captures(&mut self, place: Arguments<'_>, expected: &[Captured], actual: &[Captured]) -> Agreement {
        for capture @ &Captured { buffer, stride, offset, width, cell } in expected {
            if let Some(other) = actual.iter().find(|other| other.buffer == buffer) {
                self.equal(
                    "capture-stride",
                    format_args!("{place} capture buffer {buffer} stride"),
                    stride,
                    other.stride,
                )?;
            }
            let site = Site { holder: Holder::Capture, width, expected: cell, actual: captured_at(actual, capture) };
            self.cell("capture", format_args!("{place} capture buffer {buffer} byte {offset}"), site)?;
        }
        let is_expected =
            |capture: &Captured| bytes(capture).all(|at| byte_source(expected, capture.buffer, at).is_some());
        match actual.iter().find(|capture| !is_expected(capture)) {
            Some(Captured { buffer, offset, cell, .. }) => self.fail(
                "capture-surplus",
                format_args!("{place} capture buffer {buffer} byte {offset}"),
                "no write",
                cell,
            ),
            None => Ok(()),
        }
    }

    fn resources(&mut self, expected: &Resources, actual: &Resources, is_fixed: impl Fn(Stage) -> bool) -> Agreement {
        let keys = (&expected.buffer_keys, &expected.image_keys);
        self.equal("resources", format_args!("resources"), keys, (&actual.buffer_keys, &actual.image_keys))?;
        for (index, key) in keys.0.iter().enumerate().filter(|(_, key)| is_fixed(key.stage)) {
            self.stage = key.stage;
            let (expected, actual) = (&expected.buffers[index], &actual.buffers[index]);
            self.buffer(format_args!("buffer `{}`[{}]", key.name, key.element), index, expected, actual)?;
        }
        for (index, key) in keys.1.iter().enumerate().filter(|(_, key)| is_fixed(key.stage)) {
            self.stage = key.stage;
            let (expected, actual) = (&expected.images[index], &actual.images[index]);
            self.image(format_args!("image `{}`[{}]", key.name, key.element), index, expected, actual)?;
        }
        Ok(())
    }

    fn image(&mut self, place: Arguments<'_>, index: usize, expected: &Image, actual: &Image) -> Agreement {
        let (width, channels) = if expected.is_wide() { (64, 1) } else { (32, 4) };
        for texel in 0..expected.texels().len().min(actual.texels().len()) {
            let cells = |image: &Image| if image.is_wide() { image.load(texel) } else { image.texels()[texel] };
            let (expected, actual) = (cells(expected), cells(actual));
            let start = self.start.map(|start| cells(&start.images[index]));
            for channel in 0..channels {
                let site = Site {
                    holder: Holder::Image { index },
                    width,
                    expected: expected[channel],
                    actual: actual[channel],
                };
                if start.is_some_and(|start| start[channel] != site.expected) {
                    self.count_written(site);
                }
                self.cell("image", format_args!("{place} texel {texel} channel {channel}"), site)?;
            }
        }
        Ok(())
    }

    fn buffer(&mut self, place: Arguments<'_>, index: usize, expected: &Buffer, actual: &Buffer) -> Agreement {
        // A constant bank is mostly padding, which would swamp both the time and the counts.
        const HEAD: u64 = 1024;
        let is_padded = expected.size() >= 1 << 16 && expected.is_blank_from(HEAD) && actual.is_blank_from(HEAD);
        expected.scalars().take_while(|&(offset, ..)| !is_padded || offset < HEAD).try_for_each(
            |(offset, width, cell)| {
                let found = actual.load(offset, width).unwrap_or_default();
                let site =
                    Site { holder: Holder::Buffer { index, byte: offset }, width, expected: cell, actual: found };
                if self.start.is_some_and(|start| start.buffers[index].load(offset, width) != Some(cell)) {
                    self.count_written(site);
                }
                self.cell("buffer", format_args!("{place} byte {offset}"), site)
            },
        )
    }

    fn skips(&self, Site { expected, actual, .. }: Site) -> bool {
        !expected.is_specified() || !actual.is_specified() && Some(actual.state()) <= self.excused
    }

    fn count_written(&mut self, site: Site) {
        if self.skips(site) || site.expected.is_vague() || site.actual.is_vague() {
            self.counts.written.skipped += u64::from(site.expected.state() != State::Undefined);
        } else {
            self.counts.written.record(site.expected);
        }
    }

    #[inline]
    fn cell(&mut self, kind: &str, place: Arguments<'_>, site: Site) -> Agreement {
        let Site { holder, width, expected, actual } = site;
        if self.start.is_some() && matches!(holder, Holder::Output(_) | Holder::Capture) {
            self.count_written(site);
        }
        if self.skips(site) {
            self.counts.skipped += 1;
            self.counts.by_stage[self.stage as usize].skipped += 1;
            return Ok(());
        }
        self.counts.compared += 1;
        self.counts.by_stage[self.stage as usize].record(expected);
        let agree = match (expected.state(), actual.state()) {
            (_, State::Known) => expected.allows(width, actual.bits()),
            (State::Range, _) | (_, State::Range) => expected.overlaps(actual, width),
            (State::Known, _) if self.excused.is_none() => false,
            _ => expected.is_nan(width) && actual.is_nan(width),
        };
        if agree {
            return Ok(());
        }
        self.counts.site = Some(site);
        let failure = match actual.state() {
            State::Poison | State::Undefined => self.fail(&format!("{kind}-{actual}"), place, expected, actual),
            _ => self.fail(kind, place, expected, actual),
        };
        let Some(list) = &mut self.wrong_values else { return failure };
        list.extend(failure.err().map(|mismatch| *mismatch));
        Ok(())
    }

    fn equal<T: PartialEq + fmt::Debug>(&self, kind: &str, place: Arguments<'_>, expected: T, actual: T) -> Agreement {
        if expected == actual { Ok(()) } else { self.fail(kind, place, format!("{expected:?}"), format!("{actual:?}")) }
    }

    #[cold]
    fn fail(&self, kind: &str, place: Arguments<'_>, expected: impl Display, actual: impl Display) -> Agreement {
        let (place, expected, actual) = (place.to_string(), expected.to_string(), actual.to_string());
        Err(Box::new(Mismatch { stage: self.stage, kind: kind.to_owned(), place, expected, actual }))
    }
}

/// A vertex, or `None` for the end of a primitive.
fn on_stream(lane: &LaneOutput, wanted: u32) -> impl Iterator<Item = Option<&Vertex>> {
    lane.emissions.iter().filter_map(move |emission| match emission {
        Emission::Vertex { stream, vertex } => (*stream == wanted).then_some(Some(vertex)),
        Emission::EndPrimitive { stream } => (*stream == wanted).then_some(None),
    })
}

fn describe_step(step: Option<Option<&Vertex>>) -> &'static str {
    match step {
        Some(Some(_)) => "a vertex",
        Some(None) => "the end of a primitive",
        None => "nothing more",
    }
}

fn specifies(stage: &StageOutcome, builtin: BuiltIn) -> bool {
    let lanes = stage.groups.iter().flat_map(|group| &group.lanes);
    let mut vertices = lanes.flat_map(|lane| on_stream(lane, 0).flatten().chain([&lane.vertex]));
    vertices.any(|vertex| vertex.varyings.get(Port::BuiltIn(builtin, 0)).is_some_and(|(_, cell)| cell.is_specified()))
}

fn bytes(capture: &Captured) -> std::ops::Range<u32> {
    capture.offset..capture.offset.saturating_add(capture.width / 8)
}

fn byte_source(captures: &[Captured], buffer: u32, at: u32) -> Option<&Captured> {
    captures.iter().find(|capture| capture.buffer == buffer && bytes(capture).contains(&at))
}

/// What `captures` write over the bytes of `wanted`.
fn captured_at(captures: &[Captured], wanted: &Captured) -> Cell {
    let mut found = Cell::known(0);
    for at in bytes(wanted).rev() {
        let Some(source) = byte_source(captures, wanted.buffer, at) else { return Cell::UNDEFINED };
        if bytes(source) == bytes(wanted) {
            return source.cell;
        }
        let state = if source.cell.state() == State::AnyNan { State::Unspecified } else { source.cell.state() };
        let byte = source.cell.bits() >> (8 * (at - source.offset)) & 0xff;
        found = Cell::new(found.bits() << 8 | byte, found.state().max(state));
    }
    found
}

/// Whether an output changes what is drawn, beside a stage that does not have it.
fn overrides_fixed_function(port: Port, cell: Cell) -> bool {
    match port {
        Port::BuiltIn(BuiltIn::FragDepth | BuiltIn::FragStencilRef, _) => cell.is_specified(),
        Port::BuiltIn(BuiltIn::SampleMask, 0) => cell.is_known() && cell.bits() & 1 == 0,
        Port::BuiltIn(BuiltIn::Layer | BuiltIn::ViewportIndex | BuiltIn::PrimitiveShadingRate, _) => {
            cell.is_known() && cell.bits() != 0
        }
        _ => false,
    }
}
