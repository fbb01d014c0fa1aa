//! Lowers LLVM IR to the flat form.
