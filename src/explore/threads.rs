//! The same work on several threads, the caller's among them.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::Result;
use crate::file::admit_thread;

/// How long the caller's thread waits for the others before it calls `watch` again.
const PATIENCE: Duration = Duration::from_millis(10);

/// Runs `work` once on each thread, and sums what they give. Only the caller's gets `watch`.
pub(super) fn share<T: Send>(
    threads: usize,
    watch: &mut dyn FnMut(),
    work: impl Fn(&mut dyn FnMut()) -> Result<T> + Sync,
    absorb: impl Fn(&mut T, T),
) -> Result<T> {
    if threads <= 1 {
        return work(watch);
    }
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 1..threads {
            let (sender, work) = (sender.clone(), &work);
            // If the system refuses a thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                admit_thread();
                let _ = sender.send(work(&mut || {}));
            });
        }
        drop(sender);
        let mut sum = work(watch)?;
        loop {
            match receiver.recv_timeout(PATIENCE) {
                Ok(part) => absorb(&mut sum, part?),
                Err(RecvTimeoutError::Timeout) => watch(),
                Err(RecvTimeoutError::Disconnected) => return Ok(sum),
            }
        }
    })
}
