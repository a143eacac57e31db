//! The file that the benchmark's writer appends to.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::file::{File, word};

/// Where the header keeps the offset of the last entry.
const LAST_ENTRY: usize = 264;

pub struct Live {
    pub file: File,
    inotify: OwnedFd,
    delivered: u64,
}

impl Live {
    pub fn watch(directory: &Path) -> std::io::Result<Self> {
        let inotify = inotify::init(CreateFlags::NONBLOCK)?;
        inotify::add_watch(&inotify, directory, WatchFlags::MODIFY)?;
        let file = File::open(&directory.join("live.journal"))?;
        Ok(Self {
            file,
            inotify,
            delivered: 0,
        })
    }

    /// Blocks until the directory is written to, or `timeout` is over.
    pub fn wait(&self, timeout: Duration) {
        let _ = poll(
            &mut [PollFd::new(&self.inotify, PollFlags::IN)],
            timeout.try_into().ok().as_ref(),
        );
        let buffer = &mut [MaybeUninit::uninit(); 4096];
        let _ = inotify::Reader::new(&self.inotify, buffer).next();
    }

    /// Entries come one at a time, so the last one is the next one.
    pub fn next(&mut self) -> Option<*const u8> {
        let last = word(self.file.at(0), LAST_ENTRY);
        (std::mem::replace(&mut self.delivered, last) != last).then(|| self.file.at(last))
    }
}
