//! The thread pool, and the one way that kernels use it.
//!
//! Work is cut into tasks by the size of the data alone and results return in task order, so the
//! number of threads never changes a result. The calling thread works too, and never waits for a
//! helper to wake: a job of a few microseconds loses nothing by asking for help.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::fault::Result;
use crate::interrupt::{self, Watch};

/// Enough tasks to balance many cores, and few enough that their results take no room.
const MAX_TASKS: usize = 256;

/// A kernel can be interrupted only between tasks, so past this many rows there are more of them.
const LONGEST_TASK: usize = 1 << 26;

/// `0..len` in pieces of at least `least`, each a multiple of it but for the last.
pub fn pieces(len: usize, least: usize) -> impl Tasks<Item = Range<usize>> + Clone {
    let size = least * ((len / MAX_TASKS).min(LONGEST_TASK) / least + 1);
    ranges(0..len, size)
}

/// `whole` in consecutive ranges of `size`.
#[inline]
pub fn ranges(whole: Range<usize>, size: usize) -> impl Tasks<Item = Range<usize>> + Clone {
    let end = whole.end;
    whole
        .step_by(size)
        .map(move |start| start..end.min(start + size))
}

pub trait Tasks: DoubleEndedIterator + ExactSizeIterator + Send {}
impl<I: DoubleEndedIterator + ExactSizeIterator + Send> Tasks for I {}

/// Runs `work` on every task. Returns the results in order, or the fault of the earliest task.
pub fn map<I: Tasks, T: Send>(
    tasks: I,
    work: impl Fn(I::Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    map_with(tasks, usize::MAX, |(), task| work(task))
}

/// As [`map`], on at most `max_threads` threads that each reuse one scratch value.
pub fn map_with<I: Tasks, S: Default, T: Send>(
    tasks: I,
    max_threads: usize,
    work: impl Fn(&mut S, I::Item) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let count = tasks.len();
    let work = |scratch: &mut S, task| {
        if count > 1 {
            interrupt::check()?;
        }
        work(scratch, task)
    };
    if count.min(max_threads) <= 1 {
        let mut scratch = S::default();
        return tasks.map(|task| work(&mut scratch, task)).collect();
    }
    let queue = Mutex::new(tasks.enumerate());
    let results = Mutex::new(Vec::with_capacity(count));
    let first_failure = AtomicUsize::new(usize::MAX);
    share(count.min(max_threads) - 1, &|is_caller| {
        let (mut scratch, mut done) = (S::default(), Vec::with_capacity(count));
        // Working from opposite ends, two cores each meet the rows that they cached last time.
        let next = || match is_caller {
            true => lock(&queue).next(),
            false => lock(&queue).next_back(),
        };
        while let Some((index, task)) = next() {
            if index < first_failure.load(Relaxed) {
                let result = work(&mut scratch, task);
                if result.is_err() {
                    first_failure.fetch_min(index, Relaxed);
                }
                done.push((index, result));
            }
        }
        lock(&results).append(&mut done);
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Job<'a> = dyn Fn(bool) + Sync + 'a;

/// Counts the helpers inside a job. Once it is closed, latecomers leave the job untouched.
#[derive(Default)]
struct Gate {
    state: AtomicUsize,
    panic: Mutex<Option<Box<dyn std::any::Any + Send>>>,
}

impl Gate {
    const CLOSED: usize = 1 << (usize::BITS - 1);

    fn run(&self, job: *const Job, is_caller: bool) {
        if self.state.fetch_add(1, Acquire) & Self::CLOSED == 0 {
            // SAFETY: `share` keeps the job alive until the gate is closed and empty.
            let job = unsafe { &*job };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(is_caller))) {
                *lock(&self.panic) = Some(panic);
            }
        }
        self.state.fetch_sub(1, Release);
    }

    fn close(&self) {
        self.state.fetch_or(Self::CLOSED, AcqRel);
        for spins in 0_u64.. {
            match spins {
                _ if self.state.load(Acquire) == Self::CLOSED => break,
                // A helper is usually about to finish, and a yield costs a system call.
                ..200 => std::hint::spin_loop(),
                _ => {
                    // The helpers must hear of an interruption even when this thread has no task.
                    interrupt::check().ok();
                    std::thread::yield_now();
                }
            }
        }
    }
}

/// Closes the gate however its scope ends, so that an unwind cannot free a job that is in use.
struct Closer<'a>(&'a Gate);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

struct SentJob(*const Job<'static>);
// SAFETY: a job is `Sync`, and the gate guards every use of the pointer.
unsafe impl Send for SentJob {}

/// Runs `job` on this thread and on up to `max_helpers` others that arrive before it ends.
fn share(max_helpers: usize, job: &Job) {
    let gate = Arc::new(Gate::default());
    let closer = Closer(&gate);
    if let Some(helpers) = &Pool::current().helpers {
        for _ in 0..max_helpers.min(helpers.current_num_threads()) {
            // SAFETY: only the lifetime changes, and the gate is closed before it ends.
            let sent = SentJob(unsafe { std::mem::transmute::<*const Job, *const Job>(job) });
            let (gate, watch) = (Arc::clone(&gate), Watch::for_helper());
            helpers.spawn(move || watch.over(|| gate.run({ sent }.0, false)));
        }
    }
    gate.run(job, true);
    drop(closer);
    if let Some(panic) = lock(&gate.panic).take() {
        resume_unwind(panic);
    }
}

/// Threads do not survive `fork`, so a pool belongs to one process. It is found through an atomic
/// pointer rather than a lock, which a child could inherit held.
struct Pool {
    process: u32,
    helpers: Option<ThreadPool>,
}

static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

impl Pool {
    fn current() -> &'static Self {
        let process = std::process::id();
        loop {
            let known = POOL.load(Acquire);
            // SAFETY: a published pool is never freed.
            if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
                return pool;
            }
            let fresh = Box::into_raw(Box::new(Self::start(process)));
            if POOL
                .compare_exchange(known, fresh, AcqRel, Acquire)
                .is_err()
            {
                // SAFETY: another thread published its pool first, so ours was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }

    fn start(process: u32) -> Self {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("quickscore-{index}"));
        // If the system refuses threads, the caller does the work alone.
        let helpers = match threads() - 1 {
            0 => None,
            count => builder.num_threads(count).build().ok(),
        };
        Self { process, helpers }
    }
}

/// How many threads to use, the caller's included.
pub fn threads() -> usize {
    const MAX_THREADS: usize = MAX_TASKS;
    let asked = ["QUICKSCORE_NUM_THREADS", "OMP_NUM_THREADS"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        // OpenMP allows a list, with the outermost level first.
        .filter_map(|text| text.split(',').next()?.trim().parse().ok())
        .find(|&count: &usize| count > 0);
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    asked.unwrap_or_else(cores).min(MAX_THREADS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::Column;
    use crate::fault::Cause;
    use crate::testing::fault;

    #[test]
    fn pieces_cover_every_row_once() {
        for (len, least) in [(0, 5), (1, 5), (10, 5), (11, 5), (256, 1), (1_000_003, 7)] {
            let pieces: Vec<_> = pieces(len, least).collect();
            assert!(pieces.len() <= 256);
            assert!(pieces.iter().all(|piece| piece.start % least == 0));
            assert!(pieces.into_iter().flatten().eq(0..len));
        }
    }

    #[test]
    fn tasks_run_once_and_return_in_order_even_when_nested() {
        for count in (0..40).chain([300]) {
            let runs = AtomicUsize::new(0);
            let found = map(0..count, |outer| {
                map(0..5, |inner| {
                    runs.fetch_add(1, Relaxed);
                    std::thread::yield_now();
                    Ok(5 * outer + inner)
                })
            });
            assert!(found.unwrap().into_iter().flatten().eq(0..5 * count));
            assert_eq!(runs.into_inner(), 5 * count);
        }
    }

    #[test]
    fn the_earliest_failing_task_gives_the_fault() {
        let column = Column::constant("x", &f64::NAN, 100);
        for first in 0..100 {
            let found = map(0..100, |task| {
                // Lets a helper reach the later faults first.
                std::thread::yield_now();
                if task < first {
                    Ok(())
                } else {
                    column.require_finite(task..100)
                }
            });
            assert_eq!(fault(found), ("x", first, Cause::NotFinite));
        }
    }

    #[test]
    fn a_panic_in_any_task_reaches_the_caller() {
        for bad in [0, 31, 63] {
            let work = |task: usize| {
                std::thread::yield_now();
                if task == bad {
                    std::panic::panic_any(task)
                } else {
                    Ok(())
                }
            };
            let panic = catch_unwind(|| map(0..64, work)).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&bad));
            assert_eq!(map(0..3, Ok), Ok(vec![0, 1, 2]));
        }
    }
}
