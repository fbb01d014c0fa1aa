//! `egisel lsp`, with Neovim as its client: `apt-get install neovim z3`.

use serde_json::Value;

use crate::support::{Folder, blocks, text};

/// Runs after the tutorial's configuration, with the tutorial's false rule open.
const SESSION: &str = r#"
local seen = {}
local function messages()
  return table.concat(vim.tbl_map(function(it) return it.lnum .. ":" .. it.message end, vim.diagnostic.get(0)), "|")
end
local function await(key, accepts)
  vim.wait(120000, function() return accepts(messages()) end, 20)
  seen[key] = messages()
end
local function has(part) return function(all) return all:find(part, 1, true) ~= nil end end
local function ask(method, line, word, further)
  local row = vim.api.nvim_buf_get_lines(0, line - 1, line, true)[1]
  vim.api.nvim_win_set_cursor(0, { line, row:find(word, 1, true) - 1 + (further or 0) })
  local _, reply = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, vim.lsp.util.make_position_params(0, "utf-16"), 120000))
  return reply.result
end
local function labels(list) return vim.tbl_map(function(item) return item.label end, list.items) end
local function target(place) return vim.fn.readfile(vim.uri_to_fname(place.uri))[place.range.start.line + 1] end
local function retype(lines) vim.api.nvim_buf_set_lines(0, 0, -1, true, lines) end

await("false", has("is false"))
seen.hover = ask("hover", 4, "v_lerp").contents.value
seen.operator = target(ask("definition", 3, "lshr"))
seen.instruction = target(ask("definition", 4, "v_lerp"))
seen.variable = ask("definition", 4, "?b").range.start

vim.api.nvim_buf_set_lines(0, 3, 3, true, { "  :when (= ?mask 0x7f7f_7f7f)" })
await("mended", function(all) return all == "" end)

retype({ "; naïve 🙂", "(define (tiny x) (u< x 4)) (select r (add.32 ?one ?b) :when (tiny ?o ) (v_add_u32 ?one ?b :c ) ; 🙂", "(v_ler " })
await("unfinished", has(":"))
seen.instructions = labels(ask("completion", 3, "v_ler", 5))
seen.modifiers = labels(ask("completion", 2, ":c ", 2))
seen.variables = labels(ask("completion", 2, "?o ", 2))

retype({ "(define (tiny x) (u< x 4))", "(equal rare (eq.32 (mul (xor ?x (lshr ?x 15)) 0x2c1b_3c6d) 0x7a3f_11c7) :when (not (tiny ?x)) false)" })
await("proof", has("`rare` is false"))
seen.helper = ask("definition", 2, "tiny").range.start
vim.fn.writefile({ vim.json.encode(seen) }, "seen.json")
"#;

#[test]
fn an_editor_gets_counterexamples_hover_completion_and_definitions() {
    let (folder, tutorial) = (Folder::new(), blocks("docs/tutorial.md"));
    let first = |language: &str| &tutorial.iter().find(|block| block.0 == language).unwrap().1;
    folder
        .write("init.lua", first("lua"))
        .write("blend.rules", first("lisp"))
        .write("session.lua", SESSION);
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_egisel")).parent().unwrap();
    let mut editor = folder.command("nvim");
    editor.env("PATH", format!("{}:{}", program.display(), std::env::var("PATH").unwrap()));
    editor.envs(
        ["CACHE", "DATA", "STATE", "CONFIG"]
            .map(|kind| (format!("XDG_{kind}_HOME"), folder.join("home"))),
    );
    editor.args([
        "--headless",
        "-n",
        "-i",
        "NONE",
        "-u",
        "init.lua",
        "blend.rules",
        "-c",
        "luafile session.lua",
        "-c",
        "qall!",
    ]);
    let output = editor.output().expect("neovim is installed");
    assert!(folder.join("seen.json").exists(), "{}", text(&output.stderr));
    let seen: Value = serde_json::from_slice(&folder.read("seen.json")).unwrap();

    for (key, expected) in [
        ("false", "1:the rule `byte-mean` is false"),
        ("false", "?mask      = 0x00000000"),
        ("hover", "(v_lerp_u8 src0 src1 src2)"),
        ("operator", "(operator lshr"),
        ("instruction", "v_lerp_u8 (instruction)"),
        ("unfinished", "never closed"),
        ("proof", "1:the rule `rare` is false"),
    ] {
        assert!(seen[key].as_str().unwrap().contains(expected), "{key}: {}", seen[key]);
    }
    assert_eq!(seen["mended"], "");
    assert_eq!(
        [&seen["variable"]["line"], &seen["variable"]["character"], &seen["helper"]["line"]],
        [2, 18, 0]
    );
    let lists = ["instructions", "modifiers", "variables"].map(|key| seen[key].to_string());
    assert_eq!(lists, [r#"["v_lerp_u8"]"#, r#"[":clamp"]"#, r#"["?one"]"#]);
}
