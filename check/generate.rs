//! Writes random functions, with a rule's left side planted in them.

use fastrand::Rng;

use super::expressions::Expressions;
use super::statements::Wishes;
use crate::frontend::dsl::{Op, Pattern};

pub const PRELUDE: &str = "declare void @emit(i32) nounwind\ndeclare i32 @wave(i32) convergent nounwind\n";

const ENTRY_TESTS: [&str; 5] = ["%u0", "%u1", "%d0", "%d1", "%d2"];
const TYPES: [&str; 4] = ["i32", "i32", "i1", "i32"];
const FLAG: usize = 2;
const TRIPS: usize = 3;

/// The values of two numbers, a flag and a count of loop trips; and the token that a wave call would name.
#[derive(Clone)]
struct State {
    variables: [String; 4],
    token: Option<String>,
}

struct Target {
    name: String,
    /// The pattern variable that stands for it.
    slot: Option<usize>,
    token: Option<String>,
    incoming: Vec<(String, [String; 4])>,
}

struct Generator<'p> {
    random: Rng,
    lines: Vec<String>,
    block: String,
    names: usize,
    /// The labels in scope, innermost last.
    targets: Vec<Target>,
    has_waves: bool,
    has_tokens: bool,
    /// The seeds of statements that several blocks repeat.
    twins: [u64; 2],
    planted: Option<&'p Pattern>,
    wishes: &'p Wishes,
    expressions: Expressions<'p>,
    /// Below this much room the pattern is planted.
    plant_at: usize,
}

/// A module with one function `@f` of about `size` blocks. It is usually, but not always, valid.
pub fn module(seed: u64, size: usize, pattern: Option<&Pattern>, wishes: &Wishes) -> String {
    let mut random = Rng::with_seed(seed);
    let (kind, twins, plant_at) = (random.u8(..3), [random.u64(..), random.u64(..)], random.usize(..=size));
    let block = "entry".to_owned();
    let mut generator = Generator {
        random,
        lines: Vec::new(),
        block,
        names: 0,
        targets: Vec::new(),
        has_waves: kind > 0,
        has_tokens: kind == 2,
        twins,
        planted: pattern,
        wishes,
        expressions: Expressions::new(Rng::with_seed(seed), wishes),
        plant_at,
    };
    let token =
        generator.has_tokens.then(|| generator.value("call token @llvm.experimental.convergence.entry()".to_owned()));
    for (name, (source, bit)) in ENTRY_TESTS.iter().zip([("%a", 1), ("%a", 2), ("%c", 1), ("%c", 2), ("%b", 4)]) {
        generator.lines.extend([
            format!("  {name}.bit = and i32 {source}, {bit}"),
            format!("  {name} = icmp ne i32 {name}.bit, 0"),
        ]);
    }
    if pattern.is_some_and(has_instruction) {
        generator.lines.extend(Expressions::entry());
    }
    generator.any(State { variables: ["%b", "%c", "%d0", "0"].map(String::from), token }, size);
    let header = "target triple = \"amdgcn-amd-amdhsa\"\n\ndefine i32 @f(i32 inreg %a, ptr %m, ptr %n, float %f, i32 %b, i32 %c) convergent {\nentry:";
    generator.lines.retain(|line| !line.is_empty());
    format!("{header}\n{}\n}}\n\n{PRELUDE}{}", generator.lines.join("\n"), wishes.declarations())
}

impl Generator<'_> {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn value(&mut self, text: String) -> String {
        let name = self.name("%v");
        self.lines.push(format!("  {name} = {text}"));
        name
    }

    fn start(&mut self, name: String) {
        self.lines.push(format!("{name}:"));
        self.block = name;
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn statement(&mut self, state: &mut State, random: &mut Rng) {
        let (to, from, number) = (random.usize(..2), state.variables[random.usize(..2)].clone(), random.u8(1..9));
        let bundle = state.token.as_ref().map(|token| format!(" [ \"convergencectrl\"(token {token}) ]"));
        if let Some(call) = self.wishes.call(random).filter(|_| self.has_tokens == bundle.is_some()) {
            return self.lines.push(format!("  {call}{}", bundle.unwrap_or_default()));
        }
        if let Some(lines) = self.wishes.statement(random, &from) {
            let names = [self.name("%v"), self.name("%v")];
            self.lines.extend(lines.iter().map(|line| {
                format!("  {}", line.replace("{0}", &names[0]).replace("{1}", &names[1]).replace("  ", " "))
            }));
            if lines[lines.len() - 1].starts_with('{') {
                state.variables[to] = names[lines.len() - 1].clone();
            }
            return;
        }
        state.variables[to] = match random.u8(..12) {
            0 => number.to_string(),
            1 => return state.variables[FLAG] = random.bool().to_string(),
            2 | 3 => return self.lines.push(format!("  call void @emit(i32 {from})")),
            4..=6 if self.has_waves && self.has_tokens == bundle.is_some() => {
                self.value(format!("call i32 @wave(i32 {from}){}", bundle.unwrap_or_default()))
            }
            7 => {
                let divisor = self.value("and i32 %c, 1".to_owned());
                self.value(format!("udiv i32 {from}, {divisor}"))
            }
            8 => self.value(format!(
                "{} i32 {from}, {}",
                ["add nuw", "shl", "add"][random.usize(..3)],
                state.variables[to]
            )),
            _ => self.value(format!("{} i32 {from}, {number}", ["add", "xor", "mul"][random.usize(..3)])),
        };
    }

    fn code(&mut self, state: &mut State) {
        if self.chance(30) {
            return;
        }
        if self.has_tokens && self.chance(15) {
            let heart = |parent: &String| format!("loop() [ \"convergencectrl\"(token {parent}) ]");
            let intrinsic = state
                .token
                .as_ref()
                .filter(|_| self.lines.last().is_some_and(|line| !line.contains("conv")) && self.random.bool())
                .map_or_else(|| "anchor()".to_owned(), heart);
            state.token = Some(self.value(format!("call token @llvm.experimental.convergence.{intrinsic}")));
        }
        // In some functions, most blocks start or end with the same wave call, which tempts a rule to share it.
        let shared_wave = (self.has_waves && !self.has_tokens).then_some(self.twins[0] as usize % 6);
        for part in [Some(0), None, Some(1)] {
            if part.is_some() && part == shared_wave {
                state.variables[0] = self.value("call i32 @wave(i32 %b)".to_owned());
            } else if self.chance(if part.is_some() { 25 } else { 70 }) {
                let mut random = Rng::with_seed(part.map_or(self.random.u64(..), |twin: usize| self.twins[twin]));
                (0..random.usize(1..=2 + usize::from(part.is_some()))).for_each(|_| self.statement(state, &mut random));
            }
        }
    }

    fn expression(&mut self, pattern: &Pattern, bits: u32) -> String {
        let (lines, value) = self.expressions.write(pattern, bits);
        self.lines.extend(lines);
        value
    }

    fn test(&mut self, state: &State, pattern: &Pattern) -> String {
        if let Pattern::ValueOf(_, wanted) = unnamed(pattern) {
            return self.expression(wanted, 1);
        }
        let [x, _, flag, trips] = state.variables.clone();
        let wants_comparisons = self.wishes.wants("fcmp") || self.wishes.wants("icmp");
        if self.chance(if wants_comparisons { 70 } else { 15 }) {
            let source = if self.random.bool() { &x } else { "%c" };
            let comparison = self.wishes.comparison(&mut self.random, source);
            return self.value(comparison);
        }
        match self.random.u8(..12) {
            0 => self.random.bool().to_string(),
            1 | 2 => flag,
            3 | 4 => {
                let (source, constant) =
                    (if self.random.bool() { x } else { "%c".to_owned() }, self.wishes.number(&mut self.random, 0..4));
                self.value(format!("icmp eq i32 {source}, {constant}"))
            }
            5 => {
                let test = ENTRY_TESTS[self.random.usize(..5)];
                self.value(format!("xor i1 {test}, true"))
            }
            6..=8 if trips != "0" => {
                let bits = self.value(format!("lshr i32 %c, {trips}"));
                self.value(format!("trunc i32 {bits} to i1"))
            }
            _ => ENTRY_TESTS[self.random.usize(..5)].to_owned(),
        }
    }

    /// A label in scope: the one that a pattern variable stands for, or any.
    fn target(&mut self, label: &Pattern) -> Option<usize> {
        let slot = if let Pattern::Bind(slot) | Pattern::Same(slot) = *label { Some(slot) } else { None };
        let known = self.targets.iter().rposition(|target| slot.is_some() && target.slot == slot);
        let near = self.targets.len().checked_sub(1 + self.random.usize(..3).min(self.random.usize(..4)));
        let index = known.or(near)?;
        self.targets[index].slot = self.targets[index].slot.filter(|_| slot.is_none()).or(slot);
        Some(index)
    }

    fn edge_to(&mut self, index: usize, state: &State) -> String {
        self.targets[index].incoming.push((self.block.clone(), state.variables.clone()));
        self.targets[index].name.clone()
    }

    fn jump(&mut self, state: &State, label: &Pattern) {
        let line = match self.target(label) {
            Some(index) => format!("  br label %{}", self.edge_to(index, state)),
            None if self.chance(8) => "  unreachable".to_owned(),
            None => format!("  ret i32 {}", state.variables[self.random.usize(..2)]),
        };
        self.lines.push(line);
    }

    /// Ends the block with the terminator that `spell` makes of its successors' names.
    fn fork(&mut self, state: &State, arms: &[&Pattern], room: usize, spell: impl FnOnce(&[String]) -> String) {
        let mut pending = Vec::new();
        let mut names = Vec::new();
        for &arm in arms {
            let inner = if let Pattern::MaybeBlock(parts) = unnamed(arm)
                && self.random.bool()
            {
                unnamed(&parts[1])
            } else {
                unnamed(arm)
            };
            let direct = match inner {
                Pattern::Node(Op::Jump, parts) => self.target(&parts[0]),
                Pattern::Any | Pattern::Bind(_) if self.chance(30) => self.target(&Pattern::Any),
                _ => None,
            };
            names.push(direct.map(|index| self.edge_to(index, state)).unwrap_or_else(|| self.name("b")));
            pending.extend(direct.is_none().then(|| (names[names.len() - 1].clone(), inner)));
        }
        self.lines.push(spell(&names));
        for (name, arm) in pending {
            self.start(name);
            self.fresh_block(state.clone(), arm, room / arms.len());
        }
    }

    /// The pattern starts a block that is there already.
    fn fresh_block(&mut self, mut state: State, pattern: &Pattern, room: usize) {
        match unnamed(pattern) {
            Pattern::Node(Op::Block, parts) | Pattern::MaybeBlock(parts) => {
                self.code(&mut state);
                self.shaped(state, &parts[1], room);
            }
            pattern => self.shaped(state, pattern, room),
        }
    }

    fn open(&mut self, state: &State, label: &Pattern, is_cycle: bool) {
        let (name, slot) = (
            self.name(if is_cycle { "loop" } else { "join" }),
            if let Pattern::Bind(slot) = *label { Some(slot) } else { None },
        );
        self.targets.push(Target { name, slot, token: state.token.clone(), incoming: Vec::new() });
    }

    fn phi(incoming: &[(String, [String; 4])], index: usize) -> String {
        let entries: Vec<String> =
            incoming.iter().map(|(block, values)| format!("[ {}, %{block} ]", values[index])).collect();
        format!("phi {} {}", TYPES[index], entries.join(", "))
    }

    fn join(&mut self, state: State, [label, body, after]: [&Pattern; 3], room: usize) {
        self.open(&state, label, false);
        self.shaped(state, body, room - room / 3);
        let Some(Target { name, token, incoming, .. }) =
            self.targets.pop().filter(|target| !target.incoming.is_empty())
        else {
            return;
        };
        self.start(name);
        let variables = std::array::from_fn(|index| {
            match incoming.iter().all(|(_, values)| values[index] == incoming[0].1[index]) {
                true => incoming[0].1[index].clone(),
                false => self.value(Self::phi(&incoming, index)),
            }
        });
        self.fresh_block(State { variables, token }, after, room / 3);
    }

    /// A loop if there is one header, and otherwise a knot.
    fn cycle(&mut self, state: State, label: &Pattern, bodies: &[&Pattern], room: usize) {
        let first = self.targets.len();
        bodies.iter().for_each(|_| self.open(&state, label, true));
        let names: Vec<String> = (first..self.targets.len()).map(|index| self.edge_to(index, &state)).collect();
        self.lines.push(if let [one, two] = &names[..] {
            format!("  br i1 %d1, label %{one}, label %{two}")
        } else {
            format!("  br label %{}", names[0])
        });
        let mut headers = Vec::new();
        for (name, &body) in names.into_iter().zip(bodies) {
            self.start(name);
            let mut inner = State { variables: std::array::from_fn(|_| self.name("%v")), token: None };
            headers.push((self.lines.len(), inner.variables.clone()));
            self.lines.push(String::new());
            if let Some(parent) = state.token.as_ref().filter(|_| bodies.len() == 1) {
                inner.token = Some(self.value(format!(
                    "call token @llvm.experimental.convergence.loop() [ \"convergencectrl\"(token {parent}) ]"
                )));
            }
            inner.variables[TRIPS] = self.value(format!("add i32 {}, 1", inner.variables[TRIPS]));
            if self.chance(if matches!(unnamed(body), Pattern::Any | Pattern::Bind(_)) { 85 } else { 70 }) {
                let more = self.value(format!("icmp ult i32 {}, 6", inner.variables[TRIPS]));
                let (inside, outside) = (self.name("b"), self.name("b"));
                self.lines.push(format!("  br i1 {more}, label %{inside}, label %{outside}"));
                let cycles = self.targets.split_off(first);
                self.start(outside);
                self.jump(&inner, &Pattern::Any);
                self.targets.extend(cycles);
                self.start(inside);
            }
            self.fresh_block(inner, body, room / bodies.len());
        }
        for (target, (line, phis)) in self.targets.split_off(first).into_iter().zip(headers) {
            let phis: Vec<String> = phis
                .iter()
                .enumerate()
                .map(|(index, phi)| format!("  {phi} = {}", Self::phi(&target.incoming, index)))
                .collect();
            self.lines[line] = phis.join("\n");
        }
    }

    fn switch(&mut self, state: &State, mut list: &Pattern, room: usize) {
        let mut arms = vec![&Pattern::Any; self.random.usize(..3)];
        while let Pattern::Node(op @ (Op::Case | Op::Default), parts) = unnamed(list) {
            arms.push(&parts[1]);
            list = if *op == Op::Case { &parts[2] } else { &Pattern::Same(0) };
        }
        if !matches!(list, Pattern::Same(_)) {
            arms.extend(vec![&Pattern::Any; self.random.usize(1..4)]);
        }
        let (source, mask) = (
            ["%a", "%c", &state.variables[0], &state.variables[TRIPS]][self.random.usize(..4)],
            [1, 1, 3, 7][self.random.usize(..4)],
        );
        let (key, mut values) = (
            if self.chance(15) { "%c".to_owned() } else { self.value(format!("and i32 {source}, {mask}")) },
            vec![0, 1, 2, 3, 4, 9],
        );
        if self.random.bool() {
            self.random.shuffle(&mut values);
        }
        let extra = self.random.bool();
        self.fork(state, &arms, room, |names| {
            let own =
                names[..names.len() - 1].iter().chain(names.first().filter(|name| extra && name.starts_with('b')));
            let cases: Vec<String> = own
                .zip(values.into_iter().chain(10..))
                .map(|(name, value)| format!("i32 {value}, label %{name}"))
                .collect();
            format!("  switch i32 {key}, label %{} [ {} ]", names[names.len() - 1], cases.join(" "))
        });
    }

    fn shaped(&mut self, mut state: State, pattern: &Pattern, room: usize) {
        match unnamed(pattern) {
            Pattern::Node(Op::Block, parts) => {
                let name = self.name("b");
                self.lines.push(format!("  br label %{name}"));
                self.start(name);
                self.code(&mut state);
                self.shaped(state, &parts[1], room);
            }
            whole @ (Pattern::Node(Op::If, parts) | Pattern::Branch(parts)) => {
                let (test, swapped) =
                    (self.test(&state, &parts[0]), matches!(whole, Pattern::Branch(_)) && self.random.bool());
                let arms = [&parts[1 + usize::from(swapped)], &parts[2 - usize::from(swapped)]];
                self.fork(&state, &arms, room, |names| {
                    format!("  br i1 {test}, label %{}, label %{}", names[0], names[1])
                });
            }
            Pattern::Node(Op::Switch, parts) => self.switch(&state, &parts[1], room),
            arms @ Pattern::Node(Op::Case | Op::Default, _) => self.switch(&state, arms, room),
            Pattern::Node(Op::Jump, parts) => self.jump(&state, &parts[0]),
            Pattern::Node(Op::Unreachable, _) => self.lines.push("  unreachable".to_owned()),
            Pattern::Node(Op::Join, parts) => self.join(state, [&parts[0], &parts[1], &parts[2]], room),
            Pattern::Node(Op::Loop, parts) => self.cycle(state, &parts[0], &[&parts[2]], room),
            Pattern::Node(Op::Knot | Op::Member, _) => self.cycle(state, &Pattern::Any, &[&Pattern::Any; 2], room),
            Pattern::Node(Op::Stranded, parts) => {
                self.shaped(state, &parts[1], room);
                let name = self.name("b");
                self.lines.push(format!("{name}:\n  ret i32 0"));
            }
            Pattern::MaybeBlock(parts) => self.shaped(state, &parts[1], room),
            instruction @ Pattern::Instruction(..) => {
                let value = self.expression(instruction, 32);
                self.lines.push(format!("  call void @emit(i32 {value})"));
                self.shaped(state, &Pattern::Node(Op::If, vec![Pattern::Any; 3]), room.min(1));
            }
            _ => self.any(state, room),
        }
    }

    fn any(&mut self, mut state: State, room: usize) {
        if let Some(pattern) = self.planted.take_if(|_| room <= self.plant_at) {
            if !self.has_waves || self.has_tokens || self.chance(50) {
                return self.join(state, [&Pattern::Any, pattern, &Pattern::Any], room + 3);
            }
            // Without tokens, what a rule does to the loop nest decides which lanes meet.
            let in_loop = Pattern::Node(
                Op::Loop,
                vec![Pattern::Any, Pattern::Any, Pattern::Node(Op::Block, vec![Pattern::Any, pattern.clone()])],
            );
            return self.join(state, [&Pattern::Any, &in_loop, &Pattern::Any], room + 3);
        }
        self.code(&mut state);
        let node = |op: Op| Pattern::Node(op, vec![Pattern::Any; op.parts().len()]);
        let op = match self.random.u8(..20) {
            _ if room == 0 => Op::Jump,
            0..=7 => Op::If,
            8..=13 => Op::Join,
            14..=16 => Op::Loop,
            17 => Op::Switch,
            18 if !self.has_waves => Op::Knot,
            _ => Op::Block,
        };
        self.shaped(state, &node(op), room.saturating_sub(1));
    }
}

fn unnamed(pattern: &Pattern) -> &Pattern {
    if let Pattern::Named(_, inner) = pattern { unnamed(inner) } else { pattern }
}

fn has_instruction(pattern: &Pattern) -> bool {
    match unnamed(pattern) {
        Pattern::Instruction(..) | Pattern::ValueOf(..) => true,
        Pattern::Node(_, parts) | Pattern::MaybeBlock(parts) | Pattern::Branch(parts) => {
            parts.iter().any(has_instruction)
        }
        _ => false,
    }
}
