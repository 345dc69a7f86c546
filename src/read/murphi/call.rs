//! Procedures and functions, the built-in ones among them.

use std::sync::Arc;

use itertools::Itertools;

use super::declaration::{describe, same_type};
use super::expression::{folded, pieces};
use super::place::lets;
use super::syntax::{Node, Rule};
use super::{Meaning, Operand, Outcome, Reader, Typed};
use crate::program::{self, Argument, Call, Comparison, Expr, Fold, Maths, Place, Root, Routine, Stmt, Type};

/// A record, array or multiset travels by reference, to a copy if need be. As a result it is one more argument.
#[derive(Clone)]
pub struct Signature {
    /// Each with whether it is declared `var`.
    parameters: Vec<(Arc<Type>, bool)>,
    result: Option<Arc<Type>>,
    frees_slots: bool,
}

impl Reader<'_> {
    pub(super) fn routine(&mut self, node: &Node) -> Outcome<()> {
        let (name, number) = (&node.parts[0], self.signatures.len());
        if node.word.eq_ignore_ascii_case("function") != (node.parts.len() == 4) {
            return name.refuse("a function has the type of its result after its parameters, and a procedure has none");
        }
        let result = if let [_, _, result, _] = node.parts.as_slice() { Some(self.type_of(result)?) } else { None };
        self.define(name, Meaning::Routine(number))?;
        (self.routine, self.frees_slots) = (Some(number), false);
        let mut body = self.scoped(|reader| {
            let parameters = reader.formals(&node.parts[1])?;
            reader.frame.register();
            reader.signatures.push(Signature { parameters, result: result.clone(), frees_slots: false });
            reader.body(node.last())
        })?;
        body.extend(result.map(|_| Stmt::Fail(format!("`{}` ends without a result", name.word), name.site())));
        (self.routine, self.signatures[number].frees_slots) = (None, self.frees_slots);
        let height = body.iter().map(|stmt| program::Node::Stmt(stmt).height()).fold(1, usize::max);
        self.model.program.routines.push(Routine { frame: std::mem::take(&mut self.frame), height, body });
        Ok(())
    }

    fn formals(&mut self, formals: &Node) -> Outcome<Vec<(Arc<Type>, bool)>> {
        let mut declared = Vec::new();
        for group in &formals.parts {
            let by_reference = group.rule == Rule::by_reference;
            let group = if by_reference { group.last() } else { group };
            let ty = self.type_of(group.last())?;
            declared.extend(group.parts[0].parts.iter().map(|name| (name, ty.clone(), by_reference)));
        }
        self.frame = Default::default();
        for (name, ty, by_reference) in &declared {
            let register = self.frame.register();
            let place = Place::new(Root::Reference(register), 0, ty.clone(), name.site());
            let operand = match (by_reference, ty.is_scalar()) {
                (true, _) => Operand::Variable(place),
                (false, false) => Operand::Fixed(place),
                (false, true) => Operand::Parameter(Typed { expr: Expr::Register(register), ty: ty.clone() }),
            };
            self.define(name, Meaning::Operand(operand))?;
        }
        Ok(declared.into_iter().map(|(_, ty, by_reference)| (ty, by_reference)).collect())
    }

    pub(super) fn leave(&mut self, node: &Node) -> Outcome<Vec<Stmt>> {
        let signature = self.routine.map(|number| &self.signatures[number]);
        let result = signature.and_then(|signature| Some((signature.result.clone()?, signature.parameters.len())));
        match (result, node.parts.first()) {
            (None, None) => Ok(vec![Stmt::Return(None)]),
            (None, Some(value)) => value.refuse("only a function returns a value"),
            (Some(_), None) => node.refuse("a function must return a value"),
            (Some((ty, _)), Some(value)) if ty.is_scalar() => {
                Ok(vec![Stmt::Return(Some(self.value(value)?.fitted(&ty, value)?))])
            }
            (Some((ty, register)), Some(value)) => {
                let result = Place::new(Root::Reference(register), 0, ty, value.site());
                Ok(vec![self.operand(value)?.assigned(result, value)?, Stmt::Return(None)])
            }
        }
    }

    /// The call, and the type of its result.
    fn call(&mut self, node: &Node, actuals: &[Node]) -> Outcome<(Call, Option<Arc<Type>>)> {
        let Meaning::Routine(routine) = self.meaning(&node.parts[0])? else {
            return node.refuse(format!("`{}` is not a procedure or a function", node.word));
        };
        let Some(Signature { parameters, result, frees_slots }) = self.signatures.get(routine).cloned() else {
            return node.refuse("expected a constant");
        };
        check_arity(node, actuals, parameters.len())?;
        self.frees_slots |= frees_slots;
        let arguments =
            parameters.iter().zip(actuals).map(|((ty, by_reference), actual)| self.argument(ty, *by_reference, actual));
        Ok((Call { routine, arguments: arguments.try_collect()?, result: result.clone(), site: node.site() }, result))
    }

    fn argument(&mut self, ty: &Arc<Type>, by_reference: bool, actual: &Node) -> Outcome<Argument> {
        if by_reference {
            let place = self.variable(actual)?;
            return match same_type(ty, &place.ty) {
                true => Ok(Argument::Reference(place)),
                false => actual.refuse(format!("a `var` parameter needs {} of exactly its type", describe(ty))),
            };
        }
        match self.operand(actual)? {
            operand if ty.is_scalar() => Ok(Argument::Value(operand.passed(ty, actual)?)),
            Operand::Fixed(place) if same_type(ty, &place.ty) => Ok(Argument::Reference(place)),
            operand => {
                let copy = self.local(actual, ty)?;
                Ok(Argument::Reference(Place { setup: vec![operand.assigned(copy.clone(), actual)?], ..copy }))
            }
        }
    }

    /// The name of a built-in routine, unless the model has declared its own.
    fn builtin(&self, node: &Node) -> String {
        if self.declared(node.word).is_some() { String::new() } else { node.word.to_ascii_lowercase() }
    }

    pub(super) fn function_call(&mut self, node: &Node, actuals: &[Node]) -> Outcome<Operand> {
        if let Some(value) = self.builtin_function(node, actuals)? {
            return Ok(Operand::Value(Typed { expr: folded(value.expr), ..value }));
        }
        match self.call(node, actuals)? {
            (_, None) => node.refuse(format!("the procedure `{}` has no value", node.word)),
            (call, Some(ty)) if ty.is_scalar() => Ok(Operand::Value(Typed { expr: Expr::Call(call), ty })),
            (mut call, Some(ty)) => {
                let result = self.local(node, &ty)?;
                call.arguments.push(Argument::Reference(result.clone()));
                Ok(Operand::Fixed(Place { setup: vec![Stmt::Call(call)], ..result }))
            }
        }
    }

    fn builtin_function(&mut self, node: &Node, actuals: &[Node]) -> Outcome<Option<Typed>> {
        let name = self.builtin(node);
        Ok(Some(match name.as_str() {
            "isundefined" => {
                check_arity(node, actuals, 1)?;
                let operand = self.operand(&actuals[0])?;
                if actuals[0].rule != Rule::designator {
                    return actuals[0].refuse("`isundefined` takes a variable");
                }
                self.truth(Expr::IsUndefined(operand.loaded(&actuals[0])?.expr.into()))
            }
            "ismember" => {
                check_arity(node, actuals, 2)?;
                let test = self.is_member(&actuals[0], &actuals[1])?;
                self.truth(test)
            }
            "multisetcount" => {
                let ([name, multiset, test], mut bindings) = (filter(node, actuals)?, Vec::new());
                let multiset = self.multiset(multiset, false, &mut bindings)?;
                let (over, test) = self.matching(name, &multiset, test)?;
                let count = match &test {
                    Expr::And(both) if both[1].as_integer() == Some(1) => Expr::Ones(multiset.marks().into()),
                    _ => Expr::Fold(Fold::Count, over.into(), test.into()),
                };
                self.number(Expr::After(lets(bindings), count.into()))
            }
            _ => {
                let Some(function) = Maths::named(&name) else { return Ok(None) };
                check_arity(node, actuals, function.arity)?;
                let arguments = actuals.iter().map(|actual| self.real(actual)).try_collect()?;
                Typed { expr: Expr::Maths(function, arguments), ty: self.types.real.clone() }
            }
        }))
    }

    /// An undefined value is a member of nothing.
    fn is_member(&mut self, actual: &Node, ty: &Node) -> Outcome<Expr> {
        let (value, member) = (self.operand(actual)?.loaded(actual)?, self.type_by_name(ty)?);
        let pieces = pieces(&value.ty, &member);
        if pieces.is_empty() || value.ty.bounds().is_none_or(|(low, _)| low != 0) {
            return ty.refuse(format!("{} is never a member of `{}`", describe(&value.ty), ty.word));
        }
        let register = self.frame.register();
        let defined = || Expr::Defined(Expr::Register(register).into(), actual.site());
        let bound = |comparison, bound| Expr::compare(comparison, defined(), Expr::integer(bound));
        let inside = pieces
            .iter()
            .map(|p| Expr::And(vec![bound(Comparison::AtLeast, p.low), bound(Comparison::AtMost, p.high)]));
        let test =
            Expr::And(vec![Expr::IsUndefined(Expr::Register(register).into()).negated(), Expr::Or(inside.collect())]);
        Ok(Expr::After(vec![Stmt::Let(register, value.expr)], test.into()))
    }

    pub(super) fn procedure_call(&mut self, node: &Node, actuals: &[Node]) -> Outcome<Vec<Stmt>> {
        let mut bindings = Vec::new();
        let action = match self.builtin(node).as_str() {
            "multisetadd" => {
                check_arity(node, actuals, 2)?;
                let multiset = self.multiset(&actuals[1], true, &mut bindings)?;
                // Before the slot is chosen, since a call in the value may add to the multiset too.
                let value = self.pinned(&actuals[0], &mut bindings)?;
                let (register, past) = (self.frame.register(), Expr::integer(multiset.capacity as i64));
                let slot = Expr::Register(register);
                bindings.push((register, Expr::FirstZero(multiset.marks().into())));
                let full = Stmt::Fail(format!("the multiset `{}` is full", actuals[1].phrase()), node.site());
                vec![
                    Stmt::If(vec![(Expr::compare(Comparison::Equal, slot.clone(), past), vec![full])], Vec::new()),
                    value.assigned(multiset.element(slot.clone()), &actuals[0])?,
                    Stmt::Store(multiset.mark(slot), Expr::integer(0)),
                ]
            }
            "multisetremove" => {
                check_arity(node, actuals, 2)?;
                let multiset = self.multiset(&actuals[1], true, &mut bindings)?;
                self.frees_slots |= self.choices != 1;
                multiset.remove(self.slot(&actuals[0], &multiset)?)
            }
            "multisetremovepred" => {
                let [name, multiset, test] = filter(node, actuals)?;
                let multiset = self.multiset(multiset, true, &mut bindings)?;
                let (over, test) = self.matching(name, &multiset, test)?;
                self.frees_slots = true;
                let remove = multiset.remove(Expr::Register(over.register));
                vec![Stmt::For(over.into(), vec![Stmt::If(vec![(test, remove)], Vec::new())])]
            }
            _ => {
                let (mut call, result) = self.call(node, actuals)?;
                if let Some(ty) = result.filter(|ty| !ty.is_scalar()) {
                    call.arguments.push(Argument::Reference(self.local(node, &ty)?));
                }
                vec![Stmt::Call(call)]
            }
        };
        Ok(lets(bindings).into_iter().chain(action).collect())
    }
}

fn check_arity(call: &Node, actuals: &[Node], wanted: usize) -> Outcome<()> {
    match actuals.first() {
        Some(slot) if slot.rule == Rule::slot => slot.refuse("expected an expression"),
        _ if actuals.len() == wanted => Ok(()),
        _ => call.refuse(format!(
            "`{}` takes {wanted} argument{}, not {}",
            call.word,
            if wanted == 1 { "" } else { "s" },
            actuals.len()
        )),
    }
}

fn filter<'n, 't>(call: &Node, actuals: &'n [Node<'t>]) -> Outcome<[&'n Node<'t>; 3]> {
    match actuals {
        [slot, multiset, test] if slot.rule == Rule::slot => Ok([slot.last(), multiset, test]),
        _ => call.refuse(format!("expected `{}(name: multiset, condition)`", call.word)),
    }
}
