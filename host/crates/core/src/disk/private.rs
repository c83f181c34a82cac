//! Files and folders that other users of the machine cannot read.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Opens a file with options that create it, for its owner alone.
#[cfg(not(windows))]
pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options.open(path)
}

/// Opens a file with options that create it, for its owner alone.
#[cfg(windows)]
pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_DELETE: u32 = 4;

    // The file begins with its folder's access. Nobody may open it for reading meanwhile, as they
    // would keep that right. It can still be renamed and deleted.
    let file = options.share_mode(FILE_SHARE_DELETE).open(path)?;
    stop_inheriting_access(path)?;
    Ok(file)
}

/// A new private file in a folder, which is deleted unless it is kept. Its name is random, so that
/// a draft which a crash has left is never in the way.
pub fn private_draft(folder: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| open_private(File::options().write(true).create_new(true), path);
    tempfile::Builder::new().suffix(".part").make_in(folder, create)
}

/// On Windows a file gets its folder's access, and at the top of a drive that lets every user read
/// and write. This leaves only this user, the system and its administrators. A folder passes that
/// on to all that is made in it.
#[cfg(windows)]
pub fn stop_inheriting_access(path: &Path) -> io::Result<()> {
    use windows_permissions::constants::{SeObjectType, SecurityInformation};
    use windows_permissions::{LocalBox, SecurityDescriptor, utilities, wrappers};

    let user = utilities::current_process_sid()?.to_string();
    // In this notation, SDDL, `A` allows, `OICI` passes on to files and folders, and `FA` is full
    // access. `SY` is the system, and `BA` its administrators.
    let rules = [&*user, "SY", "BA"].map(|who| format!("(A;OICI;FA;;;{who})")).concat();
    let descriptor: LocalBox<SecurityDescriptor> = format!("D:{rules}").parse()?;
    wrappers::SetNamedSecurityInfo(
        path,
        SeObjectType::SE_FILE_OBJECT,
        SecurityInformation::Dacl | SecurityInformation::ProtectedDacl,
        None,
        None,
        descriptor.dacl(),
        None,
    )
}

/// Only on Windows does a file get its folder's access.
#[cfg(not(windows))]
pub fn stop_inheriting_access(_: &Path) -> io::Result<()> {
    Ok(())
}
