//! Runs one lane of an integer function. It tracks poison, and which lanes would meet at each convergent call.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashMap;
use index_vec::IndexVec;

use crate::frontend::cfg::{Cfg, Nesting, ScopeId, ScopeKind, Tokens, split_at_token_changes};
use crate::frontend::ir::integer::{self, Outcome};
use crate::frontend::ir::{BlockId, Body, Effects, Exit, Opcode, Operand, Pool, Role, TypeId, ValueId};

/// `None` is poison.
pub type Bits = Option<u64>;

pub fn digest(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// A call with an effect, or the return.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Event<'p> {
    pub callee: &'p str,
    pub values: Vec<Bits>,
}

#[derive(Default)]
pub struct Lane<'p> {
    pub events: Vec<Event<'p>>,
    /// Per convergent call: who is there by its token, and by the loop nest. Equal numbers meet.
    pub meetings: Vec<[u64; 2]>,
    /// Per branch that is marked uniform: its block, its instance, and the edge that was taken.
    pub promises: Vec<(BlockId, u64, BlockId)>,
    pub steps: usize,
}

/// What a lane starts with. `noise` is what `undef` and `freeze` choose.
pub struct Start<'s> {
    pub arguments: &'s [u64],
    pub index: u64,
    pub noise: u64,
    pub most_steps: usize,
}

pub struct Program<'p> {
    pub pool: &'p Pool<'p>,
    /// Its blocks are cut where a token's region ends, for an anchor after that point lies outside it.
    body: Cow<'p, Body>,
    first_piece: BlockId,
    loops: Nesting,
    regions: Nesting,
    /// Without tokens, nothing says which lanes meet in an irreducible cycle.
    pub meetings_are_defined: bool,
    pub has_choices: bool,
}

const INTRINSICS: [&str; 13] = [
    "assume",
    "trap",
    "umin.",
    "umax.",
    "smin.",
    "smax.",
    "abs.",
    "fshl.",
    "fshr.",
    "ctpop.",
    "amdgcn.workitem.id.",
    "amdgcn.unreachable",
    "experimental.convergence.",
];

struct State<'s, 'p> {
    start: Start<'s>,
    values: IndexVec<ValueId, Bits>,
    trips: IndexVec<ScopeId, u64>,
    region_trips: IndexVec<ScopeId, u64>,
    heartbeats: HashMap<u64, u64>,
    lane: Lane<'p>,
}

impl<'p> Program<'p> {
    /// The error says what cannot be run.
    pub fn new(pool: &'p Pool<'p>, body: &'p Body) -> Result<Self, String> {
        let cut = split_at_token_changes(pool, body).map_or(Cow::Borrowed(body), Cow::Owned);
        let cfg = Cfg::new(&cut);
        let [loops, regions] =
            [Tokens::Ignored, Tokens::OpenScopes].map(|tokens| Nesting::new(pool, &cut, &cfg, tokens));
        let (first_piece, meetings_are_defined) = (body.blocks.next_idx(), cfg.is_reducible());
        let mut program =
            Program { pool, body: cut, first_piece, loops, regions, meetings_are_defined, has_choices: false };
        for block in cfg.order.iter().filter_map(|&block| body.blocks.get(block)) {
            let typed = match block.terminator.exit {
                Exit::Switch(operand, ty) | Exit::Return(Some((operand, ty))) => Some((operand, ty)),
                exit => block
                    .terminator
                    .operand()
                    .map(|operand| (operand, TypeId::I1))
                    .filter(|_| matches!(exit, Exit::Branch(_))),
            };
            let arguments = block.terminator.edges.iter().flat_map(|edge| {
                edge.arguments.iter().copied().zip(body.blocks[edge.to].phis.iter().map(|&phi| body.values[phi].ty))
            });
            typed.into_iter().chain(arguments).try_for_each(|(operand, ty)| program.admit_operand(operand, ty))?;
            block.instructions().try_for_each(|value| program.admit(body, value))?;
        }
        Ok(program)
    }

    fn admit_operand(&mut self, operand: Operand, ty: TypeId) -> Result<(), String> {
        self.has_choices |= operand == Operand::UNDEF;
        match (operand, self.pool.bits(ty)) {
            (_, None) => Err(format!("it has a value of type `{}`", self.pool.type_name(ty))),
            (Operand::Const(constant), Some(bits))
                if self.pool.integer(operand, bits).is_none()
                    && ![Operand::POISON, Operand::UNDEF].contains(&operand) =>
            {
                Err(format!("it uses the constant `{}`", self.pool.constant_name(constant)))
            }
            _ => Ok(()),
        }
    }

    fn admit(&mut self, body: &Body, id: ValueId) -> Result<(), String> {
        let (value, shape) = (&body.values[id], &self.pool.shapes[body.values[id].shape]);
        self.has_choices |= shape.opcode == Opcode::Freeze;
        self.meetings_are_defined |= shape.effects.contains(Effects::CONTROLLED);
        match (shape.opcode, self.pool.callee(value.shape, &value.operands)) {
            _ if shape.effects.contains(Effects::DEBUG) => return Ok(()),
            (Opcode::Call, Some(name))
                if name
                    .strip_prefix("llvm.")
                    .is_some_and(|name| !INTRINSICS.iter().any(|known| name.starts_with(known))) =>
            {
                return Err(format!("it calls `@{name}`"));
            }
            (Opcode::Call, Some(_))
            | (Opcode::ICmp | Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Select | Opcode::Freeze, _) => {}
            (opcode, _) if opcode.is_integer_binary() => {}
            (opcode, _) => {
                return Err(format!(
                    "it has {}`{}`",
                    if opcode == Opcode::Call { "an indirect " } else { "" },
                    self.pool.dialect.mnemonic(shape)
                ));
            }
        }
        if shape.opcode != Opcode::Call {
            self.admit_operand(Operand::POISON, value.ty)?;
        }
        let mut operands = shape
            .holes
            .iter()
            .zip(&value.operands)
            .filter(|(hole, _)| !matches!(hole.role, Role::Callee | Role::Token));
        operands.try_for_each(|(hole, &operand)| self.admit_operand(operand, hole.ty))
    }

    fn read(&self, state: &State<'_, '_>, operand: Operand, ty: TypeId) -> Bits {
        let bits = self.pool.bits(ty).unwrap_or(64);
        match operand {
            Operand::Value(value) => state.values[value],
            Operand::UNDEF => Some(state.start.noise & integer::mask(bits)),
            constant => self.pool.integer(constant, bits),
        }
    }

    /// Lanes are in one instance of `what` when they are on the same trip of every loop around it.
    fn instance(nesting: &Nesting, trips: &IndexVec<ScopeId, u64>, block: BlockId, what: usize) -> u64 {
        let loops = nesting.around(block).filter(|&scope| nesting.scopes[scope].kind == ScopeKind::Loop);
        loops.fold(digest(what), |sum, scope| digest((sum, trips[scope])))
    }

    fn call(
        &self,
        state: &mut State<'_, 'p>,
        block: BlockId,
        id: ValueId,
        operands: &[Bits],
    ) -> Result<Bits, &'static str> {
        let (value, shape) = (&self.body.values[id], &self.pool.shapes[self.body.values[id].shape]);
        let (callee, bits) =
            (self.pool.callee(value.shape, &value.operands).unwrap_or(""), self.pool.bits(value.ty).unwrap_or(64));
        let of_role = |wanted: fn(Role) -> bool| {
            shape.holes.iter().zip(operands).filter(move |(hole, _)| wanted(hole.role)).map(|(_, &bits)| bits)
        };
        let (arguments, token): (Vec<Bits>, _) = (
            of_role(|role| matches!(role, Role::Free | Role::Fixed)).collect(),
            of_role(|role| role == Role::Token).next(),
        );
        let (known, signed) =
            (arguments.iter().copied().collect::<Option<Vec<u64>>>(), |value: u64| integer::signed(value, bits));
        let funnel = |high: u64, low: u64| u128::from(high) << bits | u128::from(low);
        let result = match (callee.strip_prefix("llvm.").and_then(|name| name.split('.').next()), known.as_deref()) {
            _ if shape.effects.contains(Effects::ENTRY) => 0,
            _ if shape.effects.contains(Effects::ANCHOR) => {
                Self::instance(&self.regions, &state.region_trips, block, id.index())
            }
            _ if shape.effects.contains(Effects::HEART) => {
                let key = digest((id, token));
                digest((key, *state.heartbeats.entry(key).and_modify(|beats| *beats += 1).or_insert(0)))
            }
            (Some("assume"), Some([1, ..])) => 0,
            (Some("assume"), _) => return Err("a false assumption"),
            (Some("amdgcn"), _) => state.start.index,
            (Some("umin"), Some(&[a, b])) => a.min(b),
            (Some("umax"), Some(&[a, b])) => a.max(b),
            (Some("smin"), Some(&[a, b])) => signed(a).min(signed(b)) as u64,
            (Some("smax"), Some(&[a, b])) => signed(a).max(signed(b)) as u64,
            (Some("abs"), Some(&[a, strict])) if strict == 0 || a != 1 << (bits - 1) => signed(a).unsigned_abs(),
            (Some("ctpop"), Some(&[a])) => a.count_ones().into(),
            (Some("fshl"), Some(&[a, b, by])) => (funnel(a, b) << (by % u64::from(bits)) >> bits) as u64,
            (Some("fshr"), Some(&[a, b, by])) => (funnel(a, b) >> (by % u64::from(bits))) as u64,
            (Some(name), _) if name != "trap" => return Ok(None),
            _ => {
                if shape.effects.contains(Effects::CONVERGENT) {
                    let by_nest = Self::instance(&self.loops, &state.trips, block, id.index());
                    state.lane.meetings.push([token.map_or(by_nest, |token| digest((id, token))), by_nest]);
                }
                let is_pure = !shape.effects.intersects(Effects::WRITES | Effects::CONVERGENT);
                let result =
                    digest((callee, &arguments, (!is_pure).then_some((state.start.index, state.lane.events.len()))));
                state.lane.events.extend((!is_pure).then_some(Event { callee, values: arguments }));
                return Ok(known.map(|_| result & integer::mask(bits)));
            }
        };
        Ok(Some(result & integer::mask(bits)))
    }

    fn step(&self, state: &mut State<'_, 'p>, block: BlockId, id: ValueId) -> Result<Bits, &'static str> {
        let (value, shape) = (&self.body.values[id], &self.pool.shapes[self.body.values[id].shape]);
        let operands: smallvec::SmallVec<[Bits; 3]> = shape
            .holes
            .iter()
            .zip(&value.operands)
            .map(|(hole, &operand)| self.read(state, operand, hole.ty))
            .collect();
        let [from, bits] = [shape.holes[0].ty, value.ty].map(|ty| self.pool.bits(ty).unwrap_or(64));
        let outcome = match (shape.opcode, &operands[..]) {
            (Opcode::Call, _) => return self.call(state, block, id, &operands),
            (Opcode::Select, &[test, yes, no]) => return Ok(test.and_then(|test| if test == 1 { yes } else { no })),
            (Opcode::Freeze, &[frozen]) => return Ok(frozen.or(Some(state.start.noise & integer::mask(bits)))),
            (Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem, &[_, None | Some(0)]) => Outcome::Undefined,
            (Opcode::ICmp, &[Some(a), Some(b)]) => integer::compare(shape.predicate, shape.flags, from, a, b),
            (opcode, &[Some(a), Some(b)]) => integer::binary(opcode, shape.flags, bits, a, b),
            (opcode, &[Some(a)]) => integer::cast(opcode, shape.flags, from, bits, a),
            _ => Outcome::Poison,
        };
        match outcome {
            Outcome::Bits(bits) => Ok(Some(bits)),
            Outcome::Poison => Ok(None),
            Outcome::Undefined => Err("a division by zero or poison, or one that overflows"),
        }
    }

    /// The error names the undefined behaviour.
    pub fn run(&self, start: Start<'_>) -> Result<Lane<'p>, &'static str> {
        let zeros = |nesting: &Nesting| IndexVec::from_vec(vec![0; nesting.scopes.len()]);
        let mut values = IndexVec::from_vec(vec![None; self.body.values.len()]);
        values.iter_mut().zip(start.arguments).for_each(|(value, &argument)| *value = Some(argument));
        let mut state = State {
            start,
            values,
            trips: zeros(&self.loops),
            region_trips: zeros(&self.regions),
            heartbeats: HashMap::new(),
            lane: Lane::default(),
        };
        let (mut id, mut whole) = (BlockId::ENTRY, BlockId::ENTRY);
        loop {
            whole = if id < self.first_piece { id } else { whole };
            let block = &self.body.blocks[id];
            for &value in
                block.code.iter().filter(|&&value| !self.body.effects(self.pool, value).contains(Effects::DEBUG))
            {
                state.values[value] = self.step(&mut state, id, value)?;
            }
            state.lane.steps += block.code.len() + 1;
            if state.lane.steps > state.start.most_steps {
                return Err("it does not end");
            }
            let edges = &block.terminator.edges;
            let defined = |operand: Operand, ty: TypeId| {
                self.read(&state, operand, ty).filter(|_| operand != Operand::UNDEF).ok_or("a branch on poison")
            };
            let edge = match block.terminator.exit {
                Exit::Jump => &edges[0],
                Exit::Branch(test) => &edges[1 - defined(test, TypeId::I1)? as usize],
                Exit::Switch(key, ty) => {
                    let key = Some(defined(key, ty)?);
                    let taken = edges.iter().find(|edge| {
                        edge.cases.iter().any(|case| self.read(&state, Operand::Const(case.value), ty) == key)
                    });
                    taken.unwrap_or(&edges[edges.len() - 1])
                }
                Exit::Return(result) => {
                    let values = result.map(|(operand, ty)| self.read(&state, operand, ty)).into_iter().collect();
                    state.lane.events.push(Event { callee: "", values });
                    return Ok(state.lane);
                }
                // A trap is the last thing that a lane does.
                _ if state.lane.events.last().is_some_and(|event| event.callee == "llvm.trap") => return Ok(state.lane),
                Exit::Unreachable | Exit::Pinned(_) => return Err("`unreachable`"),
            };
            // In a knot, nothing says which visits of different lanes belong together.
            if block.terminator.marked
                && self.loops.around(id).all(|scope| self.loops.scopes[scope].kind != ScopeKind::Knot)
            {
                state.lane.promises.push((whole, Self::instance(&self.loops, &state.trips, id, id.index()), edge.to));
            }
            let phis = &self.body.blocks[edge.to].phis;
            let incoming: Vec<Bits> = edge
                .arguments
                .iter()
                .zip(phis)
                .map(|(&argument, &phi)| self.read(&state, argument, self.body.values[phi].ty))
                .collect();
            phis.iter().zip(incoming).for_each(|(&phi, bits)| state.values[phi] = bits);
            for (nesting, trips) in [(&self.loops, &mut state.trips), (&self.regions, &mut state.region_trips)] {
                if let Some(scope) = nesting.loop_of(edge.to) {
                    trips[scope] = if nesting.contains(scope, id) { trips[scope] + 1 } else { 0 };
                }
            }
            id = edge.to;
        }
    }
}
