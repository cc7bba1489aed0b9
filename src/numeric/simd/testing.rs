//! Runs a test on each instruction set that the processor has.

use std::cell::Cell;

use pulp::Arch;

thread_local! {
    /// The instruction set that this thread uses in place of the best.
    pub(super) static FORCED: Cell<Option<Arch>> = const { Cell::new(None) };
}

/// Runs `test` once for each set, scalar included.
pub(crate) fn on_every_instruction_set(test: &(dyn Fn() + Sync)) {
    let sets = [
        ("scalar", Some(Arch::Scalar)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("AVX2", pulp::x86::V3::try_new().map(Arch::V3)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("AVX-512", pulp::x86::V4::try_new().map(Arch::V4)),
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        ("the best vectors", Some(Arch::new())),
    ];
    for (name, set) in sets.into_iter().filter(|(_, set)| set.is_some()) {
        println!("on {name}");
        pool(2, set).install(test);
    }
}

/// Runs `job` in a pool of `count` threads, on the caller's instruction set.
pub(crate) fn on_threads<R: Send>(count: usize, job: impl FnOnce() -> R + Send) -> R {
    pool(count, FORCED.get()).install(job)
}

/// All its threads must use the same set, because they read each other's packed blocks.
fn pool(threads: usize, set: Option<Arch>) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    let builder = builder.start_handler(move |_| FORCED.set(set));
    builder.build().expect("a pool")
}
