//! Image samples, run beside llc's.

use crate::support::{Code, Folder, compile_with, llc_flags, only, read, with_attributes_for};

fn topic(name: &str) -> String {
    only(&read("tests/filetests/select/a16.ll"), name)
}

fn names(prefix: &str) -> Vec<String> {
    let ir = read("tests/filetests/select/a16.ll");
    let defined = ir.lines().filter(|line| line.starts_with("define"));
    let names = defined.map(|line| line.split(['@', '(']).nth(1).unwrap());
    let names: Vec<_> = names.filter(|name| name.starts_with(prefix)).map(String::from).collect();
    assert!(!names.is_empty());
    names
}

#[test]
fn half_gradients_share_dwords_on_rdna_whatever_the_coordinates() {
    let ir = "target triple = \"amdgcn-amd-amdpal\"\n".to_owned()
        + &sample("sample.d", "2d", "float").replace("float %d", "half %d");
    let line = |processor| {
        let code = Code::of(&compile_with(&ir, &egisel::Options::new(processor)), "sample_d");
        code.0.into_iter().find(|line| line.starts_with("image_")).unwrap()
    };
    assert!(line("gfx1030").starts_with("image_sample_d_g16 ") && !line("gfx1030").contains("a16"));
    assert!(line("gfx1030:g16-").starts_with("image_sample_d "));

    let folder = Folder::new();
    folder
        .write("k.ll", &ir)
        .write("k.json", format!("[{}]", launch(ir.lines().nth(1).unwrap(), "2d")));
    folder.run("llc-22 -mcpu=gfx1030 -filetype=obj k.ll -o k.o");
    let theirs = folder.results("k.o k.json");
    for processor in ["gfx1030", "gfx1030:g16-", "gfx900"] {
        assert!(folder.results(&format!("k.ll k.json --mcpu {processor}")) == theirs);
    }
}

/// An image of three levels in which no two channels of any texels are equal.
pub fn image(dim: &str) -> String {
    let (size, texels): (&[u32], u32) = match dim {
        "1d" => (&[4], 7),
        "2d" => (&[4, 4], 21),
        "3d" => (&[4, 4, 4], 73),
        "cube" => (&[4, 4, 6], 126),
        "1darray" => (&[4, 3], 21),
        _ => (&[4, 4, 3], 63),
    };
    let data: Vec<f32> = (0..4 * texels).map(|n| (n * 149 % 509) as f32 / 512.0).collect();
    format!(
        r#"{{"buffer": "f32", "data": {data:?}, "as": {{"image": {{"dim": "{dim}", "format": "rgba32_float", "size": {size:?}, "levels": 3}}}}}}"#
    )
}

pub const SAMPLER: &str = r#"{"value": "u32", "sampler": {"filter": "linear", "mip": "linear", "wrap": "repeat", "compare": "less"}}"#;

/// Sixteen lanes' values for the `position`th parameter, each of which is exact as a half.
fn lanes(kind: &str, position: u32, origin: f32) -> String {
    let step = |lane: u32| (lane * (2 * position + 3) + 5 * position) % 23;
    let fractions = |count: u32| {
        format!(
            "{:?}",
            (0..count).map(|lane| origin + step(lane) as f32 / 16.0).collect::<Vec<_>>()
        )
    };
    let (element, data) = match kind {
        "half" => ("f16", fractions(16)),
        "<2 x half>" => ("f16", fractions(32)),
        "float" => ("f32", fractions(16)),
        "<4 x float>" => ("f32", fractions(64)),
        _ => (kind, format!("{:?}", (0..16).map(|lane| step(lane) % 3).collect::<Vec<_>>())),
    };
    format!(r#"{{"buffer": "{element}", "data": {data}, "as": "lanes"}}"#)
}

/// A launch of the shader that `definition` starts, on an image of this dimension.
fn launch(definition: &str, dim: &str) -> String {
    let [head, name, parameters, ..] = definition.split(['@', '(', ')']).collect::<Vec<_>>()[..]
    else {
        panic!("{definition}")
    };
    let argument = |(position, parameter): (u32, &str)| match parameter.rsplit_once(" %").unwrap() {
        ("<8 x i32> inreg", _) => image(dim),
        ("<4 x i32> inreg", _) => SAMPLER.into(),
        (kind, name) => lanes(
            kind,
            position,
            if dim == "cube" && matches!(name, "s" | "t") { 1.0 } else { 0.0 },
        ),
    };
    let mut arguments: Vec<_> = (0..).zip(parameters.split(", ")).map(argument).collect();
    if !head.contains("void") {
        let element = if head.contains("half") { "u16" } else { "u32" };
        arguments.push(format!(r#"{{"buffer": "{element}", "len": 64, "as": "returned"}}"#));
    }
    format!(
        r#"{{"name": "l", "kernel": "{name}", "grid": [16], "workgroup": [16], "args": [{}]}}"#,
        arguments.join(", ")
    )
}

/// What the launches give on llc's code, and on egisel's at the lowest and the highest level.
/// Both compilers' code for the other processors that have these images must give the same.
pub fn results(ir: &str, launches: &[String]) -> [String; 3] {
    let folder = Folder::new();
    folder.write("k.ll", ir).write("k.json", format!("[{}]", launches.join(",")));
    let run = |compiler: &str| {
        folder.run(&format!("{compiler} k.ll -o k.o"));
        folder.results("k.o k.json").to_string()
    };
    let all = [
        "llc-22 -mcpu=gfx900 -filetype=obj",
        "egisel compile --mcpu gfx900 -O0",
        "egisel compile --mcpu gfx900 -O3",
    ]
    .map(run);
    let is_narrow = |line: &str| {
        line.contains("@llvm.amdgcn.image") && (line.contains("half") || line.contains("i16"))
    };
    let gfx803 = (!ir.lines().any(is_narrow)).then_some("gfx803");
    for processor in
        ["gfx1010", "gfx1030:wavefrontsize64+", "gfx1100", "gfx1151:wavefrontsize64+", "gfx1201"]
            .into_iter()
            .chain(gfx803)
    {
        folder.write("k.ll", with_attributes_for(processor, ir));
        assert!(run(&format!("egisel compile --mcpu {processor}")) == all[2], "{processor}:\n{ir}");
        let theirs = run(&format!("llc-22 {} -filetype=obj", llc_flags(processor)));
        // Where llc's code for gfx900 is wrong, its code for another processor may be right.
        assert!(theirs == all[0] || theirs == all[2], "llc's for {processor}:\n{ir}");
    }
    all
}

#[test]
fn each_topic_function_gives_the_texels_that_llcs_code_does() {
    for name in names("") {
        let ir = topic(&name);
        let line = |text: &str| {
            ir.lines().find(|line| line.contains(text) && !line.starts_with(';')).unwrap()
        };
        let is_named = |dim: &&str| line(" call ").contains(&format!(".{dim}."));
        let dim = ["1d", "2d", "3d", "cube", "2darray"].into_iter().find(is_named).unwrap();
        let [theirs, unoptimised, optimised] = results(&ir, &[launch(line("define "), dim)]);
        assert!(unoptimised == theirs && optimised == theirs, "{name}");
    }
}

/// A shader that samples once, with addresses of type `float`.
fn sample(form: &str, dim: &str, float: &str) -> String {
    let (body, axes): (&[&str], usize) = match dim {
        "1d" => (&["s"], 1),
        "2d" => (&["s", "t"], 2),
        "3d" => (&["s", "t", "r"], 3),
        "1darray" => (&["s", "slice"], 1),
        _ => (&["s", "t", "slice"], 2),
    };
    let has = |word| usize::from(form.split('.').any(|part| part == word));
    let gradients = (0..2 * axes * has("d")).map(|n| format!("{float} %d{n}"));
    let parts = [("i32", "offset", has("o")), (float, "bias", has("b")), ("float", "z", has("c"))];
    let parts = parts
        .into_iter()
        .filter(|part| part.2 > 0)
        .map(|(kind, name, _)| format!("{kind} %{name}"));
    let body =
        body.iter().chain(&["last"][..has("l") + has("cl")]).map(|name| format!("{float} %{name}"));
    let address = parts.chain(gradients).chain(body).collect::<Vec<_>>().join(", ");
    let dmask = if has("gather4") > 0 { 2 } else { 15 };
    format!(
        "define amdgpu_ps <4 x float> @{}(<8 x i32> inreg %image, <4 x i32> inreg %sampler, {address}) {{
          %v = call <4 x float> @llvm.amdgcn.image.{form}.{dim}(i32 {dmask}, {address}, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
          ret <4 x float> %v\n}}\n",
        form.replace('.', "_")
    )
}

#[test]
fn a16_samples_equal_their_32_bit_twins_in_every_dimension() {
    let forms = [
        "sample",
        "sample.l",
        "sample.b.cl",
        "sample.d",
        "sample.d.cl",
        "sample.c.d.cl.o",
        "sample.c.b.o",
        "gather4.l",
    ];
    for dim in ["1d", "2d", "3d", "cube", "1darray", "2darray"] {
        let gathers = matches!(dim, "2d" | "cube" | "2darray");
        let [wide, narrow] = ["float", "half"].map(|float| {
            let shaders: Vec<_> = forms[..7 + usize::from(gathers)]
                .iter()
                .map(|form| sample(form, dim, float))
                .collect();
            let launches: Vec<_> = shaders.iter().map(|shader| launch(shader, dim)).collect();
            results(
                &format!("target triple = \"amdgcn-amd-amdpal\"\n{}", shaders.concat()),
                &launches,
            )
        });
        // The launches' own inputs are printed too, and differ in type; the texels come last in each.
        let texels = |json: &String| {
            json.split("\"name\"")
                .filter_map(|run| {
                    Some(run.rsplit_once("\"data\"")?.1.split(']').next()?.to_owned())
                })
                .collect::<Vec<_>>()
        };
        let expected = texels(&wide[0]);
        assert!(expected.len() >= 7 && expected[0] != expected[1], "{dim}: {expected:?}");
        wide.iter().chain(&narrow).for_each(|json| assert_eq!(texels(json), expected, "{dim}"));
    }
}
