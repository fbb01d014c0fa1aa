//! LLVM IR for egisel: reader, analyses, lowering passes and reference interpreter.
