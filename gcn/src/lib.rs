//! GCN targets, instruction definitions, encodings and machine IR.
