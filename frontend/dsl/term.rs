//! The types of the rule language, and the constructors that terms are made of.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Type {
    Term,
    Arms,
    Members,
    Code,
    Cond,
    Key,
    Cases,
    Label,
    Labels,
    Moves,
    Tail,
    Value,
    Edge,
    Bool,
    Number,
    Text,
}

impl Type {
    pub const ALL: [Type; 16] = {
        use Type::*;
        [Term, Arms, Members, Code, Cond, Key, Cases, Label, Labels, Moves, Tail, Value, Edge, Bool, Number, Text]
    };

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether its values are e-classes rather than leaves.
    pub fn is_tree(self) -> bool {
        matches!(self, Type::Term | Type::Arms | Type::Members)
    }
}

/// The constructors of terms.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Op {
    Function,
    Stranded,
    Block,
    If,
    Switch,
    Case,
    Default,
    Jump,
    Unreachable,
    Join,
    Loop,
    Knot,
    Member,
    End,
    Pinned,
    Leave,
}

impl Op {
    pub const ALL: [Op; 16] = {
        use Op::*;
        [
            Function,
            Stranded,
            Block,
            If,
            Switch,
            Case,
            Default,
            Jump,
            Unreachable,
            Join,
            Loop,
            Knot,
            Member,
            End,
            Pinned,
            Leave,
        ]
    };

    pub fn name(self) -> &'static str {
        const NAMES: [&str; 16] = [
            "function",
            "stranded",
            "block",
            "if",
            "switch",
            "case",
            "default",
            "jump",
            "unreachable",
            "join",
            "loop",
            "knot",
            "member",
            "end",
            "pinned",
            "leave",
        ];
        NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Op> {
        Op::ALL.into_iter().find(|op| op.name() == name)
    }

    /// Leaves come before subterms.
    pub fn parts(self) -> &'static [Type] {
        use Type::*;
        match self {
            Op::Function => &[Term],
            Op::Stranded | Op::Block => &[Code, Term],
            Op::If => &[Cond, Term, Term],
            Op::Switch => &[Key, Arms],
            Op::Pinned => &[Key, Members],
            Op::Case => &[Cases, Term, Arms],
            Op::Default => &[Cases, Term],
            Op::Jump => &[Label, Moves],
            Op::Unreachable | Op::End => &[],
            Op::Join => &[Label, Term, Term],
            Op::Loop => &[Label, Moves, Term],
            Op::Knot => &[Term, Members],
            Op::Member => &[Label, Term, Members],
            Op::Leave => &[Key],
        }
    }

    pub fn leaves(self) -> usize {
        match self {
            Op::Function | Op::Unreachable | Op::End | Op::Knot => 0,
            Op::Jump | Op::Loop => 2,
            _ => 1,
        }
    }

    pub fn result(self) -> Type {
        match self {
            Op::Case | Op::Default => Type::Arms,
            Op::Member | Op::End => Type::Members,
            _ => Type::Term,
        }
    }
}
