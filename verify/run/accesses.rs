//! Addresses, loads and stores.

use super::lane::{Lane, Stop};
use super::memory::{Cell, Object, assembled, start_of, window};
use super::values::{Value, Word, digest, expanded};
use crate::frontend::ir::{Check, Class, Global, Layout};
use crate::verify::integers::{mask, signed};
use crate::verify::program::{Argument, Instruction};
use crate::verify::vocabulary::{Operation, Scalar, Sort};

/// The most bytes that one instruction may move.
const LARGEST: u64 = 1 << 16;
/// The windows of stack variables start here, and those of arguments and globals above them.
const STACK: u64 = 1 << 20;
pub const ARGUMENTS: u64 = 1 << 21;
const GLOBALS: u64 = 1 << 22;
/// Each separate space has one window for all that lies in no object.
const SPACES: u64 = 1 << 23;

/// An access that belongs to alias scopes, or stays apart from some.
pub struct Scoped<'p> {
    pub operation: &'p Operation,
    pub is_write: bool,
}

fn are_said_apart(one: &Operation, other: &Operation) -> bool {
    let scopes = |operation: &'_ Operation, wants_own: bool| {
        operation.promises.iter().find_map(|promise| match &promise.check {
            Check::InScopes(scopes) if wants_own => Some(scopes.clone()),
            Check::ApartFrom(scopes) if !wants_own => Some(scopes.clone()),
            _ => None,
        })
    };
    scopes(one, true)
        .zip(scopes(other, false))
        .is_some_and(|(own, apart)| own.iter().all(|scope| apart.contains(scope)))
}

/// Whether two accesses have types of one family, of which neither includes the other.
fn differ_in_type(one: &Operation, other: &Operation) -> bool {
    let types = |operation: &Operation| {
        operation
            .promises
            .iter()
            .find_map(|own| if let Check::OfType(types) = &own.check { Some(types.clone()) } else { None })
    };
    types(one)
        .zip(types(other))
        .is_some_and(|(one, two)| one.last() == two.last() && !one.ends_with(&two) && !two.ends_with(&one))
}

impl<'p> Lane<'_, 'p> {
    pub(super) fn object(&mut self, window: u64, object: Object) -> Value {
        self.memory.objects.entry(window).or_insert(object);
        Value::Word(Word { bits: start_of(window), is_readable: true, ..Word::default() })
    }

    pub(super) fn allocate(
        &mut self,
        operation: &'p Operation,
        own: &'p Instruction,
        operands: &[Value],
    ) -> Result<Value, Stop> {
        let layout = operation.recipe.layout.as_ref();
        let size = layout.map(Layout::size).filter(|_| operands.is_empty() || operation.recipe.is_logical);
        let object = Object { size, is_hidden: true, is_local: true, public: 0 };
        let address = self.object(STACK + self.memory.objects.len() as u64, object);
        if let Some(first) = operands.first().filter(|_| operation.recipe.is_logical) {
            self.store(operation, own, first, &address)?;
        }
        Ok(address)
    }

    pub(super) fn global(&mut self, global: &'p Global) -> Value {
        let window = GLOBALS | digest(&global.name) & (GLOBALS - 1);
        let (is_new, is_local) =
            (!self.memory.objects.contains_key(&window), global.is_private && self.bench.is_whole_program);
        // What is known of a private variable only holds when an entry point starts.
        let initial = global.initial.as_ref().filter(|_| is_local || !global.is_private);
        let size = initial.map(|own| own.0.size()).filter(|&size| size > 0);
        let address = self.object(
            window,
            Object { size, is_hidden: is_local || initial.is_some() || global.is_constant, is_local, public: window },
        );
        if let Some((layout, literal)) = initial.filter(|_| is_new).map(|own| (&own.0, &own.1)) {
            let value = self.literal(literal, Sort::Aggregate, Some(layout));
            self.put(start_of(window), layout, &value, None).ok();
        }
        address
    }

    /// The address of the table that a call gives, if it asks about the launch.
    pub(super) fn table(&mut self, operation: &Operation) -> Option<Value> {
        let callee = operation.callee.as_ref()?;
        let (fields, window) =
            (self.bench.launch.as_ref()?.tables.get(callee)?, GLOBALS | digest(callee) & (GLOBALS - 1));
        for &(offset, bytes, value) in fields {
            let layout = Layout::Scalar(Class::Integer(8 * bytes as u32), bytes);
            self.put(start_of(window) + offset, &layout, &Value::plain(value), None).ok();
        }
        Some(self.object(window, Object { size: None, is_hidden: true, is_local: false, public: window }))
    }

    /// Where an address of the operation's space lies among all addresses. Those of a separate space wrap at 32 bits.
    pub(super) fn placed(&self, operation: &Operation, address: u64) -> u64 {
        let Some(space) = operation.recipe.space else { return address };
        let window = if self.memory.object(address).is_some() { window(address) } else { SPACES + space };
        start_of(window).wrapping_add_signed((address as i32).into())
    }

    pub(super) fn element_pointer(
        &mut self,
        operation: &Operation,
        own: &Instruction,
        operands: &[Value],
    ) -> Option<Result<Value, Stop>> {
        let (mut layout, mut word) = (operation.recipe.layout.as_ref()?, operands[0].word()?);
        let (first, is_logical) = (word.bits, operation.recipe.is_logical);
        for (position, index) in operands.iter().enumerate().skip(1) {
            let index = signed(index.word()?.bits, operation.operands[position].bits()?) as u64;
            if is_logical && (layout.parts() > 0 && index >= layout.parts() || index >= 1 << 31) {
                return Some(Err(Stop::Undefined("an index out of bounds")));
            }
            let (offset, part) = layout.part(index)?;
            word.is_readable &=
                matches!(own.arguments[position], Argument::Constant(_)) || is_logical && layout.parts() > 0;
            (word.bits, layout) = (word.bits.wrapping_add(offset), part);
        }
        let has_strayed = window(word.bits) != window(first)
            && (self.memory.object(first).is_some() || self.memory.object(word.bits).is_some());
        let is_from_null = first == 0 && word.bits != 0 && !operation.recipe.has_null && !operation.promises.is_empty();
        Some(Ok(if has_strayed || is_from_null { Value::Poison } else { Value::Word(word) }))
    }

    fn address(&mut self, operation: &'p Operation, pointer: &Value, size: u64, is_write: bool) -> Result<u64, Stop> {
        // So is any address in the first page, since it is made from null. No object reaches the last address.
        let is_valid =
            |word: &Word| (word.bits >= 0x1000 || operation.recipe.has_null) && word.bits.checked_add(size).is_some();
        let word =
            pointer.word().filter(is_valid).ok_or(Stop::Undefined("an access through a null or poison pointer"))?;
        let word = Word { bits: self.placed(operation, word.bits), ..word };
        let offset = word.bits.wrapping_sub(start_of(window(word.bits)));
        if self
            .memory
            .object(word.bits)
            .and_then(|object| object.size)
            .is_some_and(|whole| offset.saturating_add(size) > whole)
        {
            return Err(Stop::Undefined("an access beyond a stack variable"));
        } else if size > LARGEST {
            return Err(Stop::Unknown);
        }
        self.run.steps += size as usize / 32;
        self.run.touched.extend((0..size.div_ceil(4)).map(|step| word.bits / 4 + step));
        let is_mapped = word.is_readable || self.memory.object(word.bits).is_some_and(|object| object.size.is_some());
        self.run.loads.extend((!is_mapped && !is_write).then_some((word.bits, self.run.path.len())));
        let is_scoped =
            |check: &Check| self.bench.checks_scopes && matches!(check, Check::InScopes(_) | Check::ApartFrom(_));
        if operation.promises.iter().any(|own| is_scoped(&own.check) || matches!(own.check, Check::OfType(_))) {
            let earlier = self.scoped.entry(word.bits).or_default();
            let clashes = |other: &Scoped<'_>| {
                (is_write || other.is_write)
                    && (self.bench.checks_scopes
                        && (are_said_apart(operation, other.operation) || are_said_apart(other.operation, operation))
                        || self.bench.launch.is_some()
                            && self.setting.is_first
                            && differ_in_type(operation, other.operation))
            };
            if earlier.iter().rev().take(8).any(clashes) {
                return Err(Stop::Undefined("two accesses to one address that `!noalias` or `!tbaa` says are apart"));
            }
            earlier.push(Scoped { operation, is_write });
        }
        Ok(word.bits)
    }

    /// What the world has at an address.
    fn found(&mut self, address: u64, size: u64, sort: Sort, load: &Operation) -> Value {
        let object = self.memory.object(address);
        if object.is_some_and(|object| object.is_local && object.is_hidden) {
            return self.undefined(sort);
        }
        let epoch = if load.recipe.is_invariant || object.is_some_and(|object| object.is_hidden) {
            0
        } else {
            self.memory.epoch
        };
        let epoch = epoch + if load.recipe.is_per_lane { self.setting.index << 32 } else { 0 };
        let (address, mut contents) = (
            if self.memory.is_hidden(address) { address } else { self.memory.publish(address) },
            self.setting.contents.borrow_mut(),
        );
        let cells = contents.entry(epoch).or_default();
        if !cells.touches(address, size) {
            let value = self.ask(("load", address, epoch), sort);
            cells.put(address, Cell { size, sort, value, origin: None, is_idle: false });
        }
        cells.whole(address, size).cloned().unwrap_or_else(|| {
            let mut byte = |at: u64| {
                let cell = Cell {
                    size: 1,
                    sort,
                    value: cells.byte(at).unwrap_or(Value::plain(0)),
                    origin: None,
                    is_idle: false,
                };
                if !cells.touches(at, 1) {
                    cells.put(at, cell.clone());
                }
                cell.value
            };
            assembled((0..size.min(8)).map(|offset| byte(address.wrapping_add(offset))).collect::<Vec<_>>().into_iter())
        })
    }

    fn get(&mut self, address: u64, layout: &Layout, load: &Operation) -> Value {
        let &Layout::Scalar(class, size) = layout else {
            let parts = (0..layout.parts()).filter_map(|index| layout.part(index));
            return Value::Vector(
                parts.map(|(offset, part)| self.get(address.wrapping_add(offset), part, load)).collect(),
            );
        };
        let (sort, is_written) = (Sort::of_scalar(class), self.memory.written.touches(address, size));
        self.run.is_racy |= is_written && !self.memory.is_hidden(address);
        let value = match self.memory.written.whole(address, size) {
            Some(value) => value.clone(),
            None if !is_written => self.found(address, size, sort, load),
            None => {
                let mut byte =
                    |at: u64| self.memory.written.byte(at).unwrap_or_else(|| self.found(at, 1, Sort::BYTE, load));
                assembled(
                    (0..size.min(8)).map(|offset| byte(address.wrapping_add(offset))).collect::<Vec<_>>().into_iter(),
                )
            }
        };
        match (value, sort.element()) {
            (Value::Word(word), Scalar::Integer(bits) | Scalar::Float(bits)) => {
                Value::Word(Word { bits: word.bits & mask(bits), ..word })
            }
            (value, _) => value,
        }
    }

    fn put(
        &mut self,
        address: u64,
        layout: &Layout,
        value: &Value,
        origin: Option<&'p Instruction>,
    ) -> Result<(), Stop> {
        let &Layout::Scalar(class, size) = layout else {
            let whole = expanded(value, layout).ok_or(Stop::Unknown)?;
            let mut parts = (0..layout.parts()).filter_map(|index| Some((index, layout.part(index)?)));
            return parts.try_for_each(|(index, (offset, part))| {
                self.put(address.wrapping_add(offset), part, &whole.element(index as usize), origin)
            });
        };
        let contents = self.setting.contents.borrow();
        let before = [self.memory.epoch, 0].iter().find_map(|epoch| contents.get(epoch)?.whole(address, size)?.word());
        let is_idle = before.is_some_and(|before| Some(before.bits) == value.fingerprint());
        let cell = Cell {
            size,
            sort: Sort::of_scalar(class),
            value: value.clone(),
            origin: origin.map(|own| (own, self.run.path.len())),
            is_idle,
        };
        if origin.is_some() {
            self.memory.unseen.put(address, cell.clone());
        }
        self.memory.written.put(address, cell);
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        operation: &'p Operation,
        own: &'p Instruction,
        pointer: &Value,
    ) -> Result<Value, Stop> {
        let layout = operation.recipe.layout.as_ref().ok_or(Stop::Unknown)?;
        let address = self.address(operation, pointer, layout.size(), false)?;
        let is_changed = !self.memory.is_hidden(address) && self.memory.written.touches(address, layout.size());
        let value = match operation.recipe.is_invariant && is_changed {
            true if self.setting.is_first => return Err(Stop::Undefined("a store to memory that never changes")),
            true => {
                let written = std::mem::take(&mut self.memory.written);
                let value = self.get(address, layout, operation);
                self.memory.written = written;
                value
            }
            false => self.get(address, layout, operation),
        };
        self.run
            .asked
            .extend((!self.memory.is_hidden(address) && self.run.asked.len() < 64).then(|| (own, value.clone())));
        Ok(value)
    }

    pub(super) fn store(
        &mut self,
        operation: &'p Operation,
        own: &'p Instruction,
        value: &Value,
        pointer: &Value,
    ) -> Result<(), Stop> {
        let layout = operation.recipe.layout.as_ref().ok_or(Stop::Unknown)?;
        let address = self.address(operation, pointer, layout.size(), true)?;
        self.put(address, layout, value, Some(own))
    }

    /// A `memcpy`, a `memmove` or a `memset`, whose operands lack the callee.
    pub(super) fn transfer(
        &mut self,
        operation: &'p Operation,
        own: &'p Instruction,
        operands: &[Value],
    ) -> Result<(), Stop> {
        let bytes = || {
            let length = operands.get(2)?.word()?.bits;
            let unit = if length.is_multiple_of(4) && operation.recipe.function != "memset" { 4 } else { 1 };
            Some(Layout::Row(Layout::Scalar(Class::Integer(8 * unit as u32), unit).into(), length / unit, unit))
        };
        let layout = operation.recipe.layout.clone().or_else(bytes).ok_or(Stop::Unknown)?;
        if layout.size() == 0 {
            return Ok(());
        }
        let to = self.address(operation, &operands[0], layout.size(), true)?;
        let value = match operation.recipe.function.as_str() {
            "memset" => Value::Vector(vec![operands[1].clone(); layout.parts() as usize].into()),
            _ => self
                .address(operation, &operands[1], layout.size(), false)
                .map(|from| self.get(from, &layout, operation))?,
        };
        self.put(to, &layout, &value, Some(own))
    }
}
