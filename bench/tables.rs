//! The tables of a benchmark, in each format.

use clap::ValueEnum;
use hashbrown::HashMap;
use serde_json::{Value, json};
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Style};

use super::measure::RuleTotals;
use super::results::{Counters, Results, Row};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Markdown,
    Csv,
    Json,
}

pub struct Table {
    pub title: &'static str,
    headings: Vec<&'static str>,
    rows: Vec<Vec<Value>>,
}

fn rounded(number: f64, digits: i32) -> Value {
    json!((number * 10f64.powi(digits)).round() / 10f64.powi(digits))
}

fn ratio(own: f64, first: f64) -> Value {
    if first > 0.0 { rounded(own / first, 3) } else { Value::Null }
}

fn verdict(counters: &Counters) -> Value {
    let faults = [
        (counters.differ, "differ"),
        (counters.functions - counters.legal, "illegal"),
        (counters.agree + counters.not_run, "not proved"),
    ];
    let words: Vec<String> =
        faults.iter().filter(|fault| fault.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
    json!(if words.is_empty() { format!("{} proved", counters.proved) } else { words.join(", ") })
}

fn functions(row: &Row) -> impl Iterator<Item = (&str, &Counters)> {
    row.files.iter().flat_map(|file| &file.by_function).map(|(name, counters)| (name.as_str(), counters))
}

/// Whether each row is faster than the first.
pub fn brief(results: &Results) -> Table {
    let first = &results.rows[0];
    let is_measured = first.files.iter().any(|file| file.measured.is_some());
    let row = |row: &Row| {
        let pairs =
            functions(row).zip(functions(first)).filter(|(own, theirs)| own.0 == theirs.0 && theirs.1.work > 0.0);
        let worst =
            pairs.map(|(own, theirs)| (own.1.work / theirs.1.work, own.0)).max_by(|one, two| one.0.total_cmp(&two.0));
        let measured: Option<f64> = row.files.iter().map(|file| file.measured).sum();
        vec![
            json!(row.name),
            json!(row.total.work.round() as u64),
            // A wrong result may be as quick as it likes.
            if row.total.differ > 0 { Value::Null } else { ratio(row.total.work, first.total.work) },
            json!(row.machine.map_or(row.total.instructions, |machine| machine.instructions)),
            json!(row.machine.map(|machine| machine.registers)),
            if is_measured { json!(measured) } else { rounded(row.seconds, 3) },
            verdict(&row.total),
            json!(
                worst
                    .filter(|worst| worst.0 > 1.0005)
                    .map_or("none".to_owned(), |(ratio, name)| format!("@{name} {ratio:.2}"))
            ),
        ]
    };
    let size = if first.machine.is_some() { "machine size" } else { "instructions" };
    let headings = vec![
        "rules",
        "work",
        "work ratio",
        size,
        "registers",
        if is_measured { "measured" } else { "seconds" },
        "verdict",
        "worst",
    ];
    Table { title: "summary", headings, rows: results.rows.iter().map(row).collect() }
}

/// Every figure.
pub fn summary(results: &Results) -> Table {
    let first = &results.rows[0];
    let row = |Row { name, total, seconds, slowest, machine, .. }: &Row| {
        let counts = [total.blocks, total.instructions, total.phis, total.branches, total.divergent].map(Value::from);
        let rest = [
            json!(total.cost.round() as u64),
            json!(total.work.round() as u64),
            json!(total.legal),
            json!(total.functions),
            json!(total.e_nodes),
            json!(total.over_budget),
            rounded(*seconds, 3),
        ];
        let ratios = [
            ratio(total.instructions as f64, first.total.instructions as f64),
            ratio(total.cost, first.total.cost),
            ratio(*seconds, first.seconds),
        ];
        // A wrong result may be as small as it likes.
        let ratios = ratios.map(|ratio| if total.differ > 0 { Value::Null } else { ratio });
        let verdicts = [total.proved, total.agree, total.differ, total.not_run].map(Value::from);
        let machine = machine.iter().zip(first.machine).flat_map(|(own, first)| {
            let counts = [own.instructions, own.branches, own.mask_operations, own.registers].map(Value::from);
            let share =
                if total.differ > 0 { Value::Null } else { ratio(own.instructions as f64, first.instructions as f64) };
            counts.into_iter().chain([rounded(own.occupancy as f64 / own.kernels.max(1) as f64, 2), share])
        });
        [json!(name)]
            .into_iter()
            .chain(counts)
            .chain(rest)
            .chain(ratios)
            .chain([rounded(slowest - seconds, 3)])
            .chain(verdicts)
            .chain(machine)
            .collect()
    };
    let mut headings = vec![
        "rules",
        "blocks",
        "instructions",
        "phis",
        "branches",
        "divergent",
        "cost",
        "work",
        "legal",
        "functions",
        "e-nodes",
        "over budget",
        "seconds",
        "size ratio",
        "cost ratio",
        "time ratio",
        "spread",
        "proved",
        "agree",
        "differ",
        "not run",
    ];
    if first.machine.is_some() {
        headings.extend([
            "machine instructions",
            "machine branches",
            "mask operations",
            "registers",
            "occupancy",
            "machine ratio",
        ]);
    }
    Table { title: "summary", headings, rows: results.rows.iter().map(row).collect() }
}

/// For each row after the first, the `most` largest wins and losses: in work, or else in instructions.
pub fn differences(results: &Results, by_function: bool, by_work: bool, most: usize) -> Table {
    let parts = |row: &Row| -> Vec<(String, Counters)> {
        let functions = row.files.iter().flat_map(|file| {
            file.by_function.iter().map(|(name, counters)| (format!("{}: @{name}", file.file), *counters))
        });
        if by_function {
            functions.collect()
        } else {
            row.files.iter().map(|file| (file.file.clone(), file.counters)).collect()
        }
    };
    let (first, mut rows): (HashMap<String, Counters>, _) = (parts(&results.rows[0]).into_iter().collect(), Vec::new());
    for row in &results.rows[1..] {
        let change = |(name, own): (String, Counters)| {
            let was = first.get(&name)?;
            let change = own.instructions as i64 - was.instructions as i64;
            let order = if by_work { (own.work - was.work).round() as i64 } else { change };
            Some((order, name, own.instructions as i64, change, own, was.work))
        };
        let mut changes: Vec<_> = parts(row).into_iter().filter_map(change).collect();
        changes.sort_by(|one, two| (one.0, &one.1).cmp(&(two.0, &two.1)));
        let (wins, losses) = (
            changes.iter().filter(|change| change.0 < 0).take(most),
            changes.iter().rev().filter(|change| change.0 > 0).take(most),
        );
        let line = |(_, name, own, change, counters, work): &(i64, String, i64, i64, Counters, f64)| {
            vec![
                json!(row.name),
                json!(name),
                json!(own - change),
                json!(own),
                json!(change),
                ratio(*own as f64, (own - change) as f64),
                ratio(counters.work, *work),
                verdict(counters),
            ]
        };
        rows.extend(wins.chain(losses).map(line));
    }
    Table {
        title: "differences",
        headings: vec![
            "rules",
            if by_function { "function" } else { "file" },
            "first row",
            "instructions",
            "change",
            "ratio",
            "work ratio",
            "verdict",
        ],
        rows,
    }
}

pub fn by_rule<'t>(lists: impl Iterator<Item = (&'t str, &'t HashMap<String, RuleTotals>)>) -> Table {
    let mut rows = Vec::new();
    for (list, totals) in lists {
        let mut totals: Vec<_> = totals.iter().collect();
        totals.sort_by_key(|(name, total)| (std::cmp::Reverse(total.uses), *name));
        for (name, total) in totals {
            let guards: Vec<String> =
                total.rejections.iter().map(|(guard, count)| format!("{count} × {guard}")).collect();
            let rejected: u64 = total.rejections.values().sum();
            rows.push(vec![
                json!(list),
                json!(name),
                json!(total.matches),
                json!(rejected),
                json!(total.uses),
                rounded(total.seconds, 3),
                json!(guards.join("; ")),
            ]);
        }
    }
    Table {
        title: "rules",
        headings: vec!["rules", "rule", "matches", "rejected", "uses", "seconds", "rejected by"],
        rows,
    }
}

impl Table {
    fn cells(&self, escape: impl Fn(&str) -> String) -> Vec<Vec<String>> {
        let cell = |(value, heading): (&Value, &&str)| match value {
            Value::String(text) => escape(text),
            Value::Null => "-".to_owned(),
            Value::Number(number) if heading.ends_with("ratio") || ["seconds", "spread"].contains(heading) => {
                format!("{:.3}", number.as_f64().unwrap_or(0.0))
            }
            other => other.to_string(),
        };
        let rows = self.rows.iter().map(|row| row.iter().zip(&self.headings).map(cell).collect());
        [self.headings.iter().map(|&heading| heading.to_owned()).collect()].into_iter().chain(rows).collect()
    }

    pub fn to_json(&self) -> Value {
        let object = |row: &Vec<Value>| {
            self.headings
                .iter()
                .map(|heading| heading.replace([' ', '-'], "_"))
                .zip(row.iter().cloned())
                .collect::<Value>()
        };
        self.rows.iter().map(object).collect()
    }

    pub fn render(&self, format: Format) -> String {
        let grid = |cells: Vec<Vec<String>>| {
            let mut table = Builder::from(cells).build();
            for (column, _) in
                self.rows.first().into_iter().flatten().enumerate().filter(|(_, value)| !value.is_string())
            {
                table.modify(Columns::one(column), Alignment::right());
            }
            table
        };
        let plain = |text: &str| text.replace(char::is_control, "?");
        match format {
            Format::Table => grid(self.cells(plain)).with(Style::psql()).to_string(),
            Format::Markdown => {
                let escape = |text: &str| {
                    plain(text)
                        .chars()
                        .flat_map(|c| "\\|<>*_`[]&".contains(c).then_some('\\').into_iter().chain([c]))
                        .collect()
                };
                grid(self.cells(escape)).with(Style::markdown()).to_string()
            }
            Format::Csv => {
                // A spreadsheet would run a cell that starts like a formula.
                let defuse = |text: &str| {
                    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                        format!("'{text}")
                    } else {
                        text.to_owned()
                    }
                };
                let mut writer = csv::Writer::from_writer(Vec::new());
                let written = self.cells(defuse).into_iter().try_for_each(|record| writer.write_record(record));
                String::from_utf8_lossy(&written.ok().and_then(|()| writer.into_inner().ok()).unwrap_or_default())
                    .trim_end()
                    .to_owned()
            }
            Format::Json => self.to_json().to_string(),
        }
    }
}
