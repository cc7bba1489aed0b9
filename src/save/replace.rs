//! Writing a file in one step.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use super::access;

/// More links in a row than any system follows.
const MOST_LINKS: usize = 64;

/// Writes a draft beside `path`, syncs it, renames it over `path`, and syncs the folder. Links are
/// followed, even to a file that does not exist yet. An existing file keeps who may read and write
/// it, or else is left as it is. A draft is removed unless it is renamed.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = writable_file(path)?;
    let path = follow_links(path)?;
    let folder = Folder::holding(&path)?;
    let mut draft = create_draft(folder.path, existing.as_ref())?;
    draft.write_all(contents)?;
    // It is closed here, since Windows cannot replace an open file.
    if let Some(existing) = existing {
        access::copy(&existing, draft.as_file())?;
    }
    draft.as_file().sync_all()?;
    // The standard library's rename takes longer paths on Windows than that of `tempfile`.
    let (_, draft) = draft.keep()?;
    fs::rename(&draft, &path).inspect_err(|_| drop(fs::remove_file(&draft)))?;
    folder.sync()
}

/// The file at `path`, if there is one. A rename asks only the folder's permission, so it would
/// get past a file's protection, and put a plain file in a device's place.
fn writable_file(path: &Path) -> io::Result<Option<File>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => {
            Err(io::Error::new(ErrorKind::InvalidInput, "it is not a file"))
        }
        // The superuser could open it all the same.
        Ok(found) if found.permissions().readonly() => Err(ErrorKind::PermissionDenied.into()),
        Ok(_) => File::options().write(true).open(path).map(Some),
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
fn create_draft(folder: &Path, existing: Option<&File>) -> io::Result<NamedTempFile> {
    let mode = match existing {
        Some(existing) => existing.metadata()?.permissions().mode() & 0o600,
        None => 0o666,
    };
    Builder::new()
        .permissions(PermissionsExt::from_mode(mode))
        .tempfile_in(folder)
}

#[cfg(not(unix))]
fn create_draft(folder: &Path, _: Option<&File>) -> io::Result<NamedTempFile> {
    Builder::new().tempfile_in(folder)
}

/// A rename outlasts a power cut only once its folder is synced, which only Unix offers.
struct Folder<'a> {
    path: &'a Path,
    handle: Option<File>,
}

impl<'a> Folder<'a> {
    /// It is opened first, so that one which cannot be synced is refused before anything changes.
    fn holding(file: &'a Path) -> io::Result<Self> {
        let parent = file.parent().filter(|parent| *parent != Path::new(""));
        let path = parent.unwrap_or(Path::new("."));
        let opened = cfg!(unix).then(|| File::open(path)).transpose();
        let handle = opened
            .map_err(|error| explained(&error, "its folder cannot be opened to be synced"))?;
        Ok(Self { path, handle })
    }

    fn sync(&self) -> io::Result<()> {
        match self.handle.as_ref().map_or(Ok(()), File::sync_all) {
            // A file system that has no such call for folders answers with these.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::Unsupported
                ) =>
            {
                Ok(())
            }
            Err(error) => Err(explained(
                &error,
                "the new file is in place, but its folder was not synced",
            )),
            Ok(()) => Ok(()),
        }
    }
}

fn explained(error: &io::Error, context: &str) -> io::Error {
    io::Error::new(error.kind(), format!("{context}: {error}"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_draft_is_born_no_more_readable_than_the_file_it_replaces() -> io::Result<()> {
        for (mode, expected) in [(0o664, 0o600), (0o600, 0o600), (0o220, 0o200)] {
            let file = tempfile::tempfile()?;
            file.set_permissions(PermissionsExt::from_mode(mode))?;
            let draft = create_draft(&std::env::temp_dir(), Some(&file))?;
            let permissions = draft.as_file().metadata()?.permissions();
            assert_eq!(permissions.mode() & 0o777, expected);
        }
        Ok(())
    }
}
