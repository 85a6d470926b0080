use udtf_core::table_function;

#[table_function]
fn split(line: &str) -> Vec<(&str, i32)> {
    vec![(line, 1)]
}

fn main() {}
