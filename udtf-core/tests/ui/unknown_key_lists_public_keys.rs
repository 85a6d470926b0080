use udtf_core::table_function;

#[table_function(output = "INT", builtin = true)]
fn constant() -> i32 {
    1
}

fn main() {}
