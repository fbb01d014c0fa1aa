//! How the command sets up the C library's heap. The library leaves that to its host.

/// Each pass frees what the next would take again. Fresh pages cost a twentieth of a small compile,
/// and a fifth of a very large one. Call it before any other thread starts.
pub fn keep_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, value) in [(libc::M_MMAP_MAX, 0), (libc::M_TRIM_THRESHOLD, i32::MAX)] {
        // SAFETY: no other thread has started, and both values are valid.
        unsafe { libc::mallopt(setting, value) };
    }
}
