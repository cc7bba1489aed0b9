//! What `save` does to the file, the link and the folder that it is given.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use gaussproc::{Posterior, Result};

use crate::common::*;

/// A folder that any user can reach, which the build's own may not be.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let path = std::env::temp_dir().join(format!("gaussproc-{name}-{}", process::id()));
        fs::create_dir(&path).unwrap();
        Self(path)
    }

    fn old_file(&self, name: &str, mode: u32) -> PathBuf {
        let path = self.0.join(name);
        fs::write(&path, "old").unwrap();
        set_mode(&path, mode);
        path
    }

    fn entries(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    fn is_roots(&self) -> bool {
        access(&self.0).0 == 0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// The owner, the group and the mode.
fn access(path: &Path) -> (u32, u32, u32) {
    let file = fs::metadata(path).unwrap();
    (file.uid(), file.gid(), file.mode())
}

fn save(path: &Path) -> Result<()> {
    let posterior = given(1.0, 1.0, 0.1).condition(&[0.0, 1.0], &[0.0, 1.0])?;
    posterior.save(path)
}

#[test]
fn a_file_keeps_its_owner_group_and_mode() -> Result<()> {
    let folder = Folder::new("owners");
    // An ordinary user can give a file only to a group of their own.
    let (owner, group) = if folder.is_roots() {
        (Some(1234), 5678)
    } else {
        let groups = String::from_utf8(Command::new("id").arg("-G").output().unwrap().stdout);
        let last = groups.unwrap().split_whitespace().last().unwrap().parse();
        (None, last.unwrap())
    };
    for mode in [0o600, 0o640, 0o666, 0o2750] {
        let path = folder.old_file("model.json", mode);
        chown(&path, owner, Some(group)).unwrap();
        set_mode(&path, mode);
        let before = access(&path);
        save(&path)?;
        assert_eq!(access(&path), before);
        assert_eq!(Posterior::load(&path)?.rows(), 2);
    }
    Ok(())
}

#[test]
fn dangling_links_lead_to_a_new_file_of_the_ordinary_mode() -> Result<()> {
    let folder = Folder::new("dangling");
    let [first, second, target, plain] =
        ["first", "inner/second", "inner/model.json", "plain"].map(|name| folder.0.join(name));
    fs::create_dir(folder.0.join("inner")).unwrap();
    symlink("inner/second", &first).unwrap();
    symlink("model.json", &second).unwrap();
    save(&first)?;
    assert!(first.is_symlink() && second.is_symlink());
    assert_eq!(Posterior::load(&target)?.rows(), 2);
    fs::write(&plain, "").unwrap();
    assert_eq!(access(&target), access(&plain));
    Ok(())
}

#[test]
fn a_link_that_can_lead_to_no_file_is_refused_and_stays() {
    let folder = Folder::new("nowhere");
    // With the last, the draft is written and only its renaming fails.
    for target in ["link", "absent/model.json", "model.json/"] {
        let link = folder.0.join("link");
        symlink(target, &link).unwrap();
        assert_refused(save(&link), &["could not write"]);
        assert!(link.is_symlink() && folder.entries() == 1, "{target}");
        fs::remove_file(link).unwrap();
    }
}

/// Root may write any file, so it sets the files up and runs this test again as an ordinary user.
#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_not_the_callers_to_replace_stays_as_it_is() {
    use std::os::unix::process::CommandExt;
    const FOLDER: &str = "GAUSSPROC_TEST_FOLDER";
    const NOBODY: u32 = 65534;

    if let Some(folder) = std::env::var_os(FOLDER).map(PathBuf::from) {
        assert_refused(save(&folder.join("protected")), &["denied"]);
        assert_refused(save(&folder.join("shared")), &["owner", "another name"]);
        assert_refused(save(&folder.join("unreadable/new")), &["folder", "synced"]);
        return save(&folder.join("new")).unwrap();
    }
    let folder = Folder::new("protected");
    // Its group may write it, so it is not read-only, but its owner may not.
    let protected = folder.old_file("protected", 0o464);
    let shared = folder.old_file("shared", 0o666);
    let unreadable = folder.0.join("unreadable");
    fs::create_dir(&unreadable).unwrap();
    set_mode(&unreadable, 0o333);
    if folder.is_roots() {
        for path in [&folder.0, &protected] {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        // This path reaches the program even through folders that are closed to that user.
        let mut again = Command::new("/proc/self/exe");
        again.arg("a_file_that_is_not_the_callers_to_replace_stays_as_it_is");
        let output = again
            .env(FOLDER, &folder.0)
            .uid(NOBODY)
            .gid(NOBODY)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    } else {
        assert_refused(save(&protected), &["denied"]);
        save(&folder.0.join("new")).unwrap();
    }
    for path in [protected, shared] {
        assert_eq!(fs::read_to_string(path).unwrap(), "old");
    }
    // Only an empty folder can be removed.
    fs::remove_dir(unreadable).unwrap();
    assert_eq!(folder.entries(), 3);
}

#[test]
fn a_name_of_the_greatest_length_can_be_replaced() -> Result<()> {
    let folder = Folder::new("long");
    save(&folder.old_file(&"n".repeat(255), 0o644))
}

#[cfg(target_os = "linux")]
mod lists {
    use super::*;

    const OWN: &str = "system.posix_acl_access";
    const DEFAULT: &str = "system.posix_acl_default";

    /// The list by which the owner may read and write, and `user` alone may read, as Linux stores it.
    fn shared_with(user: u32) -> Vec<u8> {
        let entry = |tag: u16, rights: u16, id: u32| {
            [
                &tag.to_le_bytes()[..],
                &rights.to_le_bytes(),
                &id.to_le_bytes(),
            ]
            .concat()
        };
        let version = 2_u32.to_le_bytes().to_vec();
        let owner = entry(0x01, 6, u32::MAX);
        let named = entry(0x02, 4, user);
        let group = entry(0x04, 0, u32::MAX);
        let mask = entry(0x10, 4, u32::MAX);
        let others = entry(0x20, 0, u32::MAX);
        [version, owner, named, group, mask, others].concat()
    }

    fn list(path: &Path) -> Option<Vec<u8>> {
        xattr::get(path, OWN).unwrap()
    }

    #[test]
    fn a_file_keeps_its_access_control_list_whatever_the_folder_hands_down() -> Result<()> {
        let folder = Folder::new("lists");
        let shared = folder.old_file("shared", 0o600);
        let plain = folder.old_file("plain", 0o640);
        xattr::set(&shared, OWN, &shared_with(1234)).unwrap();
        for has_default in [false, true] {
            if has_default {
                xattr::set(&folder.0, DEFAULT, &shared_with(4321)).unwrap();
            }
            for (path, expected) in [(&shared, Some(shared_with(1234))), (&plain, None)] {
                let before = access(path);
                save(path)?;
                assert_eq!(access(path), before);
                assert_eq!(list(path), expected);
            }
        }
        let new = folder.0.join("new");
        save(&new)?;
        assert_eq!(list(&new), Some(shared_with(4321)));
        Ok(())
    }
}
