//! Two ranks on one machine. Run alone, it starts itself again under `mpirun`.

use std::process::Command;

use gaussproc::GaussianProcess;
use gaussproc::kernel::{Matern32, Noise};
use mpi::traits::Communicator;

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
        return assert!(
            Command::new("mpirun")
                .args(options)
                .arg(std::env::current_exe().unwrap())
                .status()
                .unwrap()
                .success()
        );
    }
    let universe = mpi::initialize().unwrap();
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

    if world.rank() == 1 {
        own[1].1[7] = f64::NAN;
    }
    let message = gp.fit_sets_across(&own, &world).unwrap_err().to_string();
    assert!(
        message.contains("set 1") && message.contains("row 7"),
        "{message}"
    );
}
