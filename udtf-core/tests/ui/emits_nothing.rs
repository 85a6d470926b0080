use udtf_core::table_function;

#[table_function(output = "ROW<word STRING, length INT>")]
fn split(line: &str) {
    println!("{line}");
}

fn main() {}
