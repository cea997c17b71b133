//! Parses and evaluates random expressions, with collections, sorting, formatting, drops and unwinding.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug)]
enum Expr {
    Number(i64),
    Binary(char, Box<Expr>, Box<Expr>),
}

fn atom(text: &mut Peekable<Chars<'_>>) -> Result<Expr, String> {
    match text.next().ok_or("cut off")? {
        '(' => {
            let inner = expression(text, 0)?;
            text.next_if_eq(&')').map(|_| inner).ok_or_else(|| "not closed".to_owned())
        }
        digit @ '0'..='9' => Ok(Expr::Number(digit as i64 - '0' as i64)),
        other => Err(format!("unexpected {other:?}")),
    }
}

fn expression(text: &mut Peekable<Chars<'_>>, level: usize) -> Result<Expr, String> {
    let Some(operators) = ["+-", "*/%"].get(level) else { return atom(text) };
    let mut left = expression(text, level + 1)?;
    while let Some(operator) = text.next_if(|&next| operators.contains(next)) {
        left = Expr::Binary(operator, Box::new(left), Box::new(expression(text, level + 1)?));
    }
    Ok(left)
}

fn value(expr: &Expr) -> Option<i64> {
    match expr {
        Expr::Number(number) => Some(*number),
        Expr::Binary('+', left, right) => value(left)?.checked_add(value(right)?),
        Expr::Binary('-', left, right) => value(left)?.checked_sub(value(right)?),
        Expr::Binary('*', left, right) => value(left)?.checked_mul(value(right)?),
        Expr::Binary('/', left, right) => value(left)?.checked_div(value(right)?),
        Expr::Binary(_, left, right) => value(left)?.checked_rem(value(right)?),
    }
}

struct Loud(usize);

impl Drop for Loud {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

fn descend(depth: usize, limit: usize) -> usize {
    let _loud = Loud(depth);
    assert!(depth < 3 || limit % 2 == 0, "too deep");
    if depth < limit { descend(depth + 1, limit) + 1 } else { 0 }
}

fn main() {
    let (mut state, mut counts) = (1_u64, BTreeMap::<String, Vec<String>>::new());
    let mut pick = |choices: &str| {
        state = state * 48271 % 2_147_483_647;
        choices.as_bytes()[state as usize % choices.len()] as char
    };
    for length in (1..12).cycle().take(20_000) {
        let text: String = (0..length).map(|at| pick(if at % 2 == 0 { "0123456789(" } else { "+-*/%)" })).collect();
        let outcome = expression(&mut text.chars().peekable(), 0).map(|expr| value(&expr));
        counts.entry(format!("{outcome:?}")).or_default().push(text);
    }
    for (outcome, texts) in &mut counts {
        texts.sort_unstable_by_key(|text| (text.len(), text.clone()));
        texts.dedup();
        println!("{outcome:>24} {:5} {}", texts.len(), texts[texts.len() / 2]);
    }
    if cfg!(panic = "unwind") {
        std::panic::set_hook(Box::new(|_| println!("panicked")));
        (2..6).for_each(|limit| println!("{:?}", std::panic::catch_unwind(|| descend(0, limit)).ok()));
    }
}
