//! The temporary files that entries spill to, with reads and writes at a given position.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::fault::Result;
use crate::parallel;

/// Writes to one file take turns, so each thread has its own, up to this many.
const MAX_FILES: usize = 4;

/// A file without a name, which the system removes however the process ends.
pub(super) struct SpillFile {
    file: File,
    pub end: AtomicU64,
}

#[derive(Clone)]
pub(super) struct Disk {
    folder: PathBuf,
    pub files: Vec<Arc<SpillFile>>,
    /// A forked child reads its parent's files, but must write to its own.
    process: u32,
}

impl Disk {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            files: Vec::new(),
            process: 0,
        }
    }

    /// A disk in the same folder with files of its own, which are removed once nothing refers to
    /// them.
    pub fn another(&self) -> Self {
        Self::new(self.folder.clone())
    }

    /// Creates the files, unless this process already has its own.
    pub fn opened(&mut self) -> Result<&Self> {
        if self.process != std::process::id() {
            let folder = Some(self.folder.clone()).filter(|folder| !folder.as_os_str().is_empty());
            let folder = folder.unwrap_or_else(std::env::temp_dir);
            let open = |_| {
                let (file, end) = (tempfile::tempfile_in(&folder)?, AtomicU64::new(0));
                #[cfg(unix)]
                file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
                io::Result::Ok(Arc::new(SpillFile { file, end }))
            };
            self.files = (0..parallel::threads().min(MAX_FILES))
                .map(open)
                .collect::<io::Result<_>>()?;
            self.process = std::process::id();
        }
        Ok(self)
    }
}

#[cfg(unix)]
impl SpillFile {
    pub fn write(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(&self.file, bytes, position)
    }

    pub fn read(&self, bytes: &mut [u8], position: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, bytes, position)
    }
}

#[cfg(windows)]
impl SpillFile {
    pub fn write(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        use std::os::windows::fs::FileExt;
        until_done(bytes.len(), |done| {
            self.file.seek_write(&bytes[done..], position + done as u64)
        })
    }

    pub fn read(&self, bytes: &mut [u8], position: u64) -> io::Result<()> {
        use std::os::windows::fs::FileExt;
        until_done(bytes.len(), |done| {
            self.file
                .seek_read(&mut bytes[done..], position + done as u64)
        })
    }
}

#[cfg(windows)]
fn until_done(len: usize, mut transfer: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < len {
        done += match transfer(done)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => count,
        };
    }
    Ok(())
}
