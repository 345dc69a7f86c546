//! The value of an expression: names, array elements, and the locals of other instances.

use itertools::Itertools;

use super::Flattener;
use super::effects::Write;
use super::scope::{Binding, Block, Context, InstanceId, Usage};
use super::sum::Sum;
use super::syntax::{Definition, Expr, Kind, Module, Name, Path, Segment};
use super::value::{Symbol, Value};
use crate::budget;
use crate::logic::Temporal;
use crate::model::{Formula, Role};
use crate::presburger::{Int, Relation};
use crate::source::{Diagnostic, Span};

/// Things under guards that exclude each other, as a variable index gives them.
type Guarded<T> = Vec<(Formula, T)>;

impl<'a> Flattener<'a> {
    pub(super) fn path(&mut self, path: &'a Path, span: Span, context: &Context<'a>) -> Result<Value<'a>, Diagnostic> {
        let (last, owners) = path.segments.split_last().expect("a path has a segment");
        let name = &last.name;
        if path.primed && context.mode.usage != Usage::Action {
            return Err(context.error(
                span,
                match context.mode.usage {
                    Usage::Count => "a prime cannot stand in `count`",
                    Usage::Next => "a define that has primes cannot be primed",
                    _ => "a prime stands only in an action",
                },
            ));
        }
        if owners.is_empty() {
            let bound = context.bound_names().find(|bound| bound.name == name.text);
            let (owner, binding) = match (bound, self.lookup(&name.text, context)) {
                (Some(bound), _) => (context.instance, Binding::Constant(bound.value.clone())),
                (_, Some(found)) => found,
                _ => (context.instance, Binding::Constant(self.built_in(name, context)?)),
            };
            return self.access(Formula::default(), owner, binding, path, span, context);
        }
        let mut options = Vec::new();
        for (guard, owner) in self.owners(owners, context)? {
            let instance = &self.instances[owner];
            let Some(binding) = instance.names.get(name.text.as_str()).cloned() else {
                let error = context.error(name.span, format!("`{}` has no `{}`", instance.module.name.text, name.text));
                return Err(error.suggesting(&name.text, instance.names.keys()));
            };
            options.push((guard.clone(), self.access(guard, owner, binding, path, span, context)?));
        }
        Value::choose(options).ok_or_else(|| context.error(span, "this has different types in different instances"))
    }

    /// What `name` is bound to, and in which instance.
    fn lookup(&self, name: &str, context: &Context<'a>) -> Option<(InstanceId, Binding<'a>)> {
        self.visible(context).find_map(|id| Some((id, self.instances[id].names.get(name)?.clone())))
    }

    fn visible(&self, context: &Context<'a>) -> impl Iterator<Item = InstanceId> {
        self.homes(context.instance).chain(context.caller.into_iter().flat_map(|caller| self.homes(caller)))
    }

    fn built_in(&self, name: &'a Name, context: &Context<'a>) -> Result<Value<'a>, Diagnostic> {
        let (word, instance) = (name.text.as_str(), &self.instances[context.instance]);
        let refuse = |message: &str| Err(context.error(name.span, message));
        match word {
            "true" | "false" => Ok(Value::Truth(Formula::constant(word == "true"))),
            _ if self.values.contains(word) => Ok(Value::symbol(Symbol::Name(word))),
            "deadlock" if context.mode.usage == Usage::Property => Ok(Value::Temporal(Temporal::Deadlock)),
            "deadlock" => refuse("`deadlock` stands only in a property, and not inside `count`"),
            "self" if instance.parent.is_none() => {
                refuse("`self` is the number of an instance, and this module is none")
            }
            "self" if instance.number == 0 => {
                refuse("`self` cannot stand in a counted module, whose instances have no numbers")
            }
            "self" => Ok(Value::Number(Sum::number(instance.number))),
            _ => Err(self.unknown_name(name, context)),
        }
    }

    fn unknown_name(&self, name: &Name, context: &Context<'a>) -> Diagnostic {
        let (word, module) = (name.text.as_str(), self.instances[context.instance].module);
        let error = |message: String| context.error(name.span, message);
        if self.action_named(context.instance, word).is_some() {
            let help = "compose actions with `|` or `&`, or name a formula with `define`";
            return error(format!("`{word}` is an action and cannot stand in a formula")).with_help(help);
        }
        if self.module_named(context.instance, word).is_some() {
            return error(format!("`{word}` is a module")).with_help(format!("`{word}()` is an instance of it"));
        }
        if module.locals().any(|local| local.text == word) {
            return error(format!("`{word}` is a variable, but a constant is needed here"));
        }
        let error = error(format!("`{word}` is not declared"));
        if let Some(owner) = self.instances.iter().find(|instance| instance.names.contains_key(word)) {
            let module = &owner.module.name.text;
            return error.with_help(match owner.standing.crowd() {
                Some(_) => format!("it is local to `{module}`: write `count({module}: …)`"),
                None => format!("it is local to `{module}`: write `{}{word}`", owner.prefix),
            });
        }
        let names = self.visible(context).flat_map(|id| self.instances[id].names.keys().copied());
        let actions = module.actions.iter().map(|action| action.name.text.as_str());
        let actions = actions.filter(|_| context.mode.usage == Usage::Action);
        let others = self.values.iter().copied().chain(context.bound_names().map(|bound| bound.name));
        error.suggesting(word, names.chain(actions).chain(others).chain(["true", "false", "deadlock", "self"]))
    }

    /// The instances that the segments before the last one can mean.
    fn owners(&mut self, segments: &'a [Segment], context: &Context<'a>) -> Result<Guarded<InstanceId>, Diagnostic> {
        let first = segments[0].name.text.as_str();
        let creates = |&id: &InstanceId| self.instances[id].children.contains_key(first) || self.counts(id, first);
        let mut found = vec![(Formula::default(), self.ancestors(context.instance).find(creates).unwrap_or(0))];
        for segment in segments {
            for (guard, parent) in std::mem::take(&mut found) {
                let children = self.children(parent, segment, &guard, context)?;
                found.extend(children.into_iter().map(|(picked, child)| (guard.clone().and(picked), child)));
            }
        }
        Ok(found)
    }

    fn counts(&self, parent: InstanceId, module: &str) -> bool {
        self.crowds.iter().any(|c| c.application.parent == Some(parent) && c.application.module.name.text == module)
    }

    fn children(
        &mut self,
        parent: InstanceId,
        segment: &'a Segment,
        guard: &Formula,
        context: &Context<'a>,
    ) -> Result<Guarded<InstanceId>, Diagnostic> {
        let (word, counted) = (segment.name.text.as_str(), self.counts(parent, &segment.name.text));
        let refuse = |message: String| context.error(segment.name.span, message);
        let number = self.instances[parent].children.get(word).map_or(0, Vec::len);
        let picks = match segment.indices.as_slice() {
            _ if number == 0 && counted => {
                let help = format!("write `count({word}: …)`, or put the property inside `{word}`");
                return Err(
                    refuse(format!("`{word}` is counted, so no path names one of its instances")).with_help(help)
                );
            }
            _ if number == 0 => {
                let error = refuse(format!("there is no instance of `{word}` here"));
                return Err(error.suggesting(word, self.instances[parent].children.keys()));
            }
            [] if number == 1 && !counted => vec![(Formula::default(), 0)],
            [] => {
                let help = format!("name one, as in `{word}[1]`, or use `count({word}: …)`");
                return Err(refuse(format!("there are several instances of `{word}`")).with_help(help));
            }
            [index] => {
                let picks = self.pick(index, &(Int::ONE, number), guard, context)?;
                if picks.is_empty() && !context.mode.dead {
                    return Err(
                        context.error(index.span, format!("the instances of `{word}` are numbered 1 to {number}"))
                    );
                }
                // Where nothing rests on the value, any instance serves to give it a type.
                if picks.is_empty() { vec![(Formula::constant(false), 0)] } else { picks }
            }
            _ => return Err(refuse("an instance has one number".to_owned())),
        };
        Ok(picks.into_iter().map(|(picked, at)| (picked, self.instances[parent].children[word][at])).collect())
    }

    /// The offsets that `index` can pick along an axis. Where it picks none under `guard`, that is a fault.
    fn pick(
        &mut self,
        index: &'a Expr,
        (low, length): &(Int, usize),
        guard: &Formula,
        context: &Context<'a>,
    ) -> Result<Guarded<usize>, Diagnostic> {
        let offset = self.number(index, context)?.minus(&Sum::number(low.clone()));
        let term = offset.as_linear().map(|term| self.table.with_settings(term.clone()));
        if let Some(at) = term.and_then(|term| term.as_constant()?.to_usize()).filter(|at| at < length) {
            return Ok(vec![(Formula::default(), at)]);
        }
        let from = |at: usize, relation| offset.minus(&Sum::number(at)).satisfies(relation, &self.table);
        let outside = (!from(0, Relation::NonNegative)).or(from(*length, Relation::NonNegative));
        let picks = (0..*length).map(|at| (from(at, Relation::Zero), at));
        let picks = picks.filter(|(picked, _)| picked.as_constant() != Some(false)).collect();
        self.effects.faults.push(guard.clone().and(outside));
        Ok(picks)
    }

    fn elements(
        &mut self,
        guard: Formula,
        block: &Block,
        indices: &'a [Expr],
        context: &Context<'a>,
    ) -> Result<Guarded<Block>, Diagnostic> {
        let mut found = vec![(guard.clone(), block.clone())];
        for (index, axis) in indices.iter().zip(&block.axes) {
            let picks = self.pick(index, axis, &guard, context)?;
            budget::spend(found.len() * picks.len());
            let pairs = found.iter().cartesian_product(&picks);
            found = pairs
                .map(|((outer, block), (picked, at))| (outer.clone().and(picked.clone()), block.slice(*at)))
                .collect();
        }
        Ok(found)
    }

    fn access(
        &mut self,
        guard: Formula,
        owner: InstanceId,
        binding: Binding<'a>,
        path: &'a Path,
        span: Span,
        context: &Context<'a>,
    ) -> Result<Value<'a>, Diagnostic> {
        let Segment { name: Name { text: name, .. }, indices } = &path.segments[path.segments.len() - 1];
        let refuse = |message: String| Err(context.error(span, message));
        let rank = if let Binding::Variables(block) = &binding { block.axes.len() } else { 0 };
        match binding {
            _ if rank == 0 && !indices.is_empty() => refuse(format!("`{name}` is not an array")),
            _ if rank != indices.len() => {
                refuse(format!("the array `{name}` takes {rank} {}", if rank == 1 { "index" } else { "indices" }))
            }
            Binding::Constant(_) | Binding::Pending(_) if path.primed => {
                refuse(format!("`{name}` is not a variable and cannot be primed"))
            }
            Binding::Constant(value) => Ok(value),
            Binding::Pending(constant) => self.named_constant(owner, constant),
            Binding::Define(define) => {
                let context = if path.primed { context.used_as(Usage::Next) } else { context.clone() };
                let (value, mut effects) = self.apart(|this| this.define(owner, define, span, &context))?;
                effects.writes.iter_mut().for_each(|write| write.picked = guard.clone().and(write.picked.clone()));
                self.effects.absorb(effects.guarded(|| guard));
                Ok(value)
            }
            Binding::Variables(block) => {
                let mut options = Vec::with_capacity(1);
                for (picked, Block { first: var, sort, .. }) in self.elements(guard, &block, indices, context)? {
                    let steady = self.table.variable(var).role == Role::Parameter;
                    if path.primed && steady {
                        return refuse(format!("`{name}` is a parameter, which never changes and cannot be primed"));
                    }
                    let next = path.primed || context.mode.usage == Usage::Next && !steady;
                    self.effects.writes.extend(next.then(|| Write { var, picked: picked.clone(), free: None }));
                    options.push((picked, Value::of(if next { var.next() } else { var.now() }, &sort)));
                }
                Ok(if options.is_empty() { None } else { Value::choose(options) }
                    .unwrap_or(Value::arbitrary(&block.sort)))
            }
        }
    }

    fn define(
        &mut self,
        owner: InstanceId,
        define: &'a Definition,
        used_at: Span,
        context: &Context<'a>,
    ) -> Result<Value<'a>, Diagnostic> {
        let key = (owner, define.name.span, context.mode);
        let (value, effects) = match self.defines.get(&key) {
            Some(Some(known)) => known.clone(),
            Some(None) => {
                return Err(context.error(used_at, format!("`{}` is defined in terms of itself", define.name.text)));
            }
            None => {
                self.used.insert(define.name.span);
                self.defines.insert(key, None);
                let inner = Context { mode: context.mode, ..Context::new(self.source, owner, context.mode.usage) };
                let result = self.apart(|this| this.value(&define.body, &inner));
                self.defines.remove(&key);
                let known = result.map(|(value, effects)| (value, effects.merged()))?;
                self.defines.insert(key, Some(known.clone()));
                known
            }
        };
        if let Value::Temporal(temporal) = &value {
            budget::spend(2 * size(temporal));
        }
        self.effects.absorb(effects);
        Ok(value)
    }

    pub(super) fn named_constant(
        &mut self,
        owner: InstanceId,
        constant: &'a Definition,
    ) -> Result<Value<'a>, Diagnostic> {
        let name = &constant.name;
        if let Some(Binding::Constant(value)) = self.instances[owner].names.get(name.text.as_str()) {
            return Ok(value.clone());
        }
        let context = Context::new(self.source, owner, Usage::State);
        let value = self.define(owner, constant, name.span, &context)?;
        if !matches!(value, Value::Number(_)) || !value.is_constant() {
            let error =
                context.error(constant.body.span, format!("the value of `{}` must be a constant integer", name.text));
            return Err(error.with_help("`define` names any other value"));
        }
        self.instances[owner].names.insert(&name.text, Binding::Constant(value.clone()));
        Ok(value)
    }

    /// What a formal is bound to: a variable, an array or a part of one, or a constant.
    pub(super) fn actual(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Binding<'a>, Diagnostic> {
        if let Kind::Path(Path { segments, primed: false }) = &expr.kind
            && let [Segment { name, indices }] = segments.as_slice()
            && let Some((_, Binding::Variables(block))) = self.lookup(&name.text, context)
            && indices.len() <= block.axes.len()
        {
            indices.iter().try_for_each(|index| self.constant(index, context).map(drop))?;
            let (mut found, _) = self.apart(|this| this.elements(Formula::default(), &block, indices, context))?;
            let outside = || context.error(expr.span, format!("this lies outside the bounds of `{}`", name.text));
            return found.pop().map(|(_, block)| Binding::Variables(block)).ok_or_else(outside);
        }
        let value = Some(self.value(expr, context)?).filter(Value::is_constant);
        value
            .map(Binding::Constant)
            .ok_or_else(|| context.error(expr.span, "an actual must be a variable or a constant"))
    }

    /// Every instance of the module that `count` or `all` names.
    pub(super) fn members(&self, name: &Name, context: &Context<'a>) -> Result<Vec<InstanceId>, Diagnostic> {
        let anywhere = || self.instances[0].module.family().into_iter().skip(1);
        let only = || anywhere().filter(|module| module.name.text == name.text).exactly_one().ok();
        let module: Option<&Module> =
            self.module_named(context.instance, &name.text).map(|found| found.0).or_else(only);
        let Some(module) = module else {
            let error = context.error(name.span, format!("there is no module `{}` here", name.text));
            return Err(error.suggesting(&name.text, anywhere().map(|module| &module.name.text)));
        };
        if !self.laid_out {
            return Err(context.error(name.span, "a constant is needed here, and `count` is none"));
        }
        budget::spend(self.instances.len() / 16);
        Ok(self.instances.iter().positions(|instance| instance.module.span == module.span).collect())
    }

    /// The context for what `count` or `all` says about `member`.
    pub(super) fn inside(&self, member: InstanceId, context: &Context<'a>) -> Context<'a> {
        let crowd = |id: InstanceId| self.instances[id].standing.crowd();
        // Two members of one crowd share their locals here, so one cannot speak of the other's.
        let caller = Some(context.instance).filter(|&caller| crowd(caller).is_none() || crowd(caller) != crowd(member));
        Context { instance: member, caller, ..context.clone() }
    }
}

fn size<A>(temporal: &Temporal<A>) -> usize {
    1 + temporal.operands().into_iter().map(size).sum::<usize>()
}
