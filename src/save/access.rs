//! Giving a draft the owner, group, permissions and access control list of the file that it replaces.

use std::fs::File;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, fchown};

/// The owner and group come first, and the mode last, so that no right ever applies to other people.
/// Under an access control list the mode's group bits are only a mask, and would otherwise open the
/// draft to its group, or to whoever the folder's default list names.
#[cfg(unix)]
pub(super) fn copy(existing: &File, draft: &File) -> io::Result<()> {
    let wanted = existing.metadata()?;
    let owners = |file: &std::fs::Metadata| (file.uid(), file.gid());
    if owners(&draft.metadata()?) != owners(&wanted) {
        fchown(draft, Some(wanted.uid()), Some(wanted.gid()))
            .map_err(|error| refusal(error.kind(), "owner and group"))?;
    }
    #[cfg(target_os = "linux")]
    lists::copy(existing, draft).map_err(|error| refusal(error.kind(), "access control list"))?;
    // On NFS, setting a mode rewrites the list.
    if draft.metadata()?.mode() != wanted.mode() {
        draft.set_permissions(wanted.permissions())?;
    }

    // Some file systems ignore these requests, and report success.
    let denied = io::ErrorKind::PermissionDenied;
    let copied = draft.metadata()?;
    if owners(&copied) != owners(&wanted) || copied.mode() != wanted.mode() {
        return Err(refusal(denied, "owner, group and permissions"));
    }
    #[cfg(target_os = "linux")]
    if !lists::are_equal(existing, draft)? {
        return Err(refusal(denied, "access control list"));
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn copy(existing: &File, draft: &File) -> io::Result<()> {
    draft.set_permissions(existing.metadata()?.permissions())
}

#[cfg(unix)]
fn refusal(kind: io::ErrorKind, what: &str) -> io::Error {
    let remedy = "save under another name, or remove the file first";
    io::Error::new(kind, format!("its {what} cannot be kept; {remedy}"))
}

#[cfg(target_os = "linux")]
mod lists {
    use std::fs::File;
    use std::io::{self, ErrorKind};

    use xattr::FileExt;

    /// The extended attributes that decide who may open a file.
    const ATTRIBUTES: [&str; 4] = [
        "system.posix_acl_access",
        "system.nfs4_acl",
        "security.selinux",
        "security.SMACK64",
    ];

    fn read(file: &File, name: &str) -> io::Result<Option<Vec<u8>>> {
        match file.get_xattr(name) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            found => found,
        }
    }

    /// Also removes a list that the draft inherited, where the existing file has none.
    pub(super) fn copy(existing: &File, draft: &File) -> io::Result<()> {
        for name in ATTRIBUTES {
            match read(existing, name)? {
                wanted if wanted == read(draft, name)? => {}
                Some(wanted) => draft.set_xattr(name, &wanted)?,
                None => draft.remove_xattr(name)?,
            }
        }
        Ok(())
    }

    pub(super) fn are_equal(existing: &File, draft: &File) -> io::Result<bool> {
        for name in ATTRIBUTES {
            if read(existing, name)? != read(draft, name)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
