//! The value of an expression: numbers, comparisons and the built-in functions.

use itertools::Itertools;

use super::effects::Effects;
use super::scope::{Context, Usage};
use super::sum::Sum;
use super::syntax::{Arithmetic, Comparison, Expr, Kind, Name, Range};
use super::value::{Mismatch, Value};
use super::{Flattener, limits};
use crate::budget;
use crate::logic::Temporal;
use crate::model::{Formula, Role, Var};
use crate::presburger::{Int, Linear, Relation};
use crate::source::{Diagnostic, Span};

/// `min` and `max` compare up to this many variable values pair by pair.
const MOST_COMPARED: usize = 16;

impl<'a> Flattener<'a> {
    pub(super) fn value(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Value<'a>, Diagnostic> {
        budget::spend(2);
        if self.depth >= limits::EVALUATION_DEPTH {
            let message = format!("this is nested, through defines, more deeply than the limit of {}", self.depth);
            return Err(context.error(expr.span, message));
        }
        self.depth += 1;
        let value = self.value_by_kind(expr, context);
        self.depth -= 1;
        value
    }

    fn value_by_kind(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Value<'a>, Diagnostic> {
        let refuse = |message: &str| context.error(expr.span, message);
        match &expr.kind {
            Kind::Number(value) => Ok(Value::Number(Sum::number(value.clone()))),
            Kind::Path(path) => self.path(path, expr.span, context),
            Kind::Call(name, arguments) => self.call(name, arguments, expr.span, context).map(Value::Number),
            Kind::Count(module, test) => self.count(module, Some(test), context).map(Value::Number),
            Kind::Minus(inner) => Ok(Value::Number(self.number(inner, context)?.scaled(&Int::MINUS_ONE))),
            Kind::Arithmetic(first, links) => self.arithmetic(first, links, context).map(Value::Number),
            Kind::Compare(first, links) => self.chain(first, links, context),
            Kind::Not(inner) => self.negation(inner, context),
            Kind::And(parts) => self.junction(true, parts.iter().map(|e| (e, context.clone())), expr.span, context),
            Kind::Or(parts) => self.junction(false, parts.iter().map(|e| (e, context.clone())), expr.span, context),
            Kind::Implies(sides) => self.implication(sides, expr.span, context),
            Kind::Iff(sides) => self.equivalence(sides, context),
            Kind::If(parts) => self.conditional(parts, expr.span, context),
            Kind::Quantified(quantified) => self.quantified(quantified, expr.span, context),
            Kind::Broadcast(..) => Err(refuse("a broadcast stands only as a conjunct of an action")),
            Kind::AnyNumber(inner) => {
                self.value(inner, context)?;
                Err(refuse("`*` needs a second factor here"))
            }
            Kind::Either(_) => {
                Err(refuse("`|` composes actions and cannot stand in a formula").with_help("write `or`"))
            }
            Kind::Together(_) => {
                Err(refuse("`&` composes actions and cannot stand in a formula").with_help("write `and`"))
            }
            _ => self.temporal_operator(expr, context).map(Value::Temporal),
        }
    }

    /// Runs `job` and returns its effects, which are not recorded.
    pub(super) fn apart<T>(
        &mut self,
        job: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<(T, Effects), Diagnostic> {
        let outer = std::mem::take(&mut self.effects);
        let result = job(self);
        let effects = std::mem::replace(&mut self.effects, outer);
        result.map(|value| (value, effects))
    }

    pub(super) fn formula(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Formula, Diagnostic> {
        let value = self.value(expr, context)?;
        value.truth().ok_or_else(|| wrong_type("a formula", &value, expr.span, context))
    }

    pub(super) fn number(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Sum, Diagnostic> {
        match self.value(expr, &context.unsigned())? {
            Value::Number(sum) => Ok(sum),
            value => value.number(&self.table).ok_or_else(|| wrong_type("an integer", &value, expr.span, context)),
        }
    }

    /// A parameter that `--set` fixes counts as a constant here.
    pub(super) fn constant(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Int, Diagnostic> {
        let term = self.number(expr, context)?.as_linear().map(|term| self.table.with_settings(term.clone()));
        let value = term.and_then(|term| term.as_constant().cloned());
        value.ok_or_else(|| context.error(expr.span, format!("`{}` must be a constant here", context.text(expr.span))))
    }

    /// The lowest value of a range with constant ends, and the number of its values.
    pub(super) fn interval(&mut self, range: &'a Range, context: &Context<'a>) -> Result<(Int, usize), Diagnostic> {
        let (low, high) = (self.constant(&range.low, context)?, self.constant(&range.high, context)?);
        let length = (high - &low + Int::ONE).max(Int::ZERO);
        Ok((low, length.to_usize().unwrap_or(usize::MAX)))
    }

    pub(super) fn over_parameters(&mut self, expr: &'a Expr, context: &Context<'a>) -> Result<Linear, Diagnostic> {
        let term = self.number(expr, context)?.as_linear().cloned();
        let steady = |term: &Linear| term.dims().all(|dim| self.table.variable(Var::of(dim)).role == Role::Parameter);
        let message = || format!("`{}` must be a constant or a parameter here", context.text(expr.span));
        term.filter(steady).ok_or_else(|| context.error(expr.span, message()))
    }

    pub(super) fn checked_range(&mut self, range: &'a Range, context: &Context<'a>) -> Result<[Linear; 2], Diagnostic> {
        let ends = [self.over_parameters(&range.low, context)?, self.over_parameters(&range.high, context)?];
        let [low, high] = ends.map(|end| self.table.with_settings(end));
        match low.as_constant().zip(high.as_constant()) {
            Some((low, high)) if low > high => {
                Err(context.error(range.low.span.to(range.high.span), format!("the range {low}..{high} is empty")))
            }
            _ => Ok([low, high]),
        }
    }

    fn arithmetic(
        &mut self,
        first: &'a Expr,
        links: &'a [(Arithmetic, Expr)],
        context: &Context<'a>,
    ) -> Result<Sum, Diagnostic> {
        let (mut left, mut summands) = (self.number(first, context)?, Vec::new());
        for (operator, expr) in links {
            let right = self.number(expr, context)?;
            match operator {
                Arithmetic::Add => summands.push(right),
                Arithmetic::Subtract => summands.push(right.scaled(&Int::MINUS_ONE)),
                Arithmetic::Multiply => left = product(&left, &right, first.span.to(expr.span), context)?,
                Arithmetic::Divide | Arithmetic::Remainder => {
                    let divisor = right.as_constant().ok_or_else(|| not_linear("a divisor", expr.span, context))?;
                    if divisor.is_zero() {
                        return Err(context.error(expr.span, "this divides by zero"));
                    }
                    left = Sum::choice(left.options().into_iter().map(|(guard, term)| {
                        let quotient = self.table.quotient(&term, divisor);
                        (
                            guard,
                            if *operator == Arithmetic::Divide { quotient } else { &term - &quotient.scaled(divisor) },
                        )
                    }));
                }
            }
        }
        Ok(Sum::total(summands.into_iter().chain([left])))
    }

    fn chain(
        &mut self,
        first: &'a Expr,
        links: &'a [(Comparison, Expr)],
        context: &Context<'a>,
    ) -> Result<Value<'a>, Diagnostic> {
        let context = &context.unsigned();
        let (mut left, mut left_span, mut parts) = (self.value(first, context)?, first.span, Vec::new());
        for (comparison, expr) in links {
            let (right, span) = (self.value(expr, context)?, left_span.to(expr.span));
            let temporal = matches!(left, Value::Temporal(_)) || matches!(right, Value::Temporal(_));
            if temporal && links.len() == 1 && matches!(comparison, Comparison::Equal | Comparison::Unequal) {
                let left = self.lifted(left, left_span, context)?.into();
                let same = Temporal::Iff(left, self.lifted(right, expr.span, context)?.into());
                return Ok(Value::Temporal(if *comparison == Comparison::Equal {
                    same
                } else {
                    Temporal::Not(same.into())
                }));
            }
            parts.push(left.compare(*comparison, &right, &self.table).map_err(|mismatch| match mismatch {
                Mismatch::Enumerations(message) => context.error(span, message),
                Mismatch::Types => incomparable(&left, &right, links.len() > 1, context.error(span, "")),
            })?);
            (left, left_span) = (right, expr.span);
        }
        Ok(Value::Truth(Formula::all(parts)))
    }

    fn call(
        &mut self,
        name: &'a Name,
        arguments: &'a [Expr],
        span: Span,
        context: &Context<'a>,
    ) -> Result<Sum, Diagnostic> {
        let refuse = |message: String| Err(context.error(span, message));
        match (name.text.as_str(), arguments) {
            ("count", [module]) if let Some(module) = module.as_name() => self.count(module, None, context),
            ("abs", [only]) => {
                let value = self.number(only, context)?;
                Ok(self.larger(&value, &value.scaled(&Int::MINUS_ONE)))
            }
            (word @ ("min" | "max"), [_, _, ..]) => {
                let sign = if word == "max" { Int::ONE } else { Int::MINUS_ONE };
                let values: Vec<Sum> = arguments.iter().map(|e| self.number(e, context)).try_collect()?;
                let values = values.iter().map(|value| value.scaled(&sign)).collect_vec();
                let largest = match values.iter().map(|value| value.as_linear().cloned()).collect::<Option<Vec<_>>>() {
                    Some(terms) if terms.iter().filter(|term| term.as_constant().is_none()).count() > MOST_COMPARED => {
                        Some(self.table.maximum(terms).into())
                    }
                    _ => values.into_iter().reduce(|a, b| self.larger(&a, &b)),
                };
                Ok(largest.unwrap_or_default().scaled(&sign))
            }
            ("count" | "all", _) => refuse("expected `count(Module: formula)` or `all(Module: action)`".to_owned()),
            ("abs", _) => refuse("`abs` takes one value".to_owned()),
            (word @ ("min" | "max"), _) => refuse(format!("`{word}` takes two values or more")),
            (word, _) if self.module_named(context.instance, word).is_some() => {
                refuse(format!("an instance of `{word}` stands only in a composition of actions, with `|` or `&`"))
            }
            (word, _) => {
                let modules = self.homes(context.instance).flat_map(|home| &self.instances[home].module.modules);
                let built_in =
                    ["count", "min", "max", "abs", "AG", "AF", "AX", "EG", "EF", "EX", "invariant", "eventually"];
                let error = context.error(name.span, format!("there is no module or function `{word}` here"));
                Err(error.suggesting(word, modules.map(|module| module.name.text.as_str()).chain(built_in)))
            }
        }
    }

    fn larger(&self, left: &Sum, right: &Sum) -> Sum {
        let wins = left.minus(right).satisfies(Relation::NonNegative, &self.table);
        let under =
            |test: Formula, sum: &Sum| sum.options().into_iter().map(move |(g, term)| (test.clone().and(g), term));
        Sum::choice(under(wins.clone(), left).chain(under(!wins, right)))
    }

    fn count(&mut self, module: &'a Name, test: Option<&'a Expr>, context: &Context<'a>) -> Result<Sum, Diagnostic> {
        if context.mode.usage == Usage::Next {
            return Err(context.error(module.span, "a define that uses `count` cannot be primed"));
        }
        let mut summands = Vec::new();
        for member in self.members(module, context)? {
            let inside = self.inside(member, &context.used_as(Usage::Count).unsigned());
            let (holds, effects) =
                self.apart(|this| test.map_or(Ok(Formula::default()), |e| this.formula(e, &inside)))?;
            let effects = effects.faults.iter().map(|fault| self.for_some(member, fault)).collect_vec();
            self.effects.faults.extend(effects);
            summands.push(self.number_of(member, &holds));
        }
        Ok(Sum::total(summands))
    }
}

fn product(left: &Sum, right: &Sum, span: Span, context: &Context<'_>) -> Result<Sum, Diagnostic> {
    let product = match (left.as_constant(), right.as_constant()) {
        (Some(factor), _) => right.scaled(factor),
        (_, Some(factor)) => left.scaled(factor),
        _ => return Err(not_linear("one factor", span, context)),
    };
    if product.numbers().any(|number| number.to_i64().is_none() && number.to_string().len() > limits::DIGITS) {
        return Err(context.error(span, format!("this number has more digits than the limit of {}", limits::DIGITS)));
    }
    Ok(product)
}

fn not_linear(part: &str, span: Span, context: &Context<'_>) -> Diagnostic {
    context.error(span, format!("arithmetic must be linear, so {part} must be a constant"))
}

pub(super) fn wrong_type(wanted: &str, found: &Value<'_>, span: Span, context: &Context<'_>) -> Diagnostic {
    context.error(span, format!("expected {wanted}, but `{}` is {}", context.text(span), found.type_name()))
}

fn incomparable(left: &Value<'_>, right: &Value<'_>, chained: bool, place: Diagnostic) -> Diagnostic {
    let message = match (left.type_name(), right.type_name()) {
        (left, right) if left == right => format!("{left} has no order, and compares only with `=` and `!=`"),
        (left, right) => format!("{left} is compared with {right}"),
    };
    let bracket = chained && (left.truth().is_some() || right.truth().is_some());
    let help = bracket.then(|| "comparisons chain; for the truth of one, bracket it: `b' = (x > 0)`".to_owned());
    Diagnostic { message, help, ..place }
}
