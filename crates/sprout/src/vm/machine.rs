//! The instruction loop. Frames are on the heap, so it can stop at any effect and go on later.

use super::registers::{Context, Registers};
use crate::bytecode::{Code, Function, Op, REGISTERS};
use crate::fault::OrFault;
use crate::types::Scalar;
use crate::{Budget, Fault, FaultKind, Host, Inputs, Program, Value};

/// How deeply calls may nest.
const MAX_FRAMES: usize = 1000;

/// Where a frame goes on, and where its registers start.
#[derive(Debug, Clone, Copy, Default)]
struct Frame {
    next: u32,
    words: u32,
    values: u32,
}

/// A point in a run that a refusal can unwind to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    frame: Frame,
    depth: usize,
    floor: usize,
    gathered: usize,
}

pub(crate) enum Exit {
    /// The outermost frame returned, or one that [`Machine::enter`] made.
    Returned,
    Act {
        into: u8,
        site: u32,
    },
}

#[derive(Default)]
pub(crate) struct Machine {
    words: Vec<i64>,
    pub(crate) registers: Registers,
    callers: Vec<Frame>,
    /// Callers at or below this depth are not returned to by the loop.
    floor: usize,
    next: usize,
    base: usize,
}

impl Machine {
    #[inline(always)]
    pub(crate) fn begin(&mut self, function: &Function, budget: Budget, globals: usize) -> Result<(), Fault> {
        (self.next, self.base) = (function.start as usize, 0);
        self.registers.meter = budget;
        self.registers.open(globals, function.values);
        self.registers.meter.burn(function.cost as usize)
    }

    /// Sets the budget and makes room for top-level names, before there is any code to run.
    pub(crate) fn prepare(&mut self, budget: Budget, globals: usize) {
        self.registers.meter = budget;
        self.registers.open(globals, 0);
    }

    /// Whether an instruction has run.
    pub(crate) fn has_begun(&self) -> bool {
        !self.words.is_empty()
    }

    /// Runs `function` above the current frame. When it returns, [`Machine::unwind`] comes back.
    pub(crate) fn enter(&mut self, function: &Function) -> Result<(), Fault> {
        self.callers.push(self.position().frame);
        (self.floor, self.next, self.base) = (self.callers.len(), function.start as usize, self.base + REGISTERS);
        self.registers.open(self.registers.base + REGISTERS, function.values);
        self.registers.meter.burn(function.cost as usize)
    }

    pub(crate) fn position(&self) -> Position {
        let frame = Frame { next: self.next as u32, words: self.base as u32, values: self.registers.base as u32 };
        Position { frame, depth: self.callers.len(), floor: self.floor, gathered: self.registers.gathered.len() }
    }

    pub(crate) fn unwind(&mut self, Position { frame, depth, floor, gathered }: Position) {
        self.registers.gathered.truncate(gathered);
        self.callers.truncate(depth);
        (self.floor, self.next, self.base) = (floor, frame.next as usize, frame.words as usize);
        self.registers.close_above(frame.values as usize);
    }

    pub(crate) fn skip(&mut self) {
        self.next += 1;
    }

    /// The instruction that each frame is at, innermost first.
    pub(crate) fn trace(&self) -> impl Iterator<Item = usize> {
        let callers = self.callers.iter().rev().map(|frame| frame.next as usize);
        std::iter::once(self.next).chain(callers).map(|next| next.saturating_sub(1))
    }

    pub(crate) fn locate(&self, program: &Program, fault: Fault) -> Fault {
        fault.at(program.place_of(self.next.saturating_sub(1)))
    }

    /// Puts arguments where a function that was just begun expects them.
    pub(crate) fn pass(&mut self, arguments: impl Iterator<Item = (Value, bool)>) {
        let (words, values): (Vec<_>, Vec<_>) = arguments.partition(|(_, is_word)| *is_word);
        self.words = words.iter().filter_map(|(word, _)| word.bits()).collect();
        for (into, (value, _)) in values.into_iter().enumerate() {
            self.registers.set(into as u8, value);
        }
    }

    #[inline(always)]
    pub(crate) fn result_word(&self) -> i64 {
        self.words[self.base]
    }

    pub(crate) fn result(&mut self, kind: Option<Scalar>) -> Value {
        match kind {
            Some(kind) => Value::from_bits(self.result_word(), kind),
            None => self.registers.take_first(),
        }
    }

    pub(crate) fn execute(&mut self, code: &Code, inputs: &Inputs<'_>, host: &mut dyn Host) -> Result<Exit, Fault> {
        let Machine { words, registers, callers, floor, .. } = self;
        let (mut next, mut base) = (self.next, self.base);
        let (ops, context) = (&code.ops[..], &Context { code, inputs });
        let mut frame = window(words, base)?;

        let outcome = 'run: loop {
            macro_rules! word {
                ($register:expr) => {
                    frame[usize::from($register)]
                };
            }
            macro_rules! attempt {
                ($result:expr) => {
                    match $result {
                        Ok(value) => value,
                        Err(fault) => break 'run Err(fault),
                    }
                };
            }
            macro_rules! jump_if {
                ($condition:expr, $target:expr) => {
                    if $condition {
                        // Forces a real branch. With a conditional move, the dispatch that follows is mispredicted.
                        std::hint::cold_path();
                        next = $target as usize;
                    }
                };
            }
            macro_rules! burn {
                ($cost:expr) => {
                    registers.meter.fuel = registers.meter.fuel.wrapping_sub($cost);
                    if registers.meter.fuel < 0 {
                        registers.meter.fuel = 0;
                        break 'run Err(FaultKind::Fuel.into());
                    }
                };
            }
            macro_rules! repeat_if {
                ($condition:expr, $cost:expr, $target:expr) => {
                    if $condition {
                        burn!(i64::from($cost));
                        next = $target as usize;
                    }
                };
            }
            macro_rules! leave {
                () => {
                    match callers.last() {
                        Some(&caller) if callers.len() > *floor => {
                            callers.pop();
                            (next, base) = (caller.next as usize, caller.words as usize);
                            registers.base = caller.values as usize;
                            frame = attempt!(window(words, base));
                        }
                        _ => break 'run Ok(Exit::Returned),
                    }
                };
            }

            let op = &ops[next];
            next = next.wrapping_add(1);
            match *op {
                Op::Load { to, bits } => word!(to) = bits,
                Op::Move { to, a } => word!(to) = word!(a),
                Op::Add { to, a, b } => word!(to) = attempt!(word!(a).checked_add(word!(b)).or_overflow()),
                Op::Subtract { to, a, b } => word!(to) = attempt!(word!(a).checked_sub(word!(b)).or_overflow()),
                Op::Multiply { to, a, b } => word!(to) = attempt!(word!(a).checked_mul(word!(b)).or_overflow()),
                Op::Divide { b, .. } | Op::Remainder { b, .. } if word!(b) == 0 => {
                    break Err(FaultKind::DivisionByZero.into());
                }
                Op::Divide { to, a, b } => word!(to) = attempt!(word!(a).checked_div(word!(b)).or_overflow()),
                Op::Remainder { to, a, b } => word!(to) = word!(a).wrapping_rem(word!(b)),
                Op::AddConstant { to, a, b } => word!(to) = attempt!(word!(a).checked_add(b).or_overflow()),
                Op::MultiplyConstant { to, a, b } => word!(to) = attempt!(word!(a).checked_mul(b).or_overflow()),
                Op::DivideConstant { to, a, b } => word!(to) = word!(a) / i64::from(b),
                Op::RemainderConstant { to, a, b } => word!(to) = word!(a) % i64::from(b),

                Op::Jump { target } => next = target as usize,
                Op::JumpLess { a, b, target } => jump_if!(word!(a) < word!(b), target),
                Op::JumpNotLess { a, b, target } => jump_if!(word!(a) >= word!(b), target),
                Op::JumpEqual { a, b, target } => jump_if!(word!(a) == word!(b), target),
                Op::JumpNotEqual { a, b, target } => jump_if!(word!(a) != word!(b), target),
                Op::JumpLessConstant { a, b, target } => jump_if!(word!(a) < b, target),
                Op::JumpNotLessConstant { a, b, target } => jump_if!(word!(a) >= b, target),
                Op::JumpEqualConstant { a, b, target } => jump_if!(word!(a) == b, target),
                Op::JumpNotEqualConstant { a, b, target } => jump_if!(word!(a) != b, target),
                Op::JumpCompare { comparison, a, b, target } => {
                    jump_if!(attempt!(registers.compare(context, comparison, a, b)), target);
                }
                Op::JumpContains { when, item, collection, target } => {
                    jump_if!(attempt!(registers.contains(context, item, collection)) == when, target);
                }
                Op::JumpPresent { value, target } => jump_if!(!registers.read(context, value).is_nil(), target),

                Op::Repeat { cost, target } => repeat_if!(true, cost, target),
                Op::RepeatLess { a, b, cost, target } => repeat_if!(word!(a) < word!(b), cost, target),
                Op::RepeatCounting { a, b, cost, target } => {
                    word!(a) = word!(a).wrapping_add(1);
                    repeat_if!(word!(a) < word!(b), cost, target);
                }

                Op::Length { to, list } => word!(to) = registers.list(list).len() as i64,
                Op::Item { into, item } => {
                    registers.set(into, attempt!(registers.item(item, word!(item.index)).or_ill_typed()).clone());
                }
                Op::ItemWord { to, item } => {
                    word!(to) = attempt!(registers.item(item, word!(item.index)).and_then(Value::bits).or_ill_typed());
                }
                Op::BeginList { to } => word!(to) = registers.gathered.len() as i64,
                Op::Gather { item } => attempt!(registers.gather(context, item)),
                Op::EndList { into, start } => attempt!(registers.end_list(into, word!(start) as usize)),

                Op::Call { slot, words: word_offset, values, metered } => {
                    let function = &code.functions[slot as usize];
                    if metered {
                        burn!(function.cost);
                    }
                    if callers.len() >= MAX_FRAMES {
                        break Err(FaultKind::Depth.into());
                    }
                    callers.push(Frame { next: next as u32, words: base as u32, values: registers.base as u32 });
                    (next, base) = (function.start as usize, base.wrapping_add(word_offset.into()));
                    registers.open(registers.base.wrapping_add(values.into()), function.values);
                    frame = attempt!(window(words, base));
                }
                Op::ReturnWord { a, clear } => {
                    frame[0] = word!(a);
                    if clear > 0 {
                        registers.clear(clear);
                    }
                    leave!();
                }
                Op::ReturnValue { value, clear } => {
                    registers.leave_result(context, value, clear);
                    leave!();
                }

                Op::Box { into, a, kind } => registers.set(into, Value::from_bits(word!(a), kind)),
                Op::Unbox { to, value } => word!(to) = attempt!(registers.read(context, value).bits().or_ill_typed()),
                Op::FieldWord { to, record, field } => {
                    word!(to) = attempt!(registers.field(context, record, field).and_then(Value::bits).or_ill_typed());
                }
                Op::Record { into, first, count } => {
                    let fields = &code.fields[first as usize..][..count.into()];
                    attempt!(registers.build_record(context, into, fields, frame));
                }
                Op::Value(ref op) => attempt!(registers.apply(context, op, host)),
                Op::Act { into, site } => break Ok(Exit::Act { into, site }),
            }
        };
        (self.next, self.base) = (next, base);
        outcome
    }
}

#[inline(always)]
fn window(words: &mut Vec<i64>, base: usize) -> Result<&mut [i64; REGISTERS], Fault> {
    let end = base.wrapping_add(REGISTERS);
    if words.len() < end {
        grow(words, end);
    }
    words.get_mut(base..end).and_then(|window| window.try_into().ok()).or_ill_typed()
}

#[cold]
#[inline(never)]
fn grow(words: &mut Vec<i64>, end: usize) {
    words.resize(end + REGISTERS / 4, 0);
}
