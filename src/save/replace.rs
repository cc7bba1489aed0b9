//! Writing a file in one step.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;

/// Writes a draft beside `path`, syncs it, and renames it over `path`. A link is followed, and an
/// existing file's permissions are kept.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let existing = fs::metadata(&path).ok();
    if let Some(existing) = &existing {
        // A rename would get past a file's protection, and put a plain file in a device's place.
        if !existing.is_file() {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "it is not a file",
            ));
        } else if existing.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
    }
    let draft = path.with_file_name(format!(".{:016x}.tmp", RandomState::new().hash_one(&path)));
    let fill = |mut file: File| {
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(contents)?;
        file.sync_all()
    };
    let result = fill(File::create_new(&draft)?).and_then(|()| fs::rename(&draft, &path));
    result.inspect_err(|_| drop(fs::remove_file(&draft)))
}
