use udtf_core::table_function;

#[derive(Default)]
struct Count;

#[table_function(output = "ROW<n INT>")]
impl Count {
    fn one(&self) -> i32 {
        1
    }
}

fn main() {}
