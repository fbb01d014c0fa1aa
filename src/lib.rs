//! A compiler back end for AMD GCN GPUs.

mod error;

pub use error::Error;

pub struct Options {
    pub processor: Option<String>,
    pub features: String,
    pub triple: Option<String>,
    pub level: u8,
}

pub struct Program(());

impl Program {
    pub fn warnings(&self) -> &[String] {
        &[]
    }

    pub fn code_object(&self) -> Result<Vec<u8>, Error> {
        Err(Error::Internal("there is no emitter yet".into()))
    }
}

pub fn compile(_source: &[u8], _options: &Options) -> Result<Program, Error> {
    Err(Error::Internal("there is no selector yet".into()))
}
