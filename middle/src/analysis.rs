//! What can be learnt of a function without changing what it does.

pub mod access_groups;
pub mod clobber;
pub mod divergence;
pub mod effects;
pub mod induction;
pub mod placement;
pub mod polynomial;
pub mod provenance;
pub mod size;
pub mod trip_count;
pub mod users;
