use udtf_core::table_function;

#[table_function(output = "ROW<word STRING, length INT>")]
struct Split;

fn main() {}
