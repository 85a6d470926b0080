//! Patterns are Java's, as in the scalar functions.

use udtf_core::{Collector, Result, table_function};
use udtf_datafusion::expr::kernel::Compile;
use udtf_sql::java::regex::{Regex, Variants};

/// The last pattern, compiled. It is nearly always the same for every row.
#[derive(Default)]
struct LastPattern(Option<(String, Regex)>);

impl LastPattern {
    fn compile(&mut self, pattern: &str) -> Result<&Variants> {
        self.0.take_if(|(last, _)| last != pattern);
        let (_, regex) = match &mut self.0 {
            Some(last) => last,
            none => none.insert((pattern.to_owned(), Regex::compile(pattern)?)),
        };
        Ok(regex.valid().ok_or("the pattern is not a valid regular expression")?)
    }
}

#[derive(Default)]
struct RegexpMatches(LastPattern);

/// Gives each match of a regular expression, or one group of it: NULL where the group took no part.
#[table_function(name = "REGEXP_MATCHES", output = "ROW<value STRING>", deterministic = true, __builtin = true)]
impl RegexpMatches {
    #[eval]
    fn eval(
        &mut self,
        text: &str,
        pattern: &str,
        #[arg(default = 0)] group_index: i32,
        out: &mut Collector,
    ) -> Result<()> {
        let regex = self.0.compile(pattern)?;
        let group = usize::try_from(group_index).ok().filter(|group| regex.has_group(*group));
        for found in regex.matches(text, group.ok_or_else(|| format!("the pattern has no group {group_index}"))?) {
            out.collect(found?.group);
        }
        Ok(())
    }
}

#[derive(Default)]
struct RegexpSplit(LastPattern);

/// Gives the pieces of a text between the matches of a regular expression, empty ones included.
#[table_function(name = "REGEXP_SPLIT", output = "ROW<value STRING>", deterministic = true, __builtin = true)]
impl RegexpSplit {
    #[eval]
    fn eval(&mut self, text: &str, pattern: &str, out: &mut Collector) -> Result<()> {
        let mut start = 0;
        for found in self.0.compile(pattern)?.matches(text, 0) {
            let separator = found?.range;
            // An empty match separates nothing at either end, or next to another match.
            if !separator.is_empty() || (start < separator.start && separator.end < text.len()) {
                out.collect(&text[start..separator.start]);
                start = separator.end;
            }
        }
        out.collect(&text[start..]);
        Ok(())
    }
}
