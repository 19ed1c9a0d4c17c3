//! Lets a long kernel stop early, as on Ctrl-C.
//!
//! The thread that called the kernel asks now and then whether to stop, between tasks. Its helpers
//! share the answer.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::fault::{Fault, Result};

/// This is short enough to feel prompt, and long enough that taking Python's lock to ask costs
/// little.
const BETWEEN_POLLS: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Watch {
    stopped: Arc<AtomicBool>,
    /// On the calling thread: how to ask, and when next.
    poll: Option<(fn() -> bool, Instant)>,
}

thread_local! {
    static CURRENT: Cell<Option<Watch>> = const { Cell::new(None) };
}

impl Watch {
    pub fn new(should_stop: fn() -> bool) -> Self {
        let poll = Some((should_stop, Instant::now() + BETWEEN_POLLS));
        Self {
            poll,
            ..Self::default()
        }
    }

    /// This thread's watch, for a helper to work under.
    pub fn for_helper() -> Self {
        let current = CURRENT.take();
        let stopped = current.as_ref().map(|watch| Arc::clone(&watch.stopped));
        CURRENT.set(current);
        Self {
            stopped: stopped.unwrap_or_default(),
            poll: None,
        }
    }

    /// Runs `work`, whose tasks fail with [`Fault::Interrupted`] once the watch has stopped.
    pub fn over<T>(self, work: impl FnOnce() -> T) -> T {
        let _restore = Restore(CURRENT.replace(Some(self)));
        work()
    }
}

pub fn check() -> Result<()> {
    // The watch is taken out during the poll, since a signal handler may run a kernel of its own.
    let Some(mut watch) = CURRENT.take() else {
        return Ok(());
    };
    if let Some((should_stop, next)) = &mut watch.poll
        && Instant::now() >= *next
        && !watch.stopped.load(Relaxed)
    {
        watch.stopped.store(should_stop(), Relaxed);
        *next = Instant::now() + BETWEEN_POLLS;
    }
    let stopped = watch.stopped.load(Relaxed);
    CURRENT.set(Some(watch));
    if stopped {
        Err(Fault::Interrupted)
    } else {
        Ok(())
    }
}

/// Runs work that must not stop halfway.
pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore(CURRENT.take());
    work()
}

struct Restore(Option<Watch>);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}
