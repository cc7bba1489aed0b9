//! Two ranks on one machine. Run alone, it starts itself again under `mpirun`.

use std::process::Command;

use gaussproc::kernel::{Matern32, Noise};
use gaussproc::{GaussianProcess, Job};
use mpi::traits::Communicator;

fn a_single_threaded_start_is_refused() {
    let universe = mpi::initialize().unwrap();
    let sets = [(vec![0.0, 1.0, 2.0], vec![0.3, 0.1, 0.7])];
    let gp = GaussianProcess::new(Matern32::new() + Noise::new());
    let error = gp.fit_sets_across(&sets, &universe.world()).unwrap_err();
    assert!(error.to_string().contains("Funneled"), "{error}");
}

fn main() {
    if std::env::var_os("OMPI_COMM_WORLD_SIZE").is_none() {
        let options = [
            "--allow-run-as-root",
            "--oversubscribe",
            "--timeout",
            "120",
            "--mca",
            "btl",
            "self,vader",
            "-n",
            "2",
        ];
        for start in ["funneled", "single"] {
            let mut command = Command::new("mpirun");
            command.args(options).arg(std::env::current_exe().unwrap());
            assert!(command.arg(start).status().unwrap().success(), "{start}");
        }
        return;
    }
    if std::env::args().any(|word| word == "single") {
        return a_single_threaded_start_is_refused();
    }
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let world = universe.world();
    let gp = GaussianProcess::new(Matern32::new() + Noise::new());
    let set = |k: i32| {
        let t = Vec::from_iter((0..30 + 5 * k).map(f64::from));
        let y = Vec::from_iter(
            t.iter()
                .map(|t| (t / 4.0 + f64::from(k)).sin() + 0.2 * (t * t).sin()),
        );
        (t, y)
    };
    let alone = gp.fit_sets(&Vec::from_iter((0..4).map(set))).unwrap();
    let mut own = [0, 1].map(|k| set(2 * world.rank() + k));
    for ((name, found), (_, expected)) in gp.fit_sets_across(&own, &world).unwrap()[0]
        .parameters()
        .iter()
        .zip(alone[0].parameters())
    {
        assert!(
            (found / expected - 1.0).abs() < 1e-5,
            "{name}: {found}, {expected}"
        );
    }

    // One rank may have every set, and short sets are judged against noise together.
    let short = |k: i32| {
        let (t, y) = set(k);
        (t[..5].to_vec(), y[..5].to_vec())
    };
    let all = Vec::from_iter((0..12).map(short));
    let expected = gp.fit_sets(&all).unwrap().remove(0);
    for split in [0, 1, 6, 12] {
        let (first, second) = all.split_at(split);
        let own = if world.rank() == 0 { first } else { second };
        let posteriors = gp.fit_sets_across(own, &world).unwrap();
        assert_eq!(posteriors.len(), own.len());
        for found in posteriors {
            let length = |posterior: &gaussproc::Posterior| {
                posterior.parameter("matern32.length_scale").unwrap()
            };
            assert!((length(&found) / length(&expected) - 1.0).abs() < 1e-5);
            let report = found.report().unwrap();
            assert_eq!(
                report.no_better_than_noise,
                expected.report().unwrap().no_better_than_noise
            );
            assert_eq!(report.undetermined, expected.report().unwrap().undetermined);
        }
    }

    // Both ranks return from a cancelled fit, and can go on to the next.
    let button = Job::new();
    let job = button.clone().with_progress(move |_| button.cancel());
    let error = job.run(|| gp.fit_sets_across(&own, &world)).unwrap_err();
    assert!(error.to_string().contains("cancelled"), "{error}");

    if world.rank() == 1 {
        own[1].1[7] = f64::NAN;
    }
    let message = gp.fit_sets_across(&own, &world).unwrap_err().to_string();
    assert!(
        message.contains("set 1") && message.contains("row 7"),
        "{message}"
    );
}
