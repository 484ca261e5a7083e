mod any_input;
mod harness;
mod judge;
mod large_runs;
mod no_work_lost;
mod notes;
mod reading;
mod tours;
