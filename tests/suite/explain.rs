//! `egisel explain` and `egisel health`. The page's test needs `apt-get install chromium`.

use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::support::{Folder, text};

const KERNEL: &str = r#"define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load volatile i32, ptr addrspace(1) %at
  %y = load volatile i32, ptr addrspace(1) %at
  %low = and i32 %x, 4095
  %product = mul i32 %low, %y
  %either = or i32 %product, %x
  %all = or i32 %either, %y
  store i32 %all, ptr addrspace(1) %at
  ret void
}
"#;

const RULES: &str = "(version 1)
(select my-miss (or.32 (xor ?a ?b) ?c) (v_or_b32 (v_xor_b32 ?a ?b) ?c))
(select my-guard (mul.32 ?a ?b) :when (and (u< ?a 65536) (u< ?b 65536)) (v_mul_u32_u24 ?a ?b))
(select my-dear (and.32 ?a ?b) (v_not_b32 (v_not_b32 (v_and_b32 ?a ?b))))
(select my-scalar (mul.32 ?a ?b) (s_mul_i32 ?b ?a))
(select my-absent (xor.64 ?a ?b) (s_xor_b64 ?b ?a))
";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.ll", KERNEL).write("my.rules", RULES);
    folder
}

#[track_caller]
fn assert_has(report: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(report.contains(part), "no `{part}` in\n{report}"));
}

#[test]
fn an_instruction_has_its_source_its_rule_and_what_it_beat() {
    let report = folder().run("egisel explain k.ll --mcpu gfx900");
    let notes = report.split_once("= v_or3_b32").unwrap().1.split("\n  %").next().unwrap();
    assert_has(
        notes,
        &["covers   8: %either", "covers   9: %all", "rule     v-or3 (", "beat     v-or: "],
    );
    assert!(!notes.contains("7: %product"), "{notes}");
}

#[test]
fn the_rules_that_rewrote_a_value_come_before_the_one_that_selected_it() {
    let folder = folder();
    folder.write(
        "k.ll",
        KERNEL
            .replace("or i32 %either, %y", "sub i32 %either, %low")
            .replace("or i32 %product, %x", "or i32 %x, 4095"),
    );
    folder.write(
        "my.rules",
        "(version 1) (equal my-xor (sub.32 (or ?a ?b) (and ?a ?b)) (xor ?a ?b))",
    );
    let report = folder.run("egisel explain k.ll --mcpu gfx900 --rules my.rules");
    assert_has(
        report.split_once("= v_xor_b32").unwrap().1,
        &["after    my-xor\n      rule     v-xor"],
    );
    assert_has(
        &folder.run("egisel explain k.ll --mcpu gfx900 --rules my.rules --rule my-xor"),
        &["Fired at 1 value"],
    );
}

#[test]
fn a_rule_that_did_not_fire_is_told_why() {
    let folder = folder();
    let why = |rule| {
        folder.run(&format!("egisel explain k.ll --mcpu gfx900 --rules my.rules --rule {rule}"))
    };
    assert_has(
        &why("my-miss"),
        &["nearest miss", "k.ll:8:", "wants (xor.32 ?a ?b) where there is"],
    );
    assert_has(
        &why("my-guard"),
        &["guard failed", "0x10000) is not known to hold", "= %low (divergent, from 0 to 4095"],
    );
    assert_has(&why("my-dear"), &["another choice won", "k.ll:6:", "winner v-and: ", "dearer"]);
    assert_has(&why("my-scalar"), &["differs between lanes"]);
    assert_has(&why("my-absent"), &["no `xor.64` is left"]);
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    for (flag, name, meant) in [("--rule", "v-or33", "`v-or3`"), ("--function", "kk", "`kk`")] {
        let output =
            folder().output("egisel", &["explain", "k.ll", "--mcpu", "gfx900", flag, name]);
        assert_eq!(output.status.code(), Some(2));
        assert_has(&text(&output.stderr), &[meant]);
    }
}

#[test]
fn health_finds_unmatched_shadowed_and_explosive_rules() {
    let folder = folder();
    let chain: String = (0..60).map(|i| format!("%v{} = mul i32 %v{i}, %y\n", i + 1)).collect();
    folder.write("long.ll", format!("define i32 @f(i32 %v0, i32 %y) {{\n{chain} ret i32 %v60 }}"));
    let growth =
        "(equal my-growth (mul.32 ?a ?b) (add (mul (and ?a 255) ?b) (mul (and ?a -256) ?b)))";
    folder.write("more.rules", format!("(version 1) {growth}"));
    let command = "egisel health . --mcpu gfx900 --rules my.rules --rules more.rules";
    let report = folder.run(command);
    assert_has(
        &report,
        &["2 functions in 2 files", "  my-dear: lost to v-and in", "  my-growth: adds"],
    );
    assert_has(report.split_once("Never matched").unwrap().1, &["  my-absent\n"]);
    let json: Value = serde_json::from_str(&folder.run(&format!("{command} --json"))).unwrap();
    let or3 =
        json["rules"].as_array().unwrap().iter().find(|rule| rule["name"] == "v-or3").unwrap();
    assert_eq!(or3["chosen"], 1);
}

/// Clicks through the page, and leaves what it saw in an element of its own.
const VISIT: &str = r#"<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent).join("|");
all('#ir div')[7].click();
const seen = {
  code: texts('#code .marked'), ir: texts('#ir .marked'), detail: texts('#detail'),
  centre: texts('#graph .marked text'), edges: all('#graph path').length, peaks: texts('#peaks'),
  name: texts('#function option'), injected: all('img').length,
};
all('#code div').find((row) => row.textContent.includes('v_and_b32')).click();
seen.back = texts('#ir .marked');
all('#code div').find((row) => row.textContent.includes('v_mul_lo')).click();
seen.product = texts('#detail');
document.getElementById('show-listing').click();
seen.listing = texts('#listing:not([hidden])');
all('#listing div').find((row) => row.textContent.includes('v_or3_b32')).click();
seen.listed = texts('#ir .marked');
document.getElementById('show-code').click();
document.getElementById('search').value = 'V-OR3';
document.getElementById('search').oninput();
seen.found = texts('#found, #code .marked');
seen.figures = texts('#figures');
const json = JSON.stringify(seen).replaceAll('<', '\\u003c').replaceAll('>', '\\u003e');
document.documentElement.textContent = `SEEN${json}SEEN`;
</script>"#;

#[test]
fn why_not_names_the_one_obstacle() {
    for (rule, expected) in [
        (
            "(select r (and.32 ?a (const ?k)) (v_and_b32 ?a (s_mov_b32 (s_or_b32 ?k (s_and_b32 ?a 0)))))",
            "where its code needs a scalar",
        ),
        ("(select r (and.32 ?a ?b) :given (eq ?a ?b) ?a)", "`:given` number 1"),
        (
            "(select r (and.32 (load-global.32 ?p) ?k) (v_and_b32 (global_load_dword ?p) ?k))",
            "is volatile or atomic",
        ),
        (
            "(select r (load-global.32 ?p) :when (mode plain-access) (global_load_dword ?p))",
            "(mode plain-access) is false",
        ),
    ] {
        assert_has(
            &folder()
                .write("one.rules", rule)
                .run("egisel explain k.ll --mcpu gfx900 --rules one.rules --rule r"),
            &[expected],
        );
    }
}

#[test]
fn the_page_links_ir_and_code_in_a_browser_and_keeps_names_as_text() {
    let folder = folder();
    let name = "</script><img src=x><!--";
    let kernel =
        KERNEL.replace("@k", &format!("@\"{name}\"")).replace("%all", &format!("%\"{name}\""));
    folder.write("k.ll", kernel).run("egisel explain k.ll --mcpu gfx900 -o report.html");
    folder.write("report.html", text(&folder.read("report.html")) + VISIT);

    let mut browser = folder.command("chromium");
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=profile"]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]);
    // Chromium refuses to start as root with its sandbox on.
    let is_root = std::fs::metadata(folder.join("k.ll")).unwrap().uid() == 0;
    browser
        .args(is_root.then_some("--no-sandbox"))
        .arg("--dump-dom")
        .arg(folder.join("report.html"));
    let dom = text(&browser.output().expect("chromium is installed").stdout);
    let seen: Value = serde_json::from_str(dom.split("SEEN").nth(1).unwrap()).expect(&dom);

    let field = |key: &str| seen[key].as_str().unwrap();
    assert_has(field("code"), &["v_or3_b32"]);
    assert_has(field("ir"), &["%either = or", name]);
    assert_has(field("detail"), &["(select v-or3", "Alternatives that lost"]);
    assert_has(field("centre"), &[name, "or.32"]);
    assert_has(field("peaks"), &["vector, at most 4"]);
    assert_has(field("listing"), &["s_endpgm"]);
    assert_has(field("listed"), &["%either = or"]);
    assert_has(field("found"), &["1 of 1", "v_or3_b32"]);
    assert_has(field("figures"), &["waves, limited by the"]);
    assert_has(field("product"), &["(select v-mul (mul.32 ?a ?b) (v_mul_lo_u32 ?a ?b))"]);
    assert_eq!(field("back").trim(), "%low = and i32 %x, 4095");
    assert_eq!((field("name"), &seen["injected"]), (name, &Value::from(0)));
    assert!(seen["edges"].as_u64().unwrap() >= 4);
}
