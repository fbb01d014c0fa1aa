//! Tests of the whole compiler, in one program so that they link once. LLVM 22's tools are the
//! oracle for encodings and file formats: `apt-get install llvm-22 clang-22 lld-22`.

mod addressing;
mod attributes;
mod branches;
mod calls;
mod checking;
mod command_line;
mod damage;
mod determinism;
mod explain;
mod flat_offsets;
mod growth;
mod hardware;
mod images;
mod lines;
mod listings;
mod lowering;
mod manual;
mod matrices;
mod metadata;
mod occupancy;
mod outputs;
mod pixels;
mod processors;
mod readers;
mod relocations;
mod results;
mod rules;
mod scheduling;
mod selection;
mod shaders;
mod spills;
mod support;
mod tangles;
mod toolchains;
mod whole_wave;
