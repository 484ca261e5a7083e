//! Sharing short jobs between the threads of the current pool.
//!
//! A layer has nine rounds of jobs, some of microseconds. Rayon's own loops let a thread that waits fall asleep,
//! and waking it cost a tenth of a pass. They also move work between cores, away from its data.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::simd;

/// After so many looks, a waiting thread lets other programs run between them.
const SPINS: usize = 2_000;

/// Counts a thread as busy while it lives, and no longer if its job panics.
struct Busy<'a>(&'a AtomicUsize);

impl<'a> Busy<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Each thread works through its own stretch of `jobs`, and then helps the others from the far end of theirs.
/// `work` is vectorised, if it is inlined.
pub fn share<Job: Send>(jobs: impl IntoIterator<Item = Job>, work: impl Fn(Job) + Sync) {
    let mut jobs: Vec<Option<Job>> = jobs.into_iter().map(Some).collect();
    let threads = rayon::current_num_threads().min(jobs.len()).max(1);
    let length = jobs.len().div_ceil(threads).max(1);
    let queues: Vec<_> = jobs.chunks_mut(length).map(|stretch| Mutex::new(stretch.iter_mut())).collect();
    let busy_threads = AtomicUsize::new(0);
    let take_part = || {
        let busy = Busy::new(&busy_threads);
        let own = rayon::current_thread_index().unwrap_or(0);
        for turn in 0..queues.len() {
            let next = || {
                let mut queue =
                    queues[(own + turn) % queues.len()].lock().unwrap_or_else(PoisonError::into_inner);
                if turn == 0 { queue.next() } else { queue.next_back() }?.take()
            };
            while let Some(job) = next() {
                simd::vectorised(
                    #[inline(always)]
                    || work(job),
                );
            }
        }
        drop(busy);
        let mut looks = 0;
        while busy_threads.load(Ordering::Relaxed) > 0 {
            looks += 1;
            if looks < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
    };
    rayon::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|_| take_part());
        }
        take_part();
    });
}
