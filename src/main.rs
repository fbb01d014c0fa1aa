//! The `egisel` command.

mod cli;

fn main() -> std::process::ExitCode {
    // Each pass frees what the next would take again, and fresh pages cost a twentieth of a compile.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for setting in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: no other thread has started, and any size is valid.
        unsafe { libc::mallopt(setting, 32 << 20) };
    }
    cli::main()
}
