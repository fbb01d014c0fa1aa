// Compiles a kernel from memory, as a JIT would.

const IR: &str = "define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
  store i32 42, ptr addrspace(1) %out
  ret void
}";

fn main() -> Result<(), egisel::Error> {
    let program = egisel::compile(IR.as_bytes(), &egisel::Options::new("gfx900"))?;
    let code_object = program.code_object()?;
    let kernel = &program.statistics()[0];
    println!("{}: {} waves, {} bytes to load", kernel.name, kernel.waves, code_object.len());
    Ok(())
}
