//! The `egisel` command.

mod cli;
mod heap;

fn main() -> std::process::ExitCode {
    heap::keep_freed_pages();
    cli::main()
}
