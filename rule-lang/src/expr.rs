//! The typed bit-vector language of meanings, guards and computed constants.
//!
//! ```
//! use egisel_rule_lang::expr::{Builder, Library, Machine};
//!
//! let (forms, _) = egisel_rule_lang::sexp::read("(umulh a 0x8000_0000)", 0);
//! let library = Library::default();
//! let mut builder = Builder::new(&library);
//! builder.input("a", 32);
//! let half = builder.compile(&forms[0], None);
//! let program = builder.finish(&[half]).unwrap();
//! assert_eq!(program.run(&[10], &Machine::default()), [5]);
//! ```

mod builder;
mod evaluate;
pub mod float;
mod forms;
mod functions;
mod graph;
mod literal;
mod node;
mod width;

pub use builder::{Builder, Definition, Library, Value};
pub use evaluate::{Lanes, MODE_BITS, Machine, evaluate, value_of};
pub use graph::{Graph, MAX_NODES, Program};
pub use literal::Literal;
pub use node::{Node, NodeId, Prim};
pub use width::{mask, sign_extend};
