//! The rules by which outcomes are compared, and inputs written down.

use shadewright_spirv::machine::{
    BuiltIn, Captured, Cell, Executor, Group, GroupOutput, Inputs, Modes, Outcome, Port, Reason, Resources,
    SamplePoint, Stage, Stop, compare, differ, run_pipeline,
};

const INPUTS: &str = r#"buffers = [{ stage = "vert", name = "b", words = "0 ffffffff" }]"#;
const COLOUR: Port = Port::Generic { location: 0, component: 0 };

struct Script<F>(Stage, F);

impl<F: FnMut(&Group<'_>, &mut Resources, &mut GroupOutput)> Executor for Script<F> {
    fn modes(&self) -> Modes {
        Modes::new(self.0)
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        self.1(group, resources, output);
        Ok(())
    }
}

fn run(stage: Stage, script: impl FnMut(&Group<'_>, &mut Resources, &mut GroupOutput)) -> Outcome {
    run_pipeline(&mut [&mut Script(stage, script)], &toml::from_str(INPUTS).unwrap()).unwrap()
}

fn outputs(port: Port, cell: Cell) -> Outcome {
    run(Stage::Vertex, |_, _, output| output.lanes[3].vertex.varyings.set(port, 32, cell))
}

fn stores(offset: u64, width: u32, cell: Cell) -> Outcome {
    run(Stage::Vertex, |_, resources, _| resources.buffers[0].store(offset, width, cell).unwrap())
}

fn captures(scalars: &[(u32, u32, u64)]) -> Outcome {
    let capture = |&(offset, width, bits)| Captured { buffer: 0, stride: 16, offset, width, cell: Cell::known(bits) };
    run(Stage::Vertex, |_, _, output| output.lanes[0].vertex.captures = scalars.iter().map(capture).collect())
}

fn mismatch(expected: &Outcome, actual: &Outcome) -> String {
    compare(expected, actual).mismatch.map(|mismatch| mismatch.kind).unwrap_or_default()
}

#[test]
fn the_expected_state_says_what_passes() {
    for (expected, actual, kind) in [
        (Cell::float(0.0), Cell::float(0.0), ""),
        (Cell::float(0.0), Cell::float(-0.0), "output"),
        (Cell::float(0.0), Cell::POISON, "output-poison"),
        (Cell::float(0.0), Cell::UNDEFINED, "output-undefined"),
        (Cell::word(0x7fc0_0001), Cell::word(0x7fc0_0002), "output"),
        (Cell::any_nan(32), Cell::word(0xffc0_0002), ""),
        (Cell::any_nan(32), Cell::float(f32::INFINITY), "output"),
        (Cell::UNSPECIFIED, Cell::POISON, ""),
    ] {
        assert_eq!(mismatch(&outputs(COLOUR, expected), &outputs(COLOUR, actual)), kind, "{expected}, {actual}");
    }
}

#[test]
fn only_distances_count_where_one_side_lacks_them() {
    let (nothing, clip) = (run(Stage::Vertex, |_, _, _| {}), Port::BuiltIn(BuiltIn::ClipDistance, 2));
    assert_eq!(mismatch(&nothing, &outputs(COLOUR, Cell::word(1))), "");
    assert_eq!(mismatch(&outputs(COLOUR, Cell::word(0)), &nothing), "output-undefined");
    assert_eq!(mismatch(&outputs(clip, Cell::word(0)), &nothing), "");
    assert_eq!(mismatch(&nothing, &outputs(clip, Cell::word(1))), "clip_distance");
}

#[test]
fn buffers_hold_nans_of_each_width_beside_exact_bytes() {
    assert_eq!(mismatch(&stores(0, 64, Cell::any_nan(64)), &stores(0, 32, Cell::word(5))), "");
    assert_eq!(mismatch(&stores(0, 64, Cell::any_nan(64)), &stores(4, 32, Cell::word(5))), "buffer");
    assert_eq!(mismatch(&stores(2, 16, Cell::any_nan(16)), &stores(0, 32, Cell::word(0xfe01_0000))), "");
    assert_eq!(mismatch(&stores(2, 16, Cell::any_nan(16)), &stores(0, 32, Cell::word(0xfe01_0001))), "buffer");
    assert_eq!(mismatch(&stores(0, 8, Cell::UNSPECIFIED), &stores(0, 32, Cell::word(0x100))), "buffer");
}

#[test]
fn captures_are_compared_as_bytes() {
    let wide = captures(&[(8, 64, 0x2_0000_0001)]);
    assert_eq!(mismatch(&wide, &captures(&[(12, 32, 2), (8, 32, 1)])), "");
    assert_eq!(mismatch(&wide, &captures(&[(12, 32, 1), (8, 32, 2)])), "capture");
    assert_eq!(mismatch(&wide, &captures(&[(8, 32, 1)])), "capture-undefined");
    assert_eq!(mismatch(&captures(&[(8, 32, 1)]), &wide), "capture-surplus");
}

#[test]
fn runs_differ_only_in_what_both_specify() {
    assert!(differ(&outputs(COLOUR, Cell::word(1)), &outputs(COLOUR, Cell::word(2))));
    assert!(differ(&outputs(COLOUR, Cell::word(1)), &outputs(COLOUR, Cell::any_nan(32))));
    assert!(!differ(&outputs(COLOUR, Cell::word(1)), &outputs(COLOUR, Cell::UNSPECIFIED)));
}

#[test]
fn discards_count_but_for_helpers() {
    let discards = |lane: usize| run(Stage::Fragment, |_, _, output| output.lanes[lane].discarded = true);
    assert_eq!(mismatch(&discards(0), &discards(1)), "discard");
    assert_eq!(mismatch(&discards(6), &discards(13)), "");
}

#[test]
fn every_qualifier_shows_in_an_interpolated_value() {
    let mut values = Vec::new();
    run(Stage::Fragment, |group, _, _| {
        values.push(group.input(0, COLOUR, None, 32).bits());
        for point in [SamplePoint::Center, SamplePoint::Centroid, SamplePoint::OwnSample] {
            values.extend(
                [(0, true), (0, false), (1, true)]
                    .map(|(lane, perspective)| group.interpolate(lane, COLOUR, 32, perspective, point).bits()),
            );
        }
    });
    values.sort_unstable();
    values.dedup();
    assert_eq!(values.len(), 10);
}

#[test]
fn inputs_round_trip_and_bad_ones_are_refused() {
    let inputs: Inputs = toml::from_str(INPUTS).unwrap();
    assert_eq!(inputs.buffers[0].words.0, [0, u32::MAX]);
    assert_eq!(toml::from_str::<Inputs>(&toml::to_string(&inputs).unwrap()).unwrap(), inputs);
    assert!(toml::from_str::<Inputs>(r#"push_constants = "1 x""#).unwrap_err().to_string().contains("`x`"));
    for bad in [
        "draw.subgroup_size = 0",
        "draw.workgroups = [65536, 65536, 1]",
        r#"buffers = [{ stage = "vert", name = "b", element = 1, words = "" }]"#,
        r#"images = [{ stage = "vert", name = "i", size = [4294967295, 4294967295, 4294967295] }]"#,
    ] {
        let stop = run_pipeline(&mut [], &toml::from_str(bad).unwrap()).unwrap_err();
        assert_eq!(stop.reason, Reason::BadInputs, "{bad}");
    }
}
