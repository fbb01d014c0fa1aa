//! Who uses each value.

use crate::ssa::{BlockId, Function, Terminator, Value};

#[derive(Clone, Copy)]
pub enum User {
    Node(Value),
    Branch(BlockId),
}

pub struct Users {
    starts: Vec<u32>,
    users: Vec<User>,
}

impl Users {
    pub fn new(graph: &Function, live: &[Value]) -> Self {
        let mut starts = vec![0u32; graph.nodes.len() + 1];
        each_use(graph, live, |value, _| starts[value.index()] += 1);
        let total = starts.iter_mut().fold(0, |sum, count| {
            *count += sum;
            *count
        });
        let mut users = vec![User::Branch(BlockId(0)); total as usize];
        each_use(graph, live, |value, user| {
            starts[value.index()] -= 1;
            users[starts[value.index()] as usize] = user;
        });
        Users { starts, users }
    }

    pub fn of(&self, value: Value) -> &[User] {
        &self.users[self.starts[value.index()] as usize..self.starts[value.index() + 1] as usize]
    }
}

fn each_use(graph: &Function, live: &[Value], mut visit: impl FnMut(Value, User)) {
    for &user in live {
        let args = graph.floating_args(user).unwrap_or_else(|| &graph[user].args);
        args.iter().for_each(|&arg| visit(arg, User::Node(user)));
    }
    for block in graph.block_ids() {
        if let Terminator::Branch { condition, .. } = graph[block].terminator {
            visit(condition, User::Branch(block));
        }
    }
}
