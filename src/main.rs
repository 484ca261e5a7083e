//! prmscope explores where process reward models fail. This crate is its command line; `docs/architecture.md` maps the rest.

mod cli;

/// Reading a large run is mostly small allocations, which this makes several times cheaper.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
