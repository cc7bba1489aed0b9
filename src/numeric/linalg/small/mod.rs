//! Work that would not repay a packed copy, done in place on the calling thread: `diagonal` for a
//! matrix that fits in cache, `vector` for one right-hand side, and `lanes` for many tiny matrices.

pub(super) mod diagonal;
pub(super) mod lanes;
pub(super) mod vector;
