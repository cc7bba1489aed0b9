//! Writing a file in one step.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

/// More links in a row than any system follows.
const MOST_LINKS: usize = 64;

/// Writes a draft beside `path`, syncs it, and renames it over `path`. Links are followed, even to
/// a file that does not exist yet. An existing file keeps its owner, group and permissions, or else
/// is left as it is.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = writable_file(path)?;
    let path = follow_links(path)?;
    let draft = path.with_file_name(format!(".{:016x}.tmp", RandomState::new().hash_one(&path)));
    let fill = |mut file: File| {
        file.write_all(contents)?;
        if let Some(existing) = &existing {
            copy_access(existing, &file)?;
        }
        file.sync_all()
    };
    let file = create_draft(&draft, existing.as_ref())?;
    let result = fill(file).and_then(|()| fs::rename(&draft, &path));
    result.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// The file at `path`, if there is one. A rename asks only the folder's permission, so it would
/// get past a file's protection, and put a plain file in a device's place.
fn writable_file(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => {
            Err(io::Error::new(ErrorKind::InvalidInput, "it is not a file"))
        }
        // The superuser could open it all the same.
        Ok(found) if found.permissions().readonly() => Err(ErrorKind::PermissionDenied.into()),
        Ok(_) => File::options().write(true).open(path)?.metadata().map(Some),
    }
}

/// Unlike `fs::canonicalize`, this does not need the last link's target to exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        let target = fs::read_link(&path)?;
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its links lead in a circle"))
}

/// Whoever opens a draft can read it through any later change of mode, so one that is to replace
/// a file is private from the start. A new file has the ordinary mode.
#[cfg(unix)]
fn create_draft(draft: &Path, existing: Option<&Metadata>) -> io::Result<File> {
    let mode = existing.map_or(0o666, |existing| existing.mode() & 0o600);
    (File::options().write(true).create_new(true).mode(mode)).open(draft)
}

#[cfg(not(unix))]
fn create_draft(draft: &Path, _: Option<&Metadata>) -> io::Result<File> {
    File::create_new(draft)
}

/// The owner and group come first, so that the permissions never apply to other people.
#[cfg(unix)]
fn copy_access(existing: &Metadata, draft: &File) -> io::Result<()> {
    let refusal = |kind, what| {
        let remedy = "save under another name, or remove the file first";
        io::Error::new(kind, format!("its {what} cannot be kept; {remedy}"))
    };
    let owners = |file: &Metadata| (file.uid(), file.gid());
    if owners(&draft.metadata()?) != owners(existing) {
        fchown(draft, Some(existing.uid()), Some(existing.gid()))
            .map_err(|error| refusal(error.kind(), "owner and group"))?;
    }
    draft.set_permissions(existing.permissions())?;
    // Some file systems ignore either request, and report success.
    let copied = draft.metadata()?;
    if (owners(&copied), copied.mode()) != (owners(existing), existing.mode()) {
        return Err(refusal(
            ErrorKind::PermissionDenied,
            "owner, group and permissions",
        ));
    }
    Ok(())
}

#[cfg(not(unix))]
fn copy_access(existing: &Metadata, draft: &File) -> io::Result<()> {
    draft.set_permissions(existing.permissions())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_draft_is_born_no_more_readable_than_the_file_it_replaces() -> io::Result<()> {
        let path = std::env::temp_dir().join(format!("gaussproc-draft-{}", std::process::id()));
        for (mode, expected) in [(0o664, 0o600), (0o600, 0o600), (0o220, 0o200)] {
            let file = File::create_new(&path)?;
            fs::remove_file(&path)?;
            file.set_permissions(PermissionsExt::from_mode(mode))?;
            let draft = create_draft(&path, Some(&file.metadata()?))?;
            fs::remove_file(&path)?;
            assert_eq!(draft.metadata()?.mode() & 0o777, expected);
        }
        Ok(())
    }
}
