//! A compiler back end for AMD GCN GPUs.
