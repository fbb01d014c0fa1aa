//! How the command sets up the C library's heap. The library leaves that to its host.

/// Fresh pages cost a tenth of a small compile, and a fifth of a very large one. So the heap keeps
/// what each pass frees, and starts in huge pages. Call it before any other thread starts.
pub fn avoid_page_faults() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread has started, and the advice is for pages within the block.
    unsafe {
        const HUGE_PAGE: usize = 2 << 20;
        const ADVISED: usize = 16 * HUGE_PAGE;
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        let block = libc::malloc(HUGE_PAGE + ADVISED);
        if !block.is_null() {
            let unaligned = block.addr().next_multiple_of(HUGE_PAGE) - block.addr();
            libc::madvise(block.byte_add(unaligned), ADVISED, libc::MADV_HUGEPAGE);
            // The part before the first huge page stays taken, so that allocation goes on from there.
            std::hint::black_box(libc::realloc(block, unaligned + 1));
        }
    }
}
