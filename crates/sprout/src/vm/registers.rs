//! The value registers, and the instructions that work on them alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::host::access;
use super::meter::{ENTRY_BYTES, NODE_BYTES, SLOT_BYTES};
use crate::bytecode::{Callee, Code, Field, Item, Location, Operand, REGISTERS, Site, ValueOp};
use crate::fault::OrFault;
use crate::syntax::ast::Comparison;
use crate::{Budget, Fault, FaultKind, Host, Inputs, Value, decimal};

/// Following one key down a map takes about as long as this many instructions.
const LOOKUP_FUEL: usize = 8;

/// What operands can name besides registers.
pub(crate) struct Context<'c> {
    pub(crate) code: &'c Code,
    pub(crate) inputs: &'c Inputs<'c>,
}

/// Top-level names lie at the bottom, and each frame's registers above them.
pub(crate) struct Registers {
    values: Vec<Value>,
    pub(super) base: usize,
    bound_globals: usize,
    /// The items of the lists under construction, innermost last.
    pub(super) gathered: Vec<Value>,
    pub(crate) meter: Budget,
}

impl Default for Registers {
    fn default() -> Self {
        Self { values: Vec::new(), base: 0, bound_globals: 0, gathered: Vec::new(), meter: Budget::RULE }
    }
}

/// Takes the registers apart from the meter, so that an instruction can hold a value while it pays.
#[inline(always)]
fn read<'v>(values: &'v [Value], base: usize, context: &Context<'v>, operand: Operand) -> &'v Value {
    match operand.location() {
        Location::Register(index) | Location::Temporary(index) => &values[base.wrapping_add(index)],
        Location::Global(index) => &values[index],
        Location::Input(index) => context.inputs.get(index),
        Location::Constant(index) => &context.code.constants[index],
    }
}

impl Registers {
    /// Starts a frame of `count` registers, and one for its result.
    #[inline(always)]
    pub(super) fn open(&mut self, base: usize, count: u32) {
        self.base = base;
        let last = base.wrapping_add(count as usize);
        if self.values.len() <= last {
            self.grow(last + 1);
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, length: usize) {
        self.values.resize(length, Value::Nil);
    }

    pub(super) fn close_above(&mut self, base: usize) {
        self.base = base;
        self.values.truncate(base + REGISTERS);
    }

    #[inline(never)]
    pub(super) fn clear(&mut self, count: u16) {
        self.values[self.base..][..count.into()].fill_with(Value::default);
    }

    #[inline(never)]
    pub(super) fn leave_result(&mut self, context: &Context<'_>, value: Operand, clear: u16) {
        let value = self.take(context, value);
        self.clear(clear);
        self.set(0, value);
    }

    pub(super) fn take_first(&mut self) -> Value {
        std::mem::take(&mut self.values[self.base])
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, into: u8, value: Value) {
        let old = std::mem::replace(&mut self.values[self.base.wrapping_add(into.into())], value);
        // Dropping a value is a call, which one that owns nothing can skip.
        if old.is_nil() || old.bits().is_some() {
            std::mem::forget(old);
        }
    }

    #[inline(always)]
    pub(crate) fn read<'v>(&'v self, context: &Context<'v>, operand: Operand) -> &'v Value {
        read(&self.values, self.base, context, operand)
    }

    #[inline(always)]
    fn take(&mut self, context: &Context<'_>, operand: Operand) -> Value {
        match operand.location() {
            Location::Temporary(index) => std::mem::take(&mut self.values[self.base.wrapping_add(index)]),
            _ => self.read(context, operand).clone(),
        }
    }

    /// The values of an action's operands.
    pub(crate) fn take_all(&mut self, code: &Code, site: &Site) -> Vec<Value> {
        let context = Context { code, inputs: &Inputs::default() };
        site.operands.iter().map(|operand| self.take(&context, *operand)).collect()
    }

    #[inline(always)]
    fn place(&mut self, place: Operand) -> (&mut Value, &mut Budget) {
        let index = match place.location() {
            Location::Register(index) | Location::Temporary(index) => self.base.wrapping_add(index),
            Location::Global(index) | Location::Input(index) | Location::Constant(index) => index,
        };
        (&mut self.values[index], &mut self.meter)
    }

    #[inline(always)]
    pub(super) fn field<'v>(&'v self, context: &Context<'v>, record: Operand, field: u8) -> Option<&'v Value> {
        self.read(context, record).as_record()?.get(usize::from(field))
    }

    #[inline(always)]
    pub(super) fn list(&self, list: u8) -> &[Value] {
        self.values[self.base.wrapping_add(list.into())].as_list().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn item(&self, item: Item, index: i64) -> Option<&Value> {
        let whole = self.list(item.list).get(index as usize)?;
        item.field.map_or(Some(whole), |field| whole.as_record()?.get(usize::from(field)))
    }

    #[inline(never)]
    pub(super) fn build_record(
        &mut self,
        context: &Context<'_>,
        into: u8,
        fields: &[Field],
        words: &[i64; REGISTERS],
    ) -> Result<(), Fault> {
        self.meter.allocate_slots(fields.len())?;
        let record = Value::record(fields.iter().map(|field| match *field {
            Field::Word(word, kind) => Value::from_bits(words[usize::from(word)], kind),
            Field::Value(operand) => self.take(context, operand),
        }));
        self.set(into, record);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn gather(&mut self, context: &Context<'_>, item: Operand) -> Result<(), Fault> {
        self.meter.allocate_slots(1)?;
        let item = self.take(context, item);
        self.gathered.push(item);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn end_list(&mut self, into: u8, start: usize) -> Result<(), Fault> {
        self.meter.allocate_slots(1)?;
        let items = if start == 0 { std::mem::take(&mut self.gathered) } else { self.gathered.split_off(start) };
        self.set(into, Value::List(Arc::new(items)));
        Ok(())
    }

    #[inline(never)]
    pub(super) fn compare(
        &mut self,
        context: &Context<'_>,
        comparison: Comparison,
        a: Operand,
        b: Operand,
    ) -> Result<bool, Fault> {
        let (a, b) = (read(&self.values, self.base, context, a), read(&self.values, self.base, context, b));
        Ok(match (a, b) {
            (Value::Dec(a), Value::Dec(b)) => comparison.holds(decimal::compare(a, b)),
            (Value::Str(a), Value::Str(b)) => {
                self.meter.scan(a.len().min(b.len()))?;
                if comparison.is_equality() {
                    (**a == **b) == (comparison == Comparison::Equal)
                } else {
                    comparison.holds(a.cmp(b))
                }
            }
            (_, Value::Nil) => comparison.holds(a.cmp(b)),
            _ => self.meter.weigh(a).map(|_| comparison.holds(a.cmp(b)))?,
        })
    }

    #[inline(never)]
    pub(super) fn contains(
        &mut self,
        context: &Context<'_>,
        item: Operand,
        collection: Operand,
    ) -> Result<bool, Fault> {
        let item = read(&self.values, self.base, context, item);
        match (item, read(&self.values, self.base, context, collection)) {
            (Value::Str(part), Value::Str(text)) => self.meter.scan(text.len()).map(|()| text.contains(&**part)),
            (_, Value::Map(entries)) => look_up(&mut self.meter, item).map(|()| entries.contains_key(item)),
            (Value::Str(text), Value::List(items)) => {
                self.meter.scan(items.len().saturating_mul(SLOT_BYTES + text.len()))?;
                Ok(items.iter().any(|other| other.as_str() == Some(text)))
            }
            (_, Value::List(items)) => {
                let bytes = self.meter.weigh(item)?;
                self.meter.scan(items.len().saturating_mul(bytes)).map(|()| items.contains(item))
            }
            _ => Ok(false),
        }
    }

    #[inline(never)]
    pub(super) fn apply(&mut self, context: &Context<'_>, op: &ValueOp, host: &mut dyn Host) -> Result<(), Fault> {
        match *op {
            ValueOp::Copy { place, value } => *self.place(place).0 = self.take(context, value),
            ValueOp::Bound { globals } => self.bound_globals = globals as usize,
            ValueOp::RequireBound { global } if global as usize >= self.bound_globals => {
                return Err(Fault::invalid("this top-level name has not been bound yet"));
            }
            ValueOp::RequireBound { .. } => {}
            ValueOp::Decimal { operator, into, a, b } => {
                let (a, b) = (self.read(context, a).as_dec(), self.read(context, b).as_dec());
                self.set(into, Value::Dec(decimal::apply(operator, a.or_ill_typed()?, b.or_ill_typed()?)?));
            }
            ValueOp::List { into, first, count } => {
                self.meter.allocate_slots(count as usize)?;
                let operands = context.code.operands[first as usize..][..count as usize].iter();
                let list = Value::list(operands.map(|operand| self.take(context, *operand)));
                self.set(into, list);
            }
            ValueOp::Field { into, record, field } => {
                self.set(into, self.field(context, record, field).or_ill_typed()?.clone());
            }
            ValueOp::Index { into, collection, key } => {
                let key = read(&self.values, self.base, context, key);
                let item = match read(&self.values, self.base, context, collection) {
                    Value::List(items) => &items[position(key, items.len())?],
                    map => {
                        look_up(&mut self.meter, key)?;
                        map.as_map().or_ill_typed()?.get(key).ok_or_else(|| FaultKind::MissingKey(key.excerpt()))?
                    }
                };
                self.set(into, item.clone());
            }
            ValueOp::Push { place, item } => {
                let item = self.take(context, item);
                let (list, meter) = self.place(place);
                meter.allocate_slots(1)?;
                own_list(list, meter)?.push(item);
            }
            ValueOp::Insert { place, key, value } => {
                let (key, value) = (self.take(context, key), self.take(context, value));
                match self.place(place) {
                    (list @ Value::List(_), meter) => {
                        let items = own_list(list, meter)?;
                        let at = position(&key, items.len())?;
                        items[at] = value;
                    }
                    (map, meter) => {
                        look_up(meter, &key)?;
                        let entries = own_map(map, meter)?;
                        let room = if entries.is_empty() { NODE_BYTES } else { ENTRY_BYTES };
                        meter.allocate(if entries.contains_key(&key) { 0 } else { room })?;
                        entries.insert(key, value);
                    }
                }
            }
            ValueOp::Remove { place, key } => {
                let key = self.take(context, key);
                let (map, meter) = self.place(place);
                look_up(meter, &key)?;
                own_map(map, meter)?.remove(&key);
            }
            ValueOp::SetField { place, field, value } => {
                let value = self.take(context, value);
                let (Value::Record(fields), meter) = self.place(place) else { return Err(FaultKind::IllTyped.into()) };
                pay_if_shared(fields, fields.len(), meter)?;
                *Arc::make_mut(fields).get_mut(usize::from(field)).or_ill_typed()? = value;
            }
            ValueOp::Site { into, site } => {
                let value = self.call_out(context, &context.code.sites[site as usize], host)?;
                self.set(into, value);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn call_out(&mut self, context: &Context<'_>, site: &Site, host: &mut dyn Host) -> Result<Value, Fault> {
        let given = site.operands.iter().map(|operand| read(&self.values, self.base, context, *operand));
        let given: SmallVec<&Value, 4> = given.collect();
        match &site.callee {
            Callee::Library(built_in, _) => built_in.call(&given, site, &mut self.meter, host),
            Callee::Host(wanted) => access(*wanted, &given, context.inputs, host, &mut self.meter),
            Callee::Action(_) => Err(FaultKind::IllTyped.into()),
        }
    }
}

#[inline(always)]
fn look_up(meter: &mut Budget, key: &Value) -> Result<(), Fault> {
    meter.burn(LOOKUP_FUEL + key.as_str().map_or(0, str::len) / 4)
}

fn position(index: &Value, length: usize) -> Result<usize, Fault> {
    let index = index.as_int().or_ill_typed()?;
    usize::try_from(index).ok().filter(|at| *at < length).ok_or_else(|| FaultKind::OutOfRange { index, length }.into())
}

/// Changing a collection that something else holds copies it.
#[inline(always)]
fn pay_if_shared<T: ?Sized>(collection: &Arc<T>, slots: usize, meter: &mut Budget) -> Result<(), Fault> {
    if Arc::strong_count(collection) == 1 {
        Ok(())
    } else {
        meter.burn(slots).and_then(|()| meter.allocate_slots(slots))
    }
}

#[inline(always)]
fn own_list<'v>(list: &'v mut Value, meter: &mut Budget) -> Result<&'v mut Vec<Value>, Fault> {
    let Value::List(items) = list else { return Err(FaultKind::IllTyped.into()) };
    pay_if_shared(items, items.len(), meter)?;
    Ok(Arc::make_mut(items))
}

fn own_map<'v>(map: &'v mut Value, meter: &mut Budget) -> Result<&'v mut BTreeMap<Value, Value>, Fault> {
    let Value::Map(entries) = map else { return Err(FaultKind::IllTyped.into()) };
    pay_if_shared(entries, (NODE_BYTES + entries.len() * ENTRY_BYTES) / SLOT_BYTES, meter)?;
    Ok(Arc::make_mut(entries))
}
