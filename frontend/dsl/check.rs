//! Checks the items of one rule file, and adds them to the program.

use super::expression::Scope;
use super::syntax::{Item, Kind, Syntax};
use super::target::Target;
use super::*;
use crate::frontend::diagnostic::{Fault, nearest};

struct Checker<'c> {
    program: &'c mut Program,
    set: SetId,
    faults: &'c mut Vec<Fault>,
}

pub fn add_items(program: &mut Program, set: SetId, items: &[Item<'_>], faults: &mut Vec<Fault>) {
    let mut checker = Checker { program, set, faults };
    let of_kind = |kinds: &'static [Kind]| items.iter().filter(move |item| kinds.contains(&item.syntax.kind));
    of_kind(&[Kind::option]).for_each(|item| checker.option(item));
    // Functions may call each other in any order, so all are declared first.
    let functions: Vec<_> =
        of_kind(&[Kind::define, Kind::guard, Kind::helper]).map(|item| (checker.declare(item), item)).collect();
    functions.into_iter().for_each(|(id, item)| checker.function(id, &item.syntax));
    of_kind(&[
        Kind::rewrite,
        Kind::bet,
        Kind::forbid,
        Kind::allow,
        Kind::layout,
        Kind::elide,
        Kind::cost,
        Kind::equality,
        Kind::weigh,
    ])
    .for_each(|item| checker.rule(item));
    of_kind(&[Kind::example]).for_each(|item| checker.example(&item.syntax));
    of_kind(&[Kind::target]).for_each(|item| checker.target(item));
}

/// The expression after `=>` or `=`.
fn result_of<'s, 'a>(syntax: &'s Syntax<'a>) -> Option<&'s Syntax<'a>> {
    let others = [
        Kind::manner,
        Kind::preparing,
        Kind::estimate,
        Kind::executed,
        Kind::name,
        Kind::parameters,
        Kind::pattern,
        Kind::reason,
        Kind::binding,
        Kind::given,
        Kind::test,
    ];
    syntax.parts.iter().find(|part| !others.contains(&part.kind))
}

impl Checker<'_> {
    fn scope(&mut self) -> Scope<'_> {
        Scope { program: self.program, set: self.set, faults: self.faults, variables: Vec::new(), parameters: 0 }
    }

    fn place(&self, syntax: &Syntax<'_>) -> Place {
        Place { set: self.set, span: syntax.span() }
    }

    /// Functions of one name have to differ in the type of their first parameter.
    fn unique(&mut self, name: &Syntax<'_>, is_rule: bool, first: Option<Type>) -> String {
        let (program, set, text) = (&*self.program, self.set, name.text);
        let taken = program.options.iter().any(|option| option.set == set && option.name == text)
            || match is_rule {
                true => program.rules.iter().any(|rule| rule.place.set == set && rule.name == text),
                false => program.functions.iter().any(|function| {
                    function.place.set == set
                        && function.name == text
                        && (first.is_none() || function.parameters.first().is_none_or(|own| Some(own.1) == first))
                }),
            };
        if taken {
            self.faults.push(name.fault(format!("duplicate name: `{text}` is already declared in this file")));
        } else if !is_rule && Op::ALL.iter().any(|op| op.name() == text) {
            self.faults.push(name.fault(format!("duplicate name: `{text}` is a constructor")));
        }
        text.to_owned()
    }

    fn ty(&mut self, name: &Syntax<'_>) -> Type {
        let names = Type::ALL.map(Type::name);
        names.iter().position(|known| known == name.text).map(|index| Type::ALL[index]).unwrap_or_else(|| {
            let help = nearest(name.text, names.iter().map(String::as_str));
            self.faults.push(name.fault(format!("unknown type `{}`", name.text)).help(help));
            Type::Term
        })
    }

    fn option(&mut self, item: &Item<'_>) {
        let (name, value) = (self.unique(item.syntax.name(), false, None), &item.syntax.parts[1]);
        let default = match value.kind {
            Kind::number => value.text.parse().map(Setting::Number).ok(),
            _ => value.text.parse().map(Setting::Flag).ok(),
        };
        if default.is_none() {
            self.faults.push(value.fault("an option's default is `true`, `false` or a number"));
        }
        let default = default.unwrap_or(Setting::Flag(false));
        self.program.options.push(RuleOption { name, doc: item.doc.clone(), set: self.set, default });
    }

    fn target(&mut self, item: &Item<'_>) {
        let name = item.syntax.name();
        if Target::all().iter().chain(&self.program.targets).any(|known| known.name == name.text) {
            let help = "`--rules` and `--weight` change a target's list and cost".to_owned();
            return self
                .faults
                .push(name.fault(format!("duplicate name: there is a target `{}` already", name.text)).help(help));
        }
        match Target::declared(item) {
            Ok(target) => self.program.targets.push(target),
            Err(fault) => self.faults.push(fault),
        }
    }

    /// The word after `otherwise`, in a helper from `subject` to `result`.
    fn otherwise(&mut self, word: &Syntax<'_>, subject: Type, result: Type) -> Option<Otherwise> {
        let Some(&(_, otherwise)) = Otherwise::NAMED.iter().find(|known| known.0 == word.text) else {
            self.faults.push(word.fault("`otherwise` is followed by `descend`, `sum`, `any`, `all` or `first`"));
            return None;
        };
        let wanted = match otherwise {
            Otherwise::Descend => subject,
            Otherwise::Sum => Type::Number,
            Otherwise::Any | Otherwise::All => Type::Bool,
            Otherwise::First => result,
        };
        let helper = format!("a helper with `otherwise {}`", word.text);
        if !subject.is_tree() {
            self.faults.push(word.fault(format!("{helper} takes a `term`, `arms` or `members`")));
        } else if result != wanted {
            self.faults.push(word.fault(format!("{helper} gives a `{}`, not a `{}`", wanted.name(), result.name())));
        }
        Some(otherwise)
    }

    fn declare(&mut self, item: &Item<'_>) -> FunctionId {
        let syntax = &item.syntax;
        let declared = syntax.all(Kind::parameters).flat_map(|parameters| &parameters.parts);
        let parameters: Vec<(String, Type)> =
            declared.map(|parameter| (parameter.name().text.to_owned(), self.ty(&parameter.parts[1]))).collect();
        let result = syntax.all(Kind::name).nth(1).map_or(Type::Bool, |name| self.ty(name));
        let subject = parameters
            .first()
            .map(|first| first.1)
            .filter(|ty| ty.is_tree() || matches!(ty, Type::Value | Type::Cond | Type::Key));
        if syntax.kind == Kind::helper && subject.is_none() {
            self.faults.push(syntax.name().fault(
                "a helper's first parameter is the `term`, `arms`, `members`, `value`, `cond` or `key` that it matches",
            ));
        }
        let kind = match syntax.kind {
            Kind::define => FunctionKind::Define,
            Kind::guard => FunctionKind::Guard,
            _ => FunctionKind::Helper(
                syntax
                    .part(Kind::otherwise)
                    .zip(subject)
                    .and_then(|(line, ty)| self.otherwise(line.name(), ty, result)),
            ),
        };
        let (name, place) =
            (self.unique(syntax.name(), false, parameters.first().map(|own| own.1)), self.place(syntax.name()));
        self.program.functions.push(Function {
            name,
            doc: item.doc.clone(),
            kind,
            place,
            parameters,
            result,
            equations: Vec::new(),
        })
    }

    fn function(&mut self, id: FunctionId, syntax: &Syntax<'_>) {
        let Function { parameters, result, .. } = self.program.functions[id].clone();
        let bodies: Vec<&Syntax<'_>> =
            if syntax.kind == Kind::helper { syntax.all(Kind::equation).collect() } else { vec![syntax] };
        for body in bodies {
            let mut scope = self.scope();
            for (parameter, (_, ty)) in
                syntax.all(Kind::parameters).flat_map(|parameters| &parameters.parts).zip(&parameters)
            {
                scope.declare(parameter.name(), Some(*ty));
            }
            let subject = parameters.first().map_or(Type::Term, |first| first.1);
            let pattern =
                body.part(Kind::pattern).map_or(Pattern::Any, |pattern| scope.whole_pattern(pattern, subject));
            let clauses = scope.clauses(body);
            let expr = result_of(body).map_or(Expr::Bool(true), |expr| scope.expect(expr, Some(result)));
            let equation = scope.finish(pattern, clauses, expr);
            self.program.functions[id].equations.push(equation);
        }
    }

    fn rule(&mut self, item: &Item<'_>) {
        let syntax = &item.syntax;
        let kind = match (syntax.kind, syntax.part(Kind::manner).map(|manner| manner.text)) {
            (Kind::bet, _) => RuleKind::Bet,
            (Kind::equality, _) => RuleKind::Equality,
            (Kind::rewrite, None) => RuleKind::Optional,
            (Kind::rewrite, Some("replacing")) => RuleKind::Replacing,
            (Kind::rewrite, Some("lowering")) => RuleKind::Lowering,
            (Kind::rewrite, _) => RuleKind::Required,
            (Kind::forbid, _) => RuleKind::Forbid,
            (Kind::allow, _) => RuleKind::Allow,
            (Kind::cost, _) => RuleKind::Cost,
            (Kind::weigh, _) => RuleKind::Weigh,
            (Kind::layout, _) => RuleKind::Layout,
            _ => RuleKind::Elide,
        };
        if let Some(word) = syntax.part(Kind::preparing) {
            let help = if kind == RuleKind::Cost {
                "write `estimate` in place of `preparing cost`"
            } else {
                "write `rule`: every rule now sees the function before its repair too"
            };
            self.faults.push(word.fault("`preparing` is no word of the language").help(help.to_owned()));
        }
        let Some(left) = syntax.part(Kind::pattern) else { return };
        let (name, earlier_faults) = (self.unique(syntax.name(), true, None), self.faults.len());
        let on_edges = matches!(kind, RuleKind::Layout | RuleKind::Weigh | RuleKind::Elide);
        let ty = match kind {
            _ if on_edges => Type::Edge,
            RuleKind::Equality => Type::Value,
            _ => Scope::type_of_pattern(left),
        };
        let mut scope = self.scope();
        let pattern = scope.whole_pattern(left, ty);
        let clauses = scope.clauses(syntax);
        let result = result_of(syntax).map_or(Expr::Bool(true), |right| {
            scope.expect(right, Some(if on_edges || kind == RuleKind::Cost { Type::Number } else { ty }))
        });
        let reason = syntax.part(Kind::reason).map_or_else(String::new, |reason| scope.reason(reason));
        let equation = scope.finish(pattern, clauses, result);

        let sound = self.faults.len() == earlier_faults;
        if let Some(right) = result_of(syntax).filter(|_| sound && kind.rewrites()) {
            self.faults.extend(
                super::scoping::escapes(self.program, &equation)
                    .into_iter()
                    .map(|(message, help)| right.fault(message).help(help)),
            );
        }
        let place = self.place(syntax.name());
        let id = self.program.rules.push(Rule {
            name,
            doc: item.doc.clone(),
            kind,
            place,
            subject: ty,
            equation,
            reason,
            leaves_ssa: false,
            calls_helper: false,
            asks_for_places: false,
            is_executed: syntax.part(Kind::executed).is_some(),
            is_estimate: syntax.part(Kind::estimate).is_some(),
        });
        if sound {
            self.program.summarise(id);
        }
    }

    fn example(&mut self, syntax: &Syntax<'_>) {
        let mut expectations = Vec::new();
        for part in syntax.all(Kind::expectation) {
            let text = part.part(Kind::text).map_or("", Syntax::unquoted).to_owned();
            let own = || self.program.rules.iter_enumerated().filter(|(_, rule)| rule.place.set == self.set);
            let rule = own().find(|(_, rule)| rule.name == part.name().text).map(|(id, _)| id);
            let expectation = match (part.parts[0].text, rule) {
                ("contains", _) => Expectation::Contains(text),
                ("lacks", _) => Expectation::Lacks(text),
                ("applies", Some(rule)) => Expectation::Applies(rule),
                ("rejects", Some(rule)) => Expectation::Rejects(rule, text),
                (_, Some(rule)) => Expectation::Ignores(rule),
                (_, None) => {
                    let help = nearest(part.name().text, own().map(|(_, rule)| rule.name.as_str()));
                    self.faults
                        .push(part.name().fault(format!("this file has no rule `{}`", part.name().text)).help(help));
                    continue;
                }
            };
            expectations.push((expectation, part.span()));
        }
        let listing = syntax.part(Kind::listing).map_or(0..0, |listing| listing.start + 3..listing.span().end - 3);
        let example = Example {
            title: syntax.unquoted().to_owned(),
            place: self.place(&syntax.parts[0]),
            target: syntax.part(Kind::example_target).map(|target| target.name().text.to_owned()),
            with: syntax.part(Kind::example_rules).map_or("", Syntax::unquoted).to_owned(),
            weights: syntax
                .all(Kind::example_weight)
                .map(|weight| (weight.name().text.to_owned(), weight.parts[1].text.parse().unwrap_or(f64::NAN)))
                .collect(),
            expectations,
            listing,
        };
        self.program.sets[self.set].examples.push(example);
    }
}
