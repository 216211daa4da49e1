//! What the workflows and scripts must do, and no linter knows.

use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

struct Job {
    /// The file's name.
    workflow: String,
    /// The lines before `jobs:`.
    preamble: String,
    steps: Vec<String>,
}

/// It relies on the workflows' indentation, which is two spaces for each level.
fn jobs() -> Vec<Job> {
    let mut jobs: Vec<Job> = Vec::new();
    for entry in std::fs::read_dir(Path::new(ROOT).join(".github/workflows")).unwrap() {
        let entry = entry.unwrap();
        let text = read(entry.path()).replace('\r', "");
        let (preamble, body) = text.split_once("\njobs:\n").unwrap();
        for line in body.lines().filter(|line| !line.trim_start().starts_with('#')) {
            if line.len() - line.trim_start().len() == 2 {
                let workflow = entry.file_name().to_string_lossy().into_owned();
                jobs.push(Job { workflow, preamble: preamble.to_owned(), steps: Vec::new() });
            }
            let steps = &mut jobs.last_mut().unwrap().steps;
            if line.starts_with("      - ") {
                steps.push(String::new());
            }
            if let Some(step) = steps.last_mut() {
                *step += &format!("{line}\n");
            }
        }
    }
    jobs
}

#[test]
fn a_job_checks_out_before_it_needs_the_repository() {
    let needs_it =
        |step: &&String| ["clusterfuzzlite/", "uses: ./", " ci/", "cargo "].iter().any(|it| step.contains(it));
    let mut fuzzing_jobs = 0;
    for job in jobs() {
        // ClusterFuzzLite looks at the root of the workspace.
        let is_checkout = |step: &String| step.contains("uses: actions/checkout@") && !step.contains("path:");
        let too_early = job.steps.iter().take_while(|step| !is_checkout(step)).find(needs_it);
        assert_eq!(too_early, None, "{}", job.workflow);
        fuzzing_jobs += usize::from(job.steps.iter().any(|step| step.contains("clusterfuzzlite/")));
    }
    assert!(fuzzing_jobs >= 5, "only {fuzzing_jobs} were found");
}

#[test]
fn fuzz_targets_run_on_the_system_that_built_them() {
    let project = read(".clusterfuzzlite/project.yaml");
    let system = project.lines().find_map(|line| line.strip_prefix("base_os_version: ")).unwrap();
    let dockerfile = read(".clusterfuzzlite/Dockerfile");
    let image = dockerfile.lines().find_map(|line| line.strip_prefix("FROM ")).unwrap();
    assert_eq!(image.rsplit(':').next(), Some(system));
}

#[test]
fn a_hang_fails_each_job_that_fuzzes() {
    let steps = jobs().into_iter().flat_map(|job| job.steps);
    let fuzzing: Vec<_> =
        steps.filter(|step| step.contains("mode: batch") || step.contains("mode: code-change")).collect();
    assert!(!fuzzing.is_empty());
    for step in fuzzing {
        assert!(step.contains("REPORT_TIMEOUTS: true"), "{step}");
    }
}

#[test]
fn each_push_stores_a_build_for_pull_requests_to_compare_with() {
    let stores_a_build = |job: &Job| job.steps.iter().any(|step| step.contains("upload-build: true"));
    assert!(jobs().iter().any(|job| job.preamble.contains("\n  push:") && stores_a_build(job)));
}

#[test]
fn the_benchmarks_of_the_library_need_no_cpp() {
    let manifest: toml::Table = read("Cargo.toml").parse().unwrap();
    for with_cpp in ["spirv-tools", "shadewright-spirv", "shadewright-suite"] {
        assert!(manifest["dev-dependencies"].get(with_cpp).is_none(), "{with_cpp}");
    }
}
