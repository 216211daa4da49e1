//! Cases on the first Vulkan device, under the validation layer, which must say nothing.
//!
//! Without a device or the layer the tests say so and pass, unless `SHADEWRIGHT_REQUIRE_DEVICE` is set. They are written
//! for a device with all six stages.

#[cfg(all(feature = "cli", target_os = "linux"))]
mod workers;

mod amber;
mod spirv_sources;

use shadewright::Module;
use shadewright::ir::Stage;
use shadewright::suite::campaign::Cases;
use shadewright::suite::case::{Case, parse_profile};
use shadewright::suite::check::{self, Checker};
use shadewright::suite::subject::device::{self, Device, DeviceResult, OpenError};
use shadewright_spirv::machine::Counts;
use std::io::Write;
use std::path::Path;

fn with_device(test: impl FnOnce(&mut Device)) {
    match Device::open_validated("0") {
        Ok(mut device) => test(&mut device),
        Err(error) if std::env::var_os("SHADEWRIGHT_REQUIRE_DEVICE").is_some() => panic!("{error}"),
        // The harness would swallow what `eprintln!` says.
        Err(error) => drop(writeln!(std::io::stderr(), "skipped a device test: {error}")),
    }
}

fn compile(case: &Case) -> Vec<Module> {
    Checker::default().compile(case).unwrap()
}

/// Runs the modules of `running` where those of `case` are expected.
fn run(device: &mut Device, case: &Case, running: &Case) -> DeviceResult {
    let modules = compile(running);
    let verdict =
        device.check(case, &compile(case), &modules.iter().map(|module| &module.words[..]).collect::<Vec<_>>());
    assert_eq!(device.take_validation_messages(), [""; 0], "{running}");
    verdict
}

/// The case must agree. Each line `# wrong: OLD => NEW => STAGE KIND` makes modules that must be caught so.
fn catches_each_fault(file: &str) {
    let (faults, text): (Vec<_>, Vec<_>) = file.lines().partition(|line| line.starts_with("# wrong: "));
    let text = text.join("\n");
    let case = Case::parse(&text).unwrap();
    let embedded = check::check_case(&case).verdict;
    assert!(matches!(embedded, check::Verdict::Pass), "{embedded:?}");
    with_device(|device| {
        let verdict = run(device, &case, &case);
        assert!(matches!(verdict, DeviceResult::Agrees(tally) if tally.undrawn == 0), "{verdict:?}");
        for fault in faults {
            let [old, new, caught] = fault["# wrong: ".len()..].split(" => ").collect::<Vec<_>>()[..] else {
                panic!("{fault}")
            };
            assert_eq!(text.matches(old).count(), 1, "{fault}");
            match run(device, &case, &Case::parse(&text.replace(old, new)).unwrap()) {
                DeviceResult::Mismatch(found) => {
                    assert_eq!(format!("{} {}", found.stage, found.kind), caught, "{fault}: {found}")
                }
                other => panic!("{fault}: {other:?}"),
            }
        }
    });
}

macro_rules! fault_tests {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            catches_each_fault(include_str!(concat!("cases/", stringify!($name), ".case")));
        })*
    };
}

fault_tests!(compute points triangle tessellation winding geometry);

#[test]
fn what_vulkan_leaves_open_is_not_compared() {
    let changed = |text: &str, old, new| Case::parse(&text.replace(old, new)).unwrap();
    with_device(|device| {
        let uneven = changed(include_str!("cases/points.case"), "point_size = 2.0", "point_size = 1.5");
        assert!(matches!(run(device, &uneven, &uneven), DeviceResult::Agrees(tally) if tally.undrawn == 1));

        let fine = changed(include_str!("cases/winding.case"), "@inner[0], 1.0", "@inner[0], 3.0");
        let verdict = run(device, &fine, &fine);
        assert!(
            matches!(&verdict, DeviceResult::Inconclusive(stop) if stop.detail.contains("compiled but not run")),
            "{verdict:?}"
        );

        let between_texels = changed(include_str!("cases/compute.case"), "(0.375, 0.625)", "(0.5, 0.625)");
        let verdict = run(device, &between_texels, &Case::parse(include_str!("cases/compute.case")).unwrap());
        assert!(matches!(verdict, DeviceResult::Agrees(tally) if tally.total().skipped == 8 * 4), "{verdict:?}");

        let counted = "%old = atomic_add @seen[%index * 4], %value";
        let repeated = changed(include_str!("cases/geometry.case"), "store @seen[%index * 4], %value", counted);
        let verdict = run(device, &repeated, &repeated);
        assert!(
            matches!(verdict, DeviceResult::Agrees(tally) if tally.stage(Stage::Vertex).skipped == 4),
            "{verdict:?}"
        );
    });
}

#[test]
fn the_order_of_lanes_is_trusted_only_in_a_workgroup_of_one_row() {
    let lanes_of = |size: &str| {
        let text = format!(
            "stage comp workgroup_size={size}
            @index = input local_invocation_index
            @lane = input subgroup_invocation_id
            @out = storage size=128
            fn main() {{
                %index = load @index
                %lane = load @lane
                store @out[%index * 8], %lane
                store @out[%index * 8 + 4], %index
                return
            }}"
        );
        Case::parse(&text).unwrap()
    };
    with_device(|device| {
        for (size, skipped) in [("16", 0), ("4x4x1", 16)] {
            let verdict = run(device, &lanes_of(size), &lanes_of(size));
            assert!(matches!(verdict, DeviceResult::Agrees(tally) if tally.total().skipped == skipped), "{verdict:?}");
        }
    });
}

#[test]
fn what_is_beyond_the_device_does_not_reach_its_driver() {
    const COMPUTE: &str = "stage comp
        @shared = workgroup i32[8]
        @out = storage size=4
        fn main() {
            %given: i32 = load @out
            %index = and %given, 7
            store @shared[%index], 7
            %held: i32 = load @shared[%index]
            store @out, %held
            return
        }";
    let refusal = |verdict| match verdict {
        DeviceResult::CannotRun { detail, .. } => detail,
        other => panic!("{other:?}"),
    };
    with_device(|device| {
        for (text, words) in [
            (include_str!("cases/winding.case").replace("stride=12", "stride=4000000000"), "a captured vertex"),
            (COMPUTE.replace("i32[8]", "i32[60000]"), "bytes of workgroup memory: 240000"),
        ] {
            let case = Case::parse(&text).unwrap();
            let detail = refusal(run(device, &case, &case));
            assert!(detail.contains(words), "{detail}");
        }

        // Another compiler may declare too much, but a driver may only be given what is enabled.
        let case = Case::parse(COMPUTE).unwrap();
        let modules = compile(&case);
        let (header, rest) = modules[0].words.split_at(5);
        let surplus = [2 << 16 | spirv::Op::Capability as u32, spirv::Capability::FragmentDensityEXT as u32];
        let detail = refusal(device.check(&case, &modules, &[&[header, &surplus, rest].concat()]));
        assert!(detail.contains("FragmentDensityEXT"), "{detail}");
    });
}

#[test]
fn only_what_a_shader_writes_is_counted() {
    let text = "[inputs]\ndraw = { vertices = 1, assembly = \"points\" }\n[runtime]\nrasterizes_points = true
        stage vert
        @position = output position
        @out = storage size=256
        fn main() {
            store @position, f32x4(0.09375, 0.1875, 0.5, 1.0)
            store @out[8], i32x2(1, 2)
            return
        }
        stage frag
        @red = output f32 location=0
        fn main() {
            store @red, 0.5
            return
        }";
    let case = Case::parse(text).unwrap();
    with_device(|device| {
        let DeviceResult::Agrees(tally) = run(device, &case, &case) else { panic!("the device disagrees") };
        // The depth counts for the vertex stage.
        assert_eq!(tally.stage(Stage::Vertex), Counts { exact: 2, ranged: 1, skipped: 0 });
        assert_eq!(tally.stage(Stage::Fragment), Counts { exact: 1, ranged: 0, skipped: 0 });
    });
}

/// They are not run: a driver's own bugs would fail the test, or end it.
#[test]
fn cases_for_the_device_pass_the_embedded_oracles() {
    with_device(|device| {
        let cases = Cases { seed: 1, options: device.generator_options(), ..Cases::default() };
        for case in (0..16).map(|index| cases.get(index).unwrap()) {
            let verdict = check::check_case(&case).verdict;
            assert!(matches!(verdict, check::Verdict::Pass), "{verdict:?}\n{case}");
        }
    });
}

#[test]
fn the_drivers_faults_are_listed_and_are_not_ours() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/findings");
    let page = std::fs::read_to_string(folder.with_extension("md")).unwrap();
    let paths = shadewright::suite::input::cases_and_modules(&folder).unwrap();
    assert_eq!(paths.len(), page.lines().filter(|line| line.starts_with("| `")).count());
    for path in paths {
        assert!(page.contains(&format!("| `{}` |", path.file_stem().unwrap().display())), "{path:?} is not listed");
        let verdict = check::check_case(&Case::parse(&std::fs::read_to_string(&path).unwrap()).unwrap()).verdict;
        assert!(matches!(verdict, check::Verdict::Pass), "{path:?}: {verdict:?}");
    }
}

#[test]
fn a_device_is_named_by_index_or_name_and_its_profile_reads_back() {
    with_device(|device| {
        let (devices, first) = (device::list().unwrap(), device.description());
        assert_eq!(device::select(&devices[..1], &first.name.to_uppercase()), Ok(first));
        assert!(matches!(device::select(&devices, "no such device"), Err(OpenError::NoSuchDevice { .. })));
        assert_eq!(parse_profile(&toml::to_string_pretty(&first.profile).unwrap()).unwrap(), first.profile);
    });
}
