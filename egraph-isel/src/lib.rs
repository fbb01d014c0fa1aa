//! Instruction selection for GCN by equality saturation.
