//! The straight-line code and the conditions of random functions, made of what a rule asks for.

use fastrand::Rng;

use crate::frontend::dsl::{Expr, Program, RuleId};
use crate::frontend::ir::Predicate;

const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: [&str; 10] = ["olt", "ole", "ogt", "oge", "oeq", "une", "ult", "uge", "ord", "uno"];
const BINARY: [&str; 13] =
    ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem"];
const OTHERS: [&str; 12] =
    ["load", "store", "fcmp", "icmp", "select", "fadd", "fsub", "fmul", "fdiv", "atomicrmw", "fence", "freeze"];

/// The words and numbers that a rule's pattern and guards mention.
#[derive(Clone, Default)]
pub struct Wishes {
    opcodes: Vec<String>,
    callees: Vec<String>,
    words: Vec<String>,
    numbers: Vec<i64>,
}

/// Lines of code, in which `{0}`, `{1}` and so on stand for new names. The last name is the result.
pub type Lines = Vec<String>;

impl Wishes {
    pub fn of(program: &Program, rule: RuleId) -> Self {
        let mut wishes = Wishes::default();
        for equation in program.reach(&program.rules[rule].equation).0 {
            program.mentions(equation, &mut |expr| {
                wishes.note(program, expr);
                false
            });
        }
        wishes
    }

    fn note(&mut self, program: &Program, expr: &Expr) {
        let text = |expr: &Expr| {
            if let Expr::Text(index) = expr { Some(program.texts[*index as usize].clone()) } else { None }
        };
        let callee = match program.shipped_call(expr) {
            Some(("calls", [_, name])) => text(name),
            Some(("naming", [_, part, name])) if text(part).is_some_and(|part| part == "callee") => text(name),
            _ => None,
        };
        let callee = callee.map(|name| name.trim_start_matches('@').replace('*', "x"));
        self.callees.extend(callee.filter(|name| !name.contains(['"', '\\', '{'])));
        match (expr, text(expr)) {
            (Expr::Number(number), _) if *number > 8.0 => self.numbers.push(*number as i32 as i64),
            (_, Some(word)) if BINARY.contains(&&*word) || OTHERS.contains(&&*word) => self.opcodes.push(word),
            (_, Some(word)) => self.words.push(word),
            _ => {}
        }
    }

    /// A callee that a rule names is taken to be a barrier, which is the most that a call can be.
    pub fn declarations(&self) -> String {
        let mut names: Vec<&String> =
            self.callees.iter().filter(|name| !["emit", "wave"].contains(&name.as_str())).collect();
        names.sort_unstable();
        names.dedup();
        names.iter().map(|name| format!("declare void @\"{name}\"() convergent nounwind\n")).collect()
    }

    fn word<'w>(&'w self, random: &mut Rng, fits: impl Fn(&str) -> bool) -> Option<&'w str> {
        let fitting: Vec<&str> = self.words.iter().map(String::as_str).filter(|word| fits(word)).collect();
        random.choice(fitting).filter(|_| random.u8(..4) > 0)
    }

    pub fn number(&self, random: &mut Rng, small: std::ops::Range<i64>) -> i64 {
        random.choice(&self.numbers).copied().filter(|_| random.bool()).unwrap_or_else(|| random.i64(small))
    }

    pub fn predicate(&self, random: &mut Rng) -> Option<Predicate> {
        Predicate::named(self.word(random, |word| Predicate::named(word).is_some())?)
    }

    pub fn wants(&self, opcode: &str) -> bool {
        self.opcodes.iter().any(|own| own == opcode)
    }

    /// A comparison of `value`, or of the float argument.
    pub fn comparison(&self, random: &mut Rng, value: &str) -> String {
        let is_float = random.u8(..8) < if self.wants("fcmp") { 7 } else { 2 };
        let known = if is_float { FLOAT_PREDICATES } else { INTEGER_PREDICATES };
        let wished = self
            .word(random, |word| known.contains(&word) && Predicate::named(word).is_some())
            .filter(|_| random.u8(..3) > 0);
        let predicate = wished.unwrap_or(known[random.usize(..known.len())]);
        match (is_float, random.u8(..4)) {
            (true, _) => format!("fcmp {predicate} float %f, {}.0", random.u8(..2)),
            (false, 0) => format!("icmp {predicate} i32 {value}, %b"),
            (false, _) => format!("icmp {predicate} i32 {value}, {}", self.number(random, 0..4)),
        }
    }

    /// A call that the rule names, if it is the turn of one.
    pub fn call(&self, random: &mut Rng) -> Option<String> {
        let name = random
            .choice(&self.callees)
            .filter(|name| random.u8(..3) == 0 && !["emit", "wave"].contains(&name.as_str()))?;
        Some(format!("call void @\"{name}\"()"))
    }

    /// Code with memory or floats, or what the rule names, on an `i32`. It has a result unless its last line has none.
    pub fn statement(&self, random: &mut Rng, value: &str) -> Option<Lines> {
        let wished = random.choice(&self.opcodes).map(String::as_str).filter(|_| random.u8(..4) > 0);
        let usual = ["load", "load", "load", "store", "store", "fadd", "select", "atomicrmw"];
        let opcode = wished.or_else(|| (random.u8(..4) == 0).then(|| usual[random.usize(..usual.len())]))?;
        let (pointer, volatile) =
            (["%m", "%m", "%n"][random.usize(..3)], self.word(random, |word| word == "volatile").unwrap_or(""));
        Some(match opcode {
            "load" => vec![format!("{{0}} = load {volatile} i32, ptr {pointer}")],
            "store" => vec![format!("store {volatile} i32 {value}, ptr {pointer}")],
            "atomicrmw" => vec![format!("{{0}} = atomicrmw add ptr {pointer}, i32 {value} monotonic")],
            "fence" => vec!["fence seq_cst".to_owned()],
            "freeze" => vec![format!("{{0}} = freeze i32 {value}")],
            "fcmp" | "icmp" | "select" => vec![
                format!("{{0}} = {}", self.comparison(random, value)),
                format!("{{1}} = select i1 {{0}}, i32 {value}, i32 5"),
            ],
            "fadd" | "fsub" | "fmul" | "fdiv" => {
                vec![format!("{{0}} = {opcode} float %f, 2.0"), "{1} = bitcast float {0} to i32".to_owned()]
            }
            _ => {
                let fits = |word: &str| match word {
                    "nsw" | "nuw" => matches!(opcode, "add" | "sub" | "mul" | "shl"),
                    "exact" => matches!(opcode, "udiv" | "sdiv" | "lshr" | "ashr"),
                    word => word == "disjoint" && opcode == "or",
                };
                let flag = self.word(random, fits).unwrap_or("");
                let right = if random.bool() { "%c".to_owned() } else { self.number(random, 1..9).to_string() };
                vec![format!("{{0}} = {opcode} {flag} i32 {value}, {right}")]
            }
        })
    }
}
