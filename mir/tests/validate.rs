//! The machine IR's text form and its validator.

use egisel_isa::abi::FloatMode;
use egisel_isa::{Modifiers, Target, op};
use egisel_mir::info::{Convention, FunctionInfo, Input, SymbolId};
use egisel_mir::{
    Block, BlockId, Class, Function, Instruction, Op, Operand, Phi, Reg, Slice, Terminator,
};

fn word(reg: u32) -> Operand {
    Operand::Reg(Slice { reg: Reg(reg), first: 0, words: 1 })
}

fn instruction(op: Op, results: &[u32], operands: &[Operand]) -> Instruction {
    let results = results.iter().map(|&reg| Reg(reg)).collect();
    Instruction {
        op,
        results,
        operands: operands.into(),
        modifiers: Modifiers::NONE,
        access: None,
        origin: Default::default(),
    }
}

/// Doubles a parameter unless the group's id is 7.
fn function() -> Function {
    let block = |from: &[u32], instructions, terminator| Block {
        predecessors: from.iter().map(|&block| BlockId(block)).collect(),
        loop_header: None,
        loop_depth: 0,
        phis: Vec::new(),
        instructions,
        terminator,
    };
    let entry = vec![
        instruction(Op::Input(Input::Parameter(0)), &[0], &[]),
        instruction(Op::Input(Input::WorkGroupId(0)), &[1], &[]),
        instruction(
            Op::Machine(op::S_CMP_EQ_U32),
            &[2],
            &[word(1), Operand::Const { bits: 7, words: 1 }],
        ),
    ];
    let double = vec![instruction(Op::Machine(op::V_ADD_U32), &[3], &[word(0), word(0)])];
    let mut blocks = vec![
        block(
            &[],
            entry,
            Terminator::Branch {
                condition: word(2),
                uniform: true,
                then: BlockId(2),
                otherwise: BlockId(1),
            },
        ),
        block(&[0], double, Terminator::Jump(BlockId(2))),
        block(&[0, 1], Vec::new(), Terminator::Return(vec![word(4)])),
    ];
    blocks[2].phis.push(Phi {
        result: Reg(4),
        lane_mask: false,
        operands: [word(0), word(3)].into(),
    });
    let info = FunctionInfo {
        symbol: SymbolId(0),
        convention: Convention::Callable { parameters: 1, results: 1 },
        float_mode: FloatMode {
            f32: egisel_isa::abi::Denormals::Kept,
            f16_f64: egisel_isa::abi::Denormals::Kept,
            ieee: true,
            dx10_clamp: true,
        },
        align: None,
        outgoing_bytes: 0,
        lds_row: 0,
        register_limits: Default::default(),
        frame_bytes: 0,
        frame_align: 1,
        lds_bytes: 0,
        group_size: (1, 64),
        waves: None,
        inputs: Vec::new(),
        ends_wave: false,
        assembly: Vec::new(),
        scalar_arguments: Vec::new(),
    };
    let (vector, scalar) = (Class::Vector(1), Class::Scalar(1));
    Function {
        info,
        blocks,
        classes: vec![vector, scalar, Class::Scc, vector, vector, Class::Scc],
        accesses: Vec::new(),
    }
}

fn problem(change: impl FnOnce(&mut Vec<Block>)) -> String {
    let mut function = function();
    change(&mut function.blocks);
    function.validate(&Target::by_name("gfx900").unwrap()).err().unwrap_or_default()
}

#[test]
fn a_function_prints_its_blocks_phis_and_classes() {
    let expected = "\
b0:
  %v0 = input Parameter(0)
  %s1 = input WorkGroupId(0)
  %scc2 = s_cmp_eq_u32 %s1, 7
  branch %scc2, b2, b1
b1:
  %v3 = v_add_u32 %v0, %v0
  jump b2
b2:
  %v4 = phi [%v0, b0], [%v3, b1]
  return %v4
";
    assert_eq!(function().to_string(), expected);
}

#[test]
fn each_broken_promise_is_named_with_its_place() {
    assert_eq!(problem(|_| {}), "");
    assert_eq!(
        problem(|b| b[2].terminator = Terminator::Return(vec![word(3)])),
        "b2: a definition does not dominate its use"
    );
    assert_eq!(
        problem(|b| b[2].phis[0].operands.truncate(1)),
        "b2: the phi %v4: it needs one operand for each predecessor"
    );
    assert_eq!(
        problem(|b| b[1].instructions[0].results[0] = Reg(0)),
        "b1: `%v0 = v_add_u32 %v0, %v0`: a register is defined twice"
    );
    let compare = instruction(Op::Machine(op::S_CMP_EQ_U32), &[5], &[word(1), word(1)]);
    assert_eq!(problem(|b| b[0].instructions.push(compare)), "b0: SCC no longer holds this value");
    let crowded = [word(1), Operand::Const { bits: 1000, words: 1 }];
    assert!(
        problem(|b| b[1].instructions[0].operands = crowded[..].into())
            .ends_with("too many scalar registers and literals")
    );
}
