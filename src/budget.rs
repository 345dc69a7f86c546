//! Limits on time and work, and cancellation.
//!
//! Code that can run long calls [`spend`]. When the budget in force on its thread has run out,
//! that call unwinds to the enclosing [`Budget::run`], so algorithms carry no error path for it.
//! State that outlives a `run`, such as a cache, must therefore be whole at every `spend`.
//!
//! Work is counted in units of about 100 ns. Limits on work, unlike those on time, cut a search
//! at the same point in every run.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Builder;
use std::time::{Duration, Instant};

/// About a millisecond of work.
pub const MILLISECOND: u64 = 10_000;

/// Formulas are walked recursively; only the pages that a thread touches cost memory.
const STACK_BYTES: usize = 64 << 20;
const POLL_INTERVAL: u64 = 500;

/// Why a computation was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("out of time")]
    Time,
    #[error("out of memory")]
    Memory,
    #[error("over the limit of work")]
    Work,
    #[error("interrupted")]
    Interrupted,
}

/// A handle that any thread may use to stop the computations running under it or its children.
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Limits>);

#[derive(Debug, Default)]
struct Limits {
    parent: Option<Budget>,
    deadline: Option<Instant>,
    stopped: OnceLock<Stop>,
    /// Zero for no limit.
    work: AtomicU64,
}

struct Frame {
    budget: Budget,
    started_at: u64,
}

/// The payload that unwinds to the frame at `depth`.
struct Unwind {
    depth: usize,
    stop: Stop,
}

/// The work at which this thread's turn ends, and what waits for the next turn and gives its length.
type Pacer = (u64, Box<dyn FnMut() -> u64>);

thread_local! {
    static PACER: RefCell<Option<Pacer>> = const { RefCell::new(None) };
    static FRAMES: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
    static SPENT: Cell<u64> = const { Cell::new(0) };
    static NEXT_POLL: Cell<u64> = const { Cell::new(0) };
}

impl Budget {
    /// The budget in force on this thread; unlimited outside any [`Budget::run`].
    pub fn current() -> Budget {
        FRAMES.with_borrow(|frames| frames.last().map(|frame| frame.budget.clone()).unwrap_or_default())
    }

    /// A budget that ends with this one, or at `deadline`, or when it is stopped itself.
    pub fn child(&self, deadline: Option<Instant>) -> Budget {
        let deadline = deadline.into_iter().chain(self.deadline()).min();
        Budget(Arc::new(Limits { parent: Some(self.clone()), deadline, ..Limits::default() }))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.deadline
    }

    pub fn stop(&self, reason: Stop) {
        self.0.stopped.get_or_init(|| reason);
    }

    /// Limits the work of each thread that runs directly under this budget.
    pub fn limit_work(&self, units: u64) {
        self.0.work.store(units.max(1), Ordering::Relaxed);
    }

    /// Why this budget has ended, if it has. For loops that would rather return than unwind.
    pub fn stopped(&self) -> Option<Stop> {
        self.stopped_at(Instant::now())
    }

    fn stopped_at(&self, now: Instant) -> Option<Stop> {
        std::iter::successors(Some(self), |budget| budget.0.parent.as_ref())
            .find_map(|budget| budget.0.stopped.get().copied())
            .or_else(|| self.deadline().filter(|&deadline| now >= deadline).map(|_| Stop::Time))
    }

    /// Gives up the run of this budget, or else the innermost one, for a job that meets a limit of its own.
    pub fn abandon(&self, stop: Stop) -> ! {
        let own = FRAMES.with_borrow(|frames| frames.iter().rposition(|frame| Arc::ptr_eq(&frame.budget.0, &self.0)));
        own.map_or_else(|| abandon(stop), |depth| panic::resume_unwind(Box::new(Unwind { depth, stop })))
    }

    /// Runs `job` under this budget. The end of an enclosing budget unwinds through this call.
    pub fn run<T>(&self, job: impl FnOnce() -> T) -> Result<T, Stop> {
        let depth = FRAMES.with_borrow_mut(|frames| {
            frames.push(Frame { budget: self.clone(), started_at: spent() });
            frames.len() - 1
        });
        NEXT_POLL.set(spent() + POLL_INTERVAL);
        let result = panic::catch_unwind(AssertUnwindSafe(job));
        FRAMES.with_borrow_mut(Vec::pop);
        let result = result.map_err(|payload| match payload.downcast_ref::<Unwind>() {
            Some(unwind) if unwind.depth == depth => unwind.stop,
            _ => panic::resume_unwind(payload),
        });
        // A loop of short runs would otherwise put the next poll off for ever.
        poll();
        result
    }
}

/// Counts work, and unwinds if a budget in force has run out.
#[inline]
pub fn spend(units: usize) {
    let total = SPENT.get() + units as u64;
    SPENT.set(total);
    if total >= NEXT_POLL.get() {
        poll();
    }
}

/// The work that this thread has done.
pub fn spent() -> u64 {
    SPENT.get()
}

/// Until the deadline, if there is one.
pub fn time_left() -> Option<Duration> {
    Some(Budget::current().deadline()?.saturating_duration_since(Instant::now()))
}

/// Runs `job` for at most `units` of work.
pub fn attempt<T>(units: u64, job: impl FnOnce() -> T) -> Option<T> {
    let budget = Budget::current().child(None);
    budget.limit_work(units);
    budget.run(job).ok()
}

/// Gives up the innermost [`Budget::run`], for a job that meets a limit of its own.
pub fn abandon(stop: Stop) -> ! {
    match FRAMES.with_borrow(Vec::len).checked_sub(1) {
        Some(depth) => panic::resume_unwind(Box::new(Unwind { depth, stop })),
        None => panic!("{stop}, outside any budget"),
    }
}

/// Makes this thread work in turns: after each, `await_turn` blocks and gives the length of the next.
pub fn pace(first_turn: u64, await_turn: impl FnMut() -> u64 + 'static) {
    PACER.set(Some((spent() + first_turn, Box::new(await_turn))));
}

/// Unwinds if a budget in force has run out.
#[cold]
pub fn poll() {
    PACER.with_borrow_mut(|pacer| {
        if let Some((turn_ends, await_turn)) = pacer {
            while spent() >= *turn_ends {
                *turn_ends += await_turn();
            }
        }
    });
    let (total, now) = (spent(), Instant::now());
    NEXT_POLL.set(total + POLL_INTERVAL);
    let ended = FRAMES.with_borrow(|frames| {
        frames.iter().enumerate().find_map(|(depth, Frame { budget, started_at })| {
            let limit = budget.0.work.load(Ordering::Relaxed);
            let overworked = (limit > 0 && total - started_at > limit).then_some(Stop::Work);
            Some(Unwind { depth, stop: budget.stopped_at(now).or(overworked)? })
        })
    });
    if let Some(unwind) = ended {
        panic::resume_unwind(Box::new(unwind));
    }
}

/// Builds a thread with a stack deep enough for recursion over formulas.
pub fn thread() -> Builder {
    Builder::new().stack_size(STACK_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spin() {
        loop {
            spend(1);
        }
    }

    #[test]
    fn an_attempt_ends_at_its_limit_and_the_caller_goes_on() {
        assert_eq!(attempt(1_000_000, || (attempt(1000, spin), 7)), Some((None, 7)));
    }

    #[test]
    fn the_end_of_an_outer_budget_passes_through_inner_ones() {
        let outer = Budget::default().child(Some(Instant::now()));
        let result = outer.run(|| {
            loop {
                attempt(10, || spend(1));
            }
        });
        assert_eq!(result, Err::<(), _>(Stop::Time));
    }

    #[test]
    fn stopping_a_parent_stops_its_children() {
        let parent = Budget::default();
        let child = parent.child(None);
        parent.stop(Stop::Interrupted);
        assert_eq!(child.run(spin), Err(Stop::Interrupted));
    }
}
