//! How renaming the values of scalarsets moves and changes the bits of a state.
//!
//! The values of all scalarsets are numbered together as *elements*. A *context* is a part of the
//! state that moves as a whole: what an array holds for one element, or a slot of a multiset. A
//! *leaf* is a run of bits in a context that is either plain or a pointer to an element.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::program::{Kind, Program, Type, bits};

/// Stands for every value that no renaming changes.
pub const FIXED: usize = 0;

const MOST_TARGETS: usize = 1 << 22;

pub struct Layout {
    /// The elements of each scalarset.
    pub scalarsets: Vec<Range<usize>>,
    /// The first is the whole state, and a parent comes before its children.
    pub contexts: Vec<Context>,
    pub plain: Vec<Leaf>,
    /// Each with the position in `targets` of the elements that its codes stand for.
    pub pointers: Vec<(Leaf, usize)>,
    pub targets: Vec<usize>,
    /// The bits that stay as they are.
    pub unmoved: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Context {
    pub parent: usize,
    pub element: usize,
    pub stride: usize,
}

#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: usize,
    pub width: usize,
    pub context: usize,
    /// The same for just those leaves that can take each other's place.
    pub shape: u64,
}

impl Layout {
    /// `None` if its tables would be too large to pay.
    pub fn of(program: &Program) -> Option<Layout> {
        let layout = Layout {
            scalarsets: Vec::new(),
            contexts: vec![Context { parent: 0, element: FIXED, stride: 0 }],
            plain: Vec::new(),
            pointers: Vec::new(),
            targets: Vec::new(),
            unmoved: vec![0; program.words()],
        };
        let mut builder = Builder { layout, first_elements: FxHashMap::default(), tables: FxHashMap::default() };
        for variable in &program.variables {
            builder.visit(&variable.ty, variable.offset, variable.offset, 0);
        }
        Some(builder.layout).filter(|layout| layout.targets.len() <= MOST_TARGETS)
    }

    /// One more than the last element.
    pub fn elements(&self) -> usize {
        self.scalarsets.last().map_or(FIXED + 1, |last| last.end)
    }

    /// Writes `state` with each element `e` renamed `names[e]`. Its multisets are left unsorted.
    pub fn rename(&self, state: &[u64], names: &[usize], shifts: &mut [usize], renamed: &mut [u64]) {
        for (number, context) in self.contexts.iter().enumerate().skip(1) {
            let steps = names[context.element].wrapping_sub(context.element);
            shifts[number] = shifts[context.parent].wrapping_add(steps.wrapping_mul(context.stride));
        }
        for ((word, old), unmoved) in renamed.iter_mut().zip(state).zip(&self.unmoved) {
            *word = old & unmoved;
        }
        let mut put = |leaf: &Leaf, code| bits::set(renamed, leaf.offset.wrapping_add(shifts[leaf.context]), code);
        for leaf in &self.plain {
            put(leaf, leaf.read(state));
        }
        for (leaf, table) in &self.pointers {
            let code = leaf.read(state);
            let element = self.targets[table + code as usize];
            put(leaf, code + names[element] as u64 - element as u64);
        }
    }
}

impl Leaf {
    #[inline]
    pub fn read(&self, state: &[u64]) -> u64 {
        bits::read(state, self.offset, self.width)
    }
}

struct Builder {
    layout: Layout,
    first_elements: FxHashMap<*const Type, usize>,
    tables: FxHashMap<*const Type, usize>,
}

impl Builder {
    /// `shape` is where the value would lie if it were in the first of each context around it.
    fn visit(&mut self, ty: &Arc<Type>, at: usize, shape: usize, context: usize) {
        match &ty.kind {
            Kind::Record(fields) => {
                fields.iter().for_each(|field| self.visit(&field.ty, at + field.offset, shape + field.offset, context));
            }
            Kind::Array { index, element } if index.scalarsets().next().is_some() => {
                for (first, member) in index.members() {
                    let (first, elements) = (first as usize, self.elements(member));
                    for i in 0..member.count() {
                        let (like, inner) = match elements {
                            Some(elements) => (first, self.context(context, elements + i, element.bits)),
                            None => (first + i, context),
                        };
                        self.visit(element, at + (first + i) * element.bits, shape + like * element.bits, inner);
                    }
                }
            }
            Kind::Array { index, element } => {
                (0..index.count())
                    .for_each(|i| self.visit(element, at + i * element.bits, shape + i * element.bits, context));
            }
            Kind::Multiset { capacity, element } => {
                bits::chunks(*capacity, 64).for_each(|(i, width)| self.plain(at + i, width, shape + i, context));
                for i in 0..*capacity {
                    let slot = self.context(context, FIXED, 0);
                    self.visit(element, at + capacity + i * element.bits, shape + capacity, slot);
                }
            }
            _ if ty.scalarsets().next().is_some() => {
                let table = self.table(ty);
                self.layout
                    .pointers
                    .push((Leaf { offset: at, width: ty.bits, context, shape: scramble(shape) }, table));
            }
            _ => self.plain(at, ty.bits, shape, context),
        }
    }

    fn plain(&mut self, offset: usize, width: usize, shape: usize, context: usize) {
        match self.layout.plain.last_mut() {
            _ if context == 0 => bits::write(&mut self.layout.unmoved, offset, width, bits::mask(width)),
            Some(last) if last.context == context && last.offset + last.width == offset && last.width + width <= 64 => {
                last.width += width
            }
            _ => self.layout.plain.push(Leaf { offset, width, context, shape: scramble(shape) }),
        }
    }

    fn context(&mut self, parent: usize, element: usize, stride: usize) -> usize {
        self.layout.contexts.push(Context { parent, element, stride });
        self.layout.contexts.len() - 1
    }

    /// The first element of a type, if it is a scalarset.
    fn elements(&mut self, ty: &Arc<Type>) -> Option<usize> {
        ty.scalarsets().next()?;
        Some(*self.first_elements.entry(Arc::as_ptr(ty)).or_insert_with(|| {
            let first = self.layout.elements();
            self.layout.scalarsets.push(first..first + ty.count());
            first
        }))
    }

    fn table(&mut self, ty: &Arc<Type>) -> usize {
        if let Some(&table) = self.tables.get(&Arc::as_ptr(ty)) {
            return table;
        }
        let table = self.layout.targets.len();
        if table > MOST_TARGETS {
            return table;
        }
        self.layout.targets.push(FIXED);
        for (_, member) in ty.members() {
            let first = self.elements(member);
            self.layout.targets.extend((0..member.count()).map(|i| first.map_or(FIXED, |first| first + i)));
        }
        self.layout.targets.resize(table + (1 << ty.bits), FIXED);
        self.tables.insert(Arc::as_ptr(ty), table);
        table
    }
}

fn scramble(shape: usize) -> u64 {
    crate::explicit::hash(&[shape as u64])
}
