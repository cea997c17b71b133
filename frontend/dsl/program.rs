//! Rule files after checking: every name resolved, every variable a slot.

use std::ops::Range;

use index_vec::{IndexVec, define_index_type};

use super::{Op, Operation, Origin, Type};
use crate::frontend::diagnostic::Source;
use crate::frontend::ir::Opcode;
pub use crate::frontend::ir::RuleId;

define_index_type! { pub struct SetId = u32; }

define_index_type! { pub struct FunctionId = u32; }
define_index_type! { pub struct OptionId = u32; }
define_index_type! { pub struct ClauseId = u32; }

/// What the checker knows of a built-in.
#[derive(Clone, Copy)]
pub struct Signature {
    pub name: &'static str,
    pub parameters: &'static [(&'static str, Type)],
    pub result: Type,
    pub doc: &'static str,
}

pub type Slot = usize;

#[derive(Clone, Debug)]
pub enum Pattern {
    Any,
    Bind(Slot),
    /// A variable's second appearance.
    Same(Slot),
    /// That of a condition which the pattern itself has bound. Another branch on the same value fits too.
    SameTest(Slot),
    Named(Slot, Box<Pattern>),
    Node(Op, Vec<Pattern>),
    /// `block?(code, rest)`: a block, or `rest` with no code.
    MaybeBlock(Vec<Pattern>),
    /// `branch(c, t, e)`: an `if`, as it is or with its condition negated and its arms swapped.
    Branch(Vec<Pattern>),
    Instruction(Operation, Vec<Pattern>),
    /// The value that a `cond` or a `key` tests.
    ValueOf(Type, Box<Pattern>),
    Number(f64),
    Text(u32),
    /// The constant `true` or `false`.
    Truth(bool),
}

impl Pattern {
    /// Whether it can match a node with this constructor.
    pub fn admits(&self, op: Op) -> bool {
        match self {
            Pattern::Any | Pattern::Bind(_) | Pattern::Same(_) => true,
            Pattern::Named(_, inner) => inner.admits(op),
            Pattern::Node(own, _) => *own == op,
            Pattern::MaybeBlock(parts) => op == Op::Block || parts[1].admits(op),
            Pattern::Branch(_) => op == Op::If,
            _ => false,
        }
    }

    /// The opcode of every instruction that it matches, if there is one.
    pub fn opcode(&self) -> Option<Opcode> {
        match self {
            Pattern::Named(_, inner) => inner.opcode(),
            Pattern::Instruction(operation, _) => operation.opcode(),
            _ => None,
        }
    }

    /// The patterns for the operands of the instruction that it matches. A call gives none, as its callee is one too.
    pub fn operands(&self) -> &[Pattern] {
        match self {
            Pattern::Named(_, inner) => inner.operands(),
            Pattern::Instruction(operation @ Operation::Other(_), parts) => &parts[operation.operands(parts.len())],
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operator {
    And,
    Or,
    Equal,
    Unequal,
    Less,
    AtMost,
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Slot(Slot),
    Bool(bool),
    Number(f64),
    Text(u32),
    Option(OptionId),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Choice(Box<[Expr; 3]>),
    /// Two forms of one term, which compete.
    Cheaper(Vec<Expr>),
    Node(Op, Vec<Expr>),
    /// With the types of its parts, since an operand may be a `number` or a `bool`.
    Instruction(Operation, Vec<Type>, Vec<Expr>),
    Builtin(usize, Vec<Expr>),
    Call(FunctionId, Vec<Expr>),
}

impl Expr {
    pub fn parts(&self) -> &[Expr] {
        match self {
            Expr::Not(inner) => std::slice::from_ref(inner),
            Expr::Binary(_, sides) => &sides[..],
            Expr::Choice(parts) => &parts[..],
            Expr::Cheaper(parts) => parts,
            Expr::Node(_, parts) | Expr::Instruction(_, _, parts) | Expr::Builtin(_, parts) | Expr::Call(_, parts) => {
                parts
            }
            _ => &[],
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sense {
    Let(Slot),
    /// Part of the pattern: if it fails, the rule is simply about something else.
    Given,
    When,
    Unless,
    /// A guard on what is worth doing, not on what is right.
    Limit,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub sense: Sense,
    pub expr: Expr,
    pub reason: Option<String>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub set: SetId,
    pub span: Range<usize>,
}

/// A pattern, its clauses and its result: the body of a rule, a definition, or one case of a helper.
#[derive(Clone, Debug)]
pub struct Equation {
    pub pattern: Pattern,
    pub clauses: Vec<ClauseId>,
    pub result: Expr,
    pub variables: Vec<(String, Type)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RuleKind {
    /// Adds an alternative.
    Optional,
    /// Takes the place of its left side.
    Replacing,
    /// Applies where no legal form is known, whatever the budget.
    Required,
    /// Takes the place of its left side while a `forbid` of its set holds, before any other rule runs.
    Lowering,
    /// Wins on some data and loses on other, so it only applies where a plan takes it.
    Bet,
    /// Two values are the same.
    Equality,
    Forbid,
    Allow,
    /// Adds to the cost of the node at its root.
    Cost,
    Layout,
    /// Gives an edge a branch weight, if its branch has none.
    Weigh,
    Elide,
}

impl RuleKind {
    pub fn rewrites(self) -> bool {
        self.is_optional() || matches!(self, RuleKind::Required | RuleKind::Lowering)
    }

    pub fn is_optional(self) -> bool {
        matches!(self, RuleKind::Optional | RuleKind::Replacing | RuleKind::Equality | RuleKind::Bet)
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub doc: String,
    pub kind: RuleKind,
    pub place: Place,
    /// The type of what it matches.
    pub subject: Type,
    pub equation: Equation,
    /// Why a `forbid` forbids, or what has to be true for a bet to pay.
    pub reason: String,
    /// Its result may hold the same code twice, or a loop of its own making.
    pub leaves_ssa: bool,
    pub calls_helper: bool,
    /// It is a bet that is tried at each place inside the loop that it matches.
    pub asks_for_places: bool,
    /// A `cost` that counts as work, each time that a wave comes to it.
    pub is_executed: bool,
    /// A cost that only counts in a draft, for what its repair is going to add.
    pub is_estimate: bool,
}

impl Rule {
    pub fn is_about_loops(&self) -> bool {
        self.equation.pattern.admits(Op::Loop) && !self.equation.pattern.admits(Op::Jump)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FunctionKind {
    Define,
    Guard,
    Helper(Option<Otherwise>),
}

/// What a helper makes of its results for the children, where none of its cases fits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Otherwise {
    /// The same node around them.
    Descend,
    Sum,
    Any,
    All,
    /// That of the first child which has something to give.
    First,
}

impl Otherwise {
    pub const NAMED: [(&str, Otherwise); 5] = [
        ("descend", Otherwise::Descend),
        ("sum", Otherwise::Sum),
        ("any", Otherwise::Any),
        ("all", Otherwise::All),
        ("first", Otherwise::First),
    ];
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub doc: String,
    pub kind: FunctionKind,
    pub place: Place,
    pub parameters: Vec<(String, Type)>,
    pub result: Type,
    pub equations: Vec<Equation>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Setting {
    Flag(bool),
    Number(f64),
}

#[derive(Clone, Debug)]
pub struct RuleOption {
    pub name: String,
    pub doc: String,
    pub set: SetId,
    pub default: Setting,
}

#[derive(Clone, Debug)]
pub enum Expectation {
    Applies(RuleId),
    /// With a part of the reason.
    Rejects(RuleId, String),
    Ignores(RuleId),
    Contains(String),
    Lacks(String),
}

#[derive(Clone, Debug)]
pub struct Example {
    pub title: String,
    pub place: Place,
    pub target: Option<String>,
    /// What follows the set's name in the rule list: options, and further sets.
    pub with: String,
    pub weights: Vec<(String, f64)>,
    pub expectations: Vec<(Expectation, Range<usize>)>,
    pub listing: Range<usize>,
}

/// One rule file.
#[derive(Clone, Debug)]
pub struct Set {
    pub name: String,
    pub doc: String,
    pub origin: super::Origin,
    pub file: String,
    pub text: std::borrow::Cow<'static, str>,
    pub requires: Vec<SetId>,
    /// The sets whose definitions it sees: its own, its imports and what it requires.
    pub visible: Vec<SetId>,
    pub examples: Vec<Example>,
}

impl Set {
    pub fn source(&self) -> Source<'_> {
        Source::new(&self.file, &self.text)
    }
}

#[derive(Clone, Default)]
pub struct Program {
    pub builtins: Vec<Signature>,
    pub sets: IndexVec<SetId, Set>,
    pub rules: IndexVec<RuleId, Rule>,
    pub functions: IndexVec<FunctionId, Function>,
    pub options: IndexVec<OptionId, RuleOption>,
    pub clauses: IndexVec<ClauseId, Clause>,
    /// Each once. The names of the predicates come first, in their order.
    pub texts: Vec<String>,
    /// Those that rule files declare.
    pub targets: Vec<super::target::Target>,
}

impl Program {
    pub(super) fn text(&mut self, text: &str) -> u32 {
        let known = self.texts.iter().position(|known| known == text);
        self.texts.extend(known.is_none().then(|| text.to_owned()));
        known.unwrap_or(self.texts.len() - 1) as u32
    }

    /// Whether a text names a function. A `*` at its end stands for any suffix.
    pub fn names_callee(&self, text: u32, callee: &str) -> bool {
        let wanted = self.texts[text as usize].trim_start_matches('@');
        wanted.strip_suffix('*').map_or(callee == wanted, |prefix| callee.starts_with(prefix))
    }

    /// The text at a place, on one line.
    pub fn quote(&self, place: &Place) -> String {
        self.sets[place.set].source().text[place.span.clone()].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn locate(&self, place: &Place) -> (&str, usize) {
        let source = self.sets[place.set].source();
        (source.name, source.line_of(place.span.start))
    }

    /// An equation, and those of every function that it can call.
    pub fn reach<'p>(&'p self, equation: &'p Equation) -> (Vec<&'p Equation>, Vec<FunctionId>) {
        let (mut equations, mut functions, mut next) = (vec![equation], Vec::new(), 0);
        while let Some(&equation) = equations.get(next) {
            next += 1;
            self.mentions(equation, &mut |expr| {
                if let Expr::Call(function, _) = *expr
                    && !functions.contains(&function)
                {
                    functions.push(function);
                    equations.extend(&self.functions[function].equations);
                }
                false
            });
        }
        (equations, functions)
    }

    /// The name and the arguments of a call of a built-in or a shipped definition. Which of the two a word is does not concern its user.
    pub fn shipped_call<'p>(&'p self, expr: &'p Expr) -> Option<(&'p str, &'p [Expr])> {
        match expr {
            Expr::Builtin(index, parts) => Some((self.builtins[*index].name, parts)),
            Expr::Call(function, parts) => {
                let function = &self.functions[*function];
                matches!(self.sets[function.place.set].origin, Origin::Shipped(_)).then_some((&function.name, parts))
            }
            _ => None,
        }
    }

    pub fn mentions(&self, equation: &Equation, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        equation
            .clauses
            .iter()
            .map(|&clause| &self.clauses[clause].expr)
            .chain([&equation.result])
            .any(|expr| expr.any(test))
    }
}
